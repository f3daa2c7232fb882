#include <nlohmann/json.hpp>

#include "io/support.hpp"
#include "io/text/sample.hpp"
#include "support/shared_data.hpp"

using namespace descent::io;
using descent::test::have_shared_data;
using descent::test::shared_data;

TEST_CASE("published tables have their known shapes", "[shared][slow]") {
  if (!have_shared_data()) return;
  struct Case {
    std::string file;
    ReadOptions options;
    std::size_t rows;
    std::size_t features;
  };
  const std::vector<Case> cases = {
      {"tables/Advertising.csv", {}, 200, 3},
      {"tables/AirQualityUCI.csv", {.target = "C6H6(GT)", .drop = {"Time"}}, 9357, 12},
      {"tables/Auto.csv", {.target = "mpg"}, 392, 7},
      {"tables/DadosExemploRLM.csv", {.target = "mpg"}, 32, 4},
      {"tables/Heart.csv", {.two_classes = true}, 297, 16},
      {"tables/abalone.csv", {}, 4177, 9},
      {"tables/boston_house_prices.csv", {.target = "medv"}, 506, 13},
      {"tables/california_housing.csv", {.target = "median_house_value"}, 20433, 12},
      {"tables/winequality-red.csv", {}, 1599, 11},
      {"npy/data_int32_2x3_forder.npy", {}, 2, 2},
      {"npy/f8_4.npy", {}, 4, 1}};
  for (const Case& known : cases) {
    CAPTURE(known.file);
    const Outcome outcome = read_text(contents(shared_data / known.file), known.options);
    CHECK(outcome.rows.size() == known.rows);
    CHECK(outcome.schema.feature_count() == known.features);
  }
  CHECK((in_memory({shared_data / "tables/housing.data"}).rows.at(505) ==
         in_memory({shared_data / "tables/boston_house_prices.csv"}).rows.at(505)));
  CHECK_THAT(in_memory({shared_data / "npy/structured.npy"}).error,
             ContainsSubstring("structured"));
}

TEST_CASE("the files of csv-spectrum are cut into their records", "[shared]") {
  if (!have_shared_data()) return;
  for (const auto& entry : std::filesystem::directory_iterator(shared_data / "csv-spectrum/csvs")) {
    CAPTURE(entry.path());
    const auto expected = nlohmann::json::parse(
        contents(shared_data / "csv-spectrum/json" / entry.path().stem().concat(".json")));
    const std::vector<Record> records = take_sample(File::open(entry.path()), 0, {}).records;
    REQUIRE(records.size() == expected.size() + 1);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      Names cells;
      for (const std::string& name : records.front().cells) cells.push_back(expected[i].at(name));
      CHECK(records[i + 1].cells == cells);
    }
  }
}
