#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/bytes.hpp"
#include "support/examples.hpp"
#include "support/shared_data.hpp"

namespace descent::test {
namespace {

const std::filesystem::path own_lecture = DESCENT_SOURCE_DIR "/tests/train/lecture";

/// The values of one of the lecture's arrays, whose headers all take 128 bytes. Empty if absent.
template <class Value>
std::vector<Value> lecture_array(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return {};
  return read_values<Value>(path, 128);
}

Rule lecture_rule(const std::string& optimizer, double epsilon_root) {
  if (optimizer == "adagrad") return AdaGrad{.epsilon = 0, .epsilon_root = epsilon_root};
  if (optimizer == "rmsprop") return RmsProp{.epsilon = 0, .epsilon_root = epsilon_root};
  if (optimizer == "adam") return Adam{.epsilon = 0, .epsilon_root = epsilon_root};
  return Sgd{};
}

/// Returns whether the table's data is in `folder`.
bool check_table(std::istringstream table, const std::filesystem::path& folder) {
  size_t rows = 0;
  size_t batch = 0;
  size_t epochs = 0;
  double rate = 0;
  double epsilon_root = 0;
  std::string sampling;
  std::string optimizer;
  table >> rows >> sampling >> optimizer >> batch >> epochs >> rate >> epsilon_root;
  CAPTURE(rows, sampling, optimizer, batch);

  const std::string stem = 'n' + std::to_string(rows);
  const auto values = lecture_array<double>(folder / (stem + ".npy"));
  if (values.empty()) return false;
  const auto drawn = lecture_array<std::uint16_t>(folder / (stem + "_" + sampling + ".npy"));
  const std::vector<size_t> orders(drawn.begin(), drawn.end());

  Options options = epochs_of(epochs, lecture_rule(optimizer, epsilon_root), batch, rate);
  options.standardize = false;
  Hooks<double> hooks;
  if (sampling != "none") {
    hooks.order = [&](size_t epoch) { return std::span(orders).subspan(epoch * rows, rows); };
  }
  const Data<double> data{column_major(values.data(), rows, 20), {&values[20 * rows], rows}};
  for (const double got : theta_of(fit(data, options, hooks).model)) {
    double printed = 0;
    REQUIRE(table >> printed);
    CHECK_THAT(got, WithinAbs(printed, 5.1e-5));
  }
  return true;
}

/// Checks the tables whose data is in `folder`, and counts them.
int check_tables(const std::filesystem::path& folder) {
  std::ifstream tables(own_lecture / "tables.txt");
  int checked = 0;
  for (std::string line; std::getline(tables, line);) {
    if (!line.starts_with('#') && check_table(std::istringstream(line), folder)) ++checked;
  }
  return checked;
}

TEST_CASE("the lecture's gradient-descent tables are reproduced") {
  CHECK(check_tables(own_lecture) == 15);
}

TEST_CASE("the lecture's tables are reproduced on its largest data set too", "[shared]") {
  if (!have_shared_data()) return;
  CHECK(check_tables(shared_data / "lecture") == 21);
}

TEST_CASE("the published line through the housing data is reproduced", "[shared]") {
  if (!have_shared_data()) return;
  std::ifstream file(shared_data / "tables/housing.data");
  REQUIRE(file.is_open());
  std::vector<double> values;
  for (double value = 0; file >> value;) values.push_back(value);
  Matrix<double> table(row_major(values, 506, 14));
  const auto [means, deviations] =
      column_statistics(Data<double>{table.view(), {table.column(13), 506}});
  for (const size_t j : {12, 13}) {
    for (size_t i = 0; i < 506; ++i) table(i, j) = (table(i, j) - means[j]) / deviations[j];
  }

  const Data<double> half{column_major(table.column(12), 253, 1), {table.column(13), 253}};
  for (const Options& options : {Options{}, epochs_of(200, Sgd{}, full_batch, 0.5)}) {
    const Model<double> model = fit(half, options).model;
    CHECK_THAT(model.intercept, WithinAbs(0.064, 5e-4));
    CHECK_THAT(model.coefficients[0], WithinAbs(-0.718, 5e-4));
  }
}

}  // namespace
}  // namespace descent::test
