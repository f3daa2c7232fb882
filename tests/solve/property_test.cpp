#include "solve/cases.hpp"
#include "solve/optimality.hpp"
#include "solve/reference.hpp"
#include "support/catch.hpp"

namespace descent::test {
namespace {

/// Anything from easy to nearly singular, with more rows than columns.
Design draw_design(Random& random) {
  Design design{.columns = draw_size(random, 40)};
  design.rows = 3 * design.columns + draw_size(random, 600);
  design.target_scale = std::pow(10, pick(random, {0, 0, 3, -3, 12, -12}));
  design.loss = draw_loss(random, design.target_scale, {1, 0.1, 1e-3});
  design.correlation = pick(random, {0.0, 0.5, 0.99, 0.999999});
  design.decades = pick(random, {0, 2, 12});
  design.offset = pick(random, {0, 3, 100});
  design.noise = pick(random, {1.0, 1e-3, 0.0});
  design.weighted = random.below(3) == 0;
  return design;
}

template <Real T>
constexpr double working_precision = std::same_as<T, float> ? 1e-5 : 1e-9;

TEMPLATE_TEST_CASE("Auto converges, and to the minimum", "[slow]", float, double) {
  Random random(GENERATE(range(0, 300)));
  const Design design = draw_design(random);
  const Options options = draw_objective(random, design.loss);
  const auto set = draw_dataset<TestType>(design, random);
  const auto result = fit(set.data(), options);
  CAPTURE(design.rows, design.columns, name(design.loss), result.reason);

  if (result.status == Status::separable) {
    CHECK(proved_runaway_share(set.data(), options, result.model) >= 0.5);
    return;
  }
  REQUIRE(result.status == Status::converged);
  CHECK(assess(set.data(), options, result.model).gap() <= working_precision<TestType>);
}

TEMPLATE_TEST_CASE("With more columns than rows, Auto converges to the minimum", "[slow]", float,
                   double) {
  Random random(GENERATE(range(0, 60)), 1);
  Design design{.rows = 10 + draw_size(random, 30), .loss = draw_loss(random, 1, {1, 0.1})};
  design.columns = design.rows + draw_size(random, 40);
  design.correlation = pick(random, {0.0, 0.5, 0.99});
  design.decades = pick(random, {0, 1});
  Options options = draw_objective(random, design.loss);
  (random.below(2) == 0 ? options.l1 : options.l2) = 0.01;
  const auto set = draw_dataset<TestType>(design, random);
  const auto result = fit(set.data(), options);
  REQUIRE(result.status == Status::converged);
  CHECK(assess(set.data(), options, result.model).gap() <= working_precision<TestType>);
}

TEST_CASE("Without a penalty, rescaling a column only rescales its coefficient") {
  Random random(GENERATE(range(0, 40)), 2);
  const Design design{.rows = 300,
                      .columns = 1 + random.below(8),
                      .loss = draw_loss(random, 1, {1}),
                      .correlation = 0.5,
                      .offset = 3};
  auto set = draw_dataset<double>(design, random);
  const Options options{.optimizer = pick<Optimizer>(random, {Auto{}, Auto{}, Sgd{}, Adam{}}),
                        .loss = design.loss};
  const auto before = fit(set.data(), options).model;

  const std::size_t column = random.below(design.columns);
  const double factor = std::pow(10, 24 * random.uniform() - 12);
  for (std::size_t i = 0; i < design.rows; ++i) set.features(i, column) *= factor;
  auto after = fit(set.data(), options).model;
  after.coefficients[column] *= factor;

  CHECK_THAT(after.intercept, WithinAbs(before.intercept, 1e-8));
  for (std::size_t j = 0; j < design.columns; ++j) {
    CHECK_THAT(after.coefficients[j], WithinAbs(before.coefficients[j], 1e-8));
  }
}

}  // namespace
}  // namespace descent::test
