#include <numeric>

#include "support/examples.hpp"

namespace descent::test {
namespace {

TEMPLATE_TEST_CASE("generated rows follow their recipe", "", float, double) {
  constexpr size_t rows = 10'000;
  const auto made = make_regression<TestType>(
      {.rows = rows, .features = 8, .informative = 3, .bias = -4, .noise = 2, .seed = 5});
  REQUIRE(made.features.rows() == rows);
  CHECK(made.intercept == -4);
  CHECK(std::ranges::count(made.coefficients, 0.0) == 5);
  CHECK(std::ranges::all_of(made.coefficients, [](double c) { return c >= 0 && c < 100; }));

  const double five_errors = 5 / std::sqrt(double{rows});
  for (size_t j = 0; j < 8; ++j) {
    const auto [mean, deviation] = moments_of(made.data(), j);
    require_close(std::array{mean, deviation - 1}, std::array{0.0, 0.0}, five_errors);
  }
  require_near("the noise", std::sqrt(2 * objective_at(made.data(), {}, theta_of(made))), 2,
               2 * five_errors);
}

TEST_CASE("a recipe gives the same rows whole or in pieces, and another seed gives others") {
  Recipe recipe{.rows = 3000, .features = 3};
  const auto whole = make_regression<double>(recipe);
  const auto piece = make_regression<double>(recipe, 2990, 10);
  CHECK(piece.coefficients == whole.coefficients);
  for (size_t i = 0; i < 10; ++i) {
    CHECK(piece.targets[i] == whole.targets[2990 + i]);
    CHECK(piece.features(i, 2) == whole.features(2990 + i, 2));
  }
  recipe.seed = 1;
  CHECK(make_regression<double>(recipe).features(0, 0) != whole.features(0, 0));
}

TEST_CASE("an invalid recipe is refused by name") {
  check_refused("rows is 0", [] { (void)make_regression<double>({.rows = 0}); });
  check_refused("informative is 21", [] { (void)make_regression<double>({.informative = 21}); });
  check_refused("noise is -1", [] { (void)make_regression<double>({.noise = -1}); });
  check_refused("bias is inf", [] { (void)make_regression<double>({.bias = infinity<double>}); });
  check_refused("count is 2", [] { (void)make_regression<double>({}, 999, 2); });
}

TEST_CASE("a random split is a sorted partition in which every row has the same chance") {
  constexpr int seeds = 2000;
  std::vector<size_t> all(21);
  std::ranges::iota(all, 0UZ);
  std::vector<double> held_out(all.size());
  for (int seed = 0; seed < seeds; ++seed) {
    const SplitRows sides = split_rows(all.size(), 0.32, SplitOrder::random, seed);
    REQUIRE(sides.test.size() == 7);
    std::vector<size_t> merged;
    std::ranges::merge(sides.train, sides.test, std::back_inserter(merged));
    REQUIRE(merged == all);
    for (const size_t row : sides.test) ++held_out[row];
  }
  for (const double count : held_out) {
    CHECK_THAT(count, WithinAbs(seeds / 3.0, 5 * std::sqrt(seeds * 2 / 9.0)));
  }
  CHECK(split_rows(100, 0.5).test == split_rows(100, 0.5).test);
  CHECK(split_rows(5, 0.4, SplitOrder::last_rows).test == std::vector<size_t>{3, 4});
}

TEST_CASE("a split that would leave a side empty is refused") {
  for (const double fraction : {0.0, 0.04, 0.96, 1.0, -0.5, 2.0, not_a_number<double>}) {
    check_refused("test_fraction", [&] { (void)split_rows(10, fraction); });
  }
}

TEST_CASE("a split copies each row with its target and weight") {
  const auto set = example(700, 3, Squared{}, true);
  const std::vector<size_t> rows = split_rows(700, 0.25, SplitOrder::random, 9).train;
  for (const Layout layout : both_layouts) {
    const auto sides = split(Arranged(set.data(), layout).data(), 0.25, SplitOrder::random, 9);
    REQUIRE(sides.test.features.rows() == 175);
    REQUIRE(sides.train.features.rows() == rows.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      for (size_t j = 0; j < 3; ++j)
        REQUIRE(sides.train.features(i, j) == set.features(rows[i], j));
      REQUIRE(sides.train.targets[i] == set.targets[rows[i]]);
      REQUIRE(sides.train.weights[i] == set.weights[rows[i]]);
    }
  }
  check_refused("700", [&] { (void)take_rows(set.data(), std::vector<size_t>{0, 700}); });
}

}  // namespace
}  // namespace descent::test
