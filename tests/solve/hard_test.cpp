#include "solve/hard_cases.hpp"
#include "solve/optimality.hpp"
#include "solve/reference.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

Dataset<double> in_double(const Data<float>& data) {
  Dataset<double> set{Matrix<double>(data.rows(), data.columns()),
                      {data.targets.begin(), data.targets.end()},
                      {data.weights.begin(), data.weights.end()}};
  for (size_t j = 0; j < data.columns(); ++j) {
    for (size_t i = 0; i < data.rows(); ++i) set.features(i, j) = data.features(i, j);
  }
  return set;
}

/// A model in float cannot hold a far row's margin, so the proof is then sought in double.
template <Real T>
double separated_share(const HardCase<T>& hard, const Model<T>& model) {
  if constexpr (std::same_as<T, float>) {
    if (hard.flaw == Flaw::far_row) {
      const Dataset<double> set = in_double(hard.set.data());
      return proved_runaway_share(set.data(), hard.options, fit(set.data(), hard.options).model);
    }
  }
  return proved_runaway_share(hard.set.data(), hard.options, model);
}

template <Real T>
void check_optimal(const HardCase<T>& hard, const Result<T>& result) {
  const Data<T> data = hard.set.data();
  CAPTURE(hard.text(), result.method, result.reason);
  if (result.status == Status::separable) {
    CHECK(separated_share(hard, result.model) >= 0.5);
    return;
  }
  REQUIRE(result.status == Status::converged);
  constexpr bool single = std::same_as<T, float>;
  CHECK(worst_residual(data, hard.options, result, single ? 1e-6 : 1e-10) <= 1);
  if (!result.unbounded.empty()) CHECK(proved_runaway_share(data, hard.options, result.model) > 0);

  // One parameter at a time cannot see along correlated columns, as a Hessian can.
  if (data.columns() <= 40 && result.redundant.empty() && result.unbounded.empty()) {
    CHECK(assess(data, hard.options, result.model).gap() <= (single ? 1e-5 : 1e-9));
  }
}

TEMPLATE_TEST_CASE("Auto meets the optimality conditions on flawed data of any width", "[slow]",
                   float, double) {
  // The single seeds have a far row, a far cell or a fill value in every fifth row.
  const int seed = GENERATE(range(0, 250), 14'964, 21'235, 21'905, 21'564, 41'260, 42'071, 40'034,
                            25'933, 40'320, 23'186, 42'085, 48'333, 47'707, 60'080, 63'156, 71'172);
  const HardCase<TestType> hard(seed);
  const Data<TestType> data = hard.set.data();
  const auto result =
      hard.chunked ? fit(in_chunks(data, 37), hard.options) : fit(data, hard.options);
  CAPTURE(seed);
  check_optimal(hard, result);
}

TEMPLATE_TEST_CASE("So it does on sparse data, however that is stored", "[slow]", float, double) {
  const int seed = GENERATE(range(0, 200), 1296, 1597, 1756, 3229, 3772, 5198,
                            5339);  // Collinear, and far values.
  const HardCase<TestType> hard(seed, std::array{0.97, 0.3, 0.05}[seed % 3]);
  const Sparsened<TestType> sparse(hard.set.data(), storage_number(seed));
  const auto result = hard.chunked ? fit(in_chunks(sparse.data(), 37), hard.options)
                                   : fit(sparse.data(), hard.options);
  CAPTURE(seed);
  check_optimal(hard, result);
}

TEMPLATE_TEST_CASE("A fill value in a row that it fits changes nothing", "", float, double) {
  const auto loss = GENERATE(as<Loss>{}, Logistic{}, Poisson{});
  const double fill = GENERATE(1e6, 1e12, sizeof(TestType) == 4 ? 1e15 : 1e20);
  const auto [rows, columns] = GENERATE(table<size_t, size_t>({{60, 1}, {4000, 130}}));
  CAPTURE(name(loss), fill, rows);
  Random random(rows);
  auto set = draw_dataset<TestType>({.rows = rows, .columns = columns, .loss = loss}, random);
  const auto clean = fit(set.data().slice(1, rows - 1), {.loss = loss}).model;
  set.features(0, 0) = static_cast<TestType>(-std::copysign(fill, clean.coefficients[0]));
  set.targets[0] = 0;
  const auto result = fit(set.data(), {.loss = loss});
  CHECK(result.status == Status::converged);
  CHECK(result.unbounded.empty());
  require_close(theta_of(result.model), theta_of(clean), sizeof(TestType) == 4 ? 1e-5 : 1e-8);
}

TEST_CASE("A row of 999999999 in float gives the answer that double gives") {
  Random random(GENERATE(range(0, 5)));
  auto set = draw_dataset<float>({.rows = 1000, .columns = 3}, random);
  for (size_t j = 0; j < 3; ++j) set.features(17, j) = 999'999'999.0F;
  const Dataset<double> wide = in_double(set.data());
  const auto result = fit(set.data());
  CHECK(result.redundant.empty());
  require_close(theta_of(result.model), theta_of(fit(wide.data()).model), 1e-6);
}

TEST_CASE("A wide lasso in float with a faint penalty gives the answer that double gives") {
  const Options options{.l1 = GENERATE(1e-5, 1e-7)};
  Random random(4);
  const auto set = draw_dataset<float>({.rows = 30, .columns = 600}, random);
  const Dataset<double> wide = in_double(set.data());
  require_close(theta_of(fit(set.data(), options).model), theta_of(fit(wide.data(), options).model),
                1e-5);
}

TEST_CASE("The answer of least norm does not depend on the start", "[slow]") {
  Random random(5);
  const auto set = draw_dataset<double>({.rows = 500, .columns = 9000}, random);
  const auto result = fit(set.data(), {.initial = RandomStart{}});
  CHECK(result.method == "lbfgs");
  require_close(theta_of(result.model), theta_of(fit(set.data()).model), 1e-9);
}

TEST_CASE("Huber with L1 converges on a target in millions") {
  Random random(GENERATE(range(0, 3)));
  const auto set = draw_dataset<double>(
      {.rows = 300, .columns = 40, .loss = Huber{}, .target_scale = 1e6}, random);
  const Options options{.loss = Huber{}, .l1 = 0.01};
  const auto result = fit(set.data(), options);
  CHECK(result.status == Status::converged);
  CHECK(worst_residual(set.data(), options, result, 1e-14) <= 1);
}

TEST_CASE("A collinear column is named at a width where L-BFGS runs first", "[slow]") {
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Logistic{});
  Random random(2);
  auto set = draw_dataset<float>({.rows = 12'000, .columns = 600, .loss = loss}, random);
  for (size_t i = 0; i < 12'000; ++i) set.features(i, 500) = set.features(i, 7);
  const auto result = fit(set.data(), {.loss = loss});
  CHECK(result.status == Status::converged);
  CHECK(result.redundant == std::vector<size_t>{500});
  CHECK(result.model.coefficients[500] == 0);
}

}  // namespace
}  // namespace descent::test
