#include <cmath>

#include "io/support.hpp"

using namespace descent::io;

namespace {

// A column c of so many different values, each in two rows.
std::string with_levels(std::size_t levels) {
  std::string text = "c,x,y\n";
  for (std::size_t i = 0; i < 2 * levels; ++i) text += 'v' + std::to_string(i / 2) + ",1,2\n";
  return text;
}

}  // namespace

TEST_CASE("categories are entries of ones, and numbers keep their places among them") {
  const std::string text =
      "a,zip,b,c,y\n1,10,2,p,3\n4,9,5,q,6\n7,NA,8,p,9\n1,011,1,q,1\n2,9,2,p,2\n";
  const Outcome outcome = read_text(text, {.categorical = {"ZIP"}});
  CHECK(outcome.schema.feature_names() == Names{"a", "zip=10", "zip=011", "b", "c=q"});
  CHECK(outcome.schema.feature_name(2) == "zip=011");
  CHECK(outcome.rows ==
        Rows{{1, 1, 0, 2, 0, 3}, {4, 0, 0, 5, 1, 6}, {1, 0, 1, 1, 1, 1}, {2, 0, 0, 2, 0, 2}});

  const Scratch scratch;
  const auto table = read_table<float>({scratch.write(text)}, {.categorical = {"2"}});
  CHECK(table.dataset.features.columns() == 2);
  CHECK(table.dataset.sparse.dense_places == std::vector<std::size_t>{0, 3});
  CHECK(table.dataset.sparse.indices == std::vector<std::uint32_t>{1, 4, 2, 4});
  CHECK(table.dataset.sparse.values.empty());

  const Outcome chosen =
      read_text(text, {.features = {"zip", "a"}, .weights = "b", .categorical = {"zip"}});
  CHECK(chosen.schema.feature_names() == Names{"zip=10", "zip=011", "a"});
  CHECK(chosen.rows.front() == std::vector<double>{1, 0, 1, 3, 2});
}

TEST_CASE("a category's values are text, whatever they look like") {
  const Outcome outcome =
      read_text("c;x;y\n1.5;0,5;1\n1.50;1,5;2\n10;2,5;3\ninf;3;4\n", {.categorical = {"c"}});
  CHECK(outcome.schema.features.at(0).categories == Names{"1.5", "1.50", "10", "inf"});
  CHECK(outcome.rows.at(1) == std::vector<double>{1, 0, 0, 1.5, 2});
}

TEST_CASE("a column of an array can be a category") {
  const std::string array = npy_bytes<double>("<f8", "4, 2", {1e5, 1, 0.5, 2, NAN, 3, -0.0, 4});
  const Outcome outcome = read_text(array, {.categorical = {"1"}});
  CHECK(outcome.schema.features.at(0).categories == Names{"0", "0.5", "100000"});
  CHECK(outcome.rows == Rows{{0, 1, 1}, {1, 0, 2}, {0, 0, 4}});
  const Scratch scratch;
  CHECK(scored(scratch.write(array), outcome.schema).rows == Rows{{0, 1}, {1, 0}, {}, {0, 0}});
}

TEST_CASE("only a feature with values can be a category") {
  const auto error = [](const ReadOptions& options) {
    return read_text("a,none,b,y\n1,,2,3\n", options).error;
  };
  CHECK_THAT(error({.categorical = {"y"}}), ContainsSubstring("\"y\" is not a feature"));
  CHECK_THAT(error({.drop = {"a"}, .categorical = {"a"}}), ContainsSubstring("not a feature"));
  CHECK_THAT(error({.categorical = {"z"}}), ContainsSubstring("--categorical: there is no column"));
  CHECK_THAT(error({.categorical = {"none"}}), ContainsSubstring("has no values"));
}

TEST_CASE("a category of many values survives a model file, and scores") {
  const Scratch scratch;
  const Files files = {scratch.write(with_levels(40'000))};
  const ReadOptions options{.threads = 2, .categorical = {"c"}};
  const Table<double> table = read_table<double>(files, options);
  CHECK(table.schema.feature_count() == 40'000);
  CHECK(table.entries == 79'998);
  CHECK((stream_table<double>(files, options).schema == table.schema));

  const std::string json =
      to_json({descent::Model<double>{std::vector<double>(40'000)}, table.schema});
  const Schema saved = model_from_json(json).schema;
  CHECK((saved == table.schema));
  const Outcome outcome = scored(scratch.write("x,c\n5,v1\n6,new\n", "new"), saved);
  CHECK(outcome.rows == Rows{{0, 1, 5}, {}});
  CHECK(noticed(outcome, Kind::unseen_category) == 1);
}

TEST_CASE("a category may have a million values, and no more", "[slow]") {
  std::string text = "c,y\n";
  for (std::size_t i = 0; i < max_levels; ++i) text += std::to_string(i) + ",1\n";
  const Scratch scratch;
  const ReadOptions options{.categorical = {"c"}};
  CHECK(read_table<float>({scratch.write(text)}, options).schema.feature_count() == max_levels - 1);
  CHECK_THAT(read_text(text + "x,1\n", options).error, ContainsSubstring("limit of 1000000"));
}

TEST_CASE("the notice for a column that is left out counts its values, and names the flag") {
  for (const std::size_t levels : {65, 30'000}) {
    CHECK_THAT(read_text(with_levels(levels), {.threads = 2}).notices.at(0).text,
               ContainsSubstring("has " + std::to_string(levels) + " different values") &&
                   ContainsSubstring("--categorical"));
  }
  const std::string text = read_text(with_levels(200'000)).notices.at(0).text;
  REQUIRE_THAT(text, ContainsSubstring("about "));
  CHECK_THAT(std::stod(text.substr(text.find("about ") + 6)), WithinRel(2e5, 4 * 0.004));
}
