#include "objective/family.hpp"
#include "solve/hard_cases.hpp"
#include "solve/optimality.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

template <Real T>
void check_further_case(const HardCase<T>& hard, const Data<T>& stored) {
  const auto result =
      hard.chunked ? fit(in_chunks(stored, 37), hard.options) : fit(stored, hard.options);
  CAPTURE(hard.text(), result.method, result.reason);
  const Data<T> data = hard.set.data();
  if (result.status == Status::separable) {
    CHECK(proved_runaway_share(data, hard.options, result.model) >= 0.5);
    return;
  }
  REQUIRE(result.status == Status::converged);
  const detail::LossProperties properties = detail::properties_of(hard.options.loss);
  const double gap = properties.kinked || std::same_as<T, float> ? 1e-6 : 1e-10;
  const bool jumps = properties.kinked || (properties.piecewise && properties.classifies);
  CHECK((jumps ? worst_fall(data, hard.options, result.model, gap)
               : worst_residual(data, hard.options, result, gap)) <= 1);
}

TEMPLATE_TEST_CASE(
    "Auto meets the optimality conditions with every loss, offsets, factors and bounds", "[slow]",
    float, double) {
  const int seed = GENERATE(range(0, 80));
  CAPTURE(seed);
  const HardCase<TestType> dense(seed, 1, Objectives::further);
  check_further_case(dense, dense.set.data());
  const HardCase<TestType> thin(seed, std::array{0.97, 0.3, 0.05}[seed % 3], Objectives::further);
  check_further_case(thin, Sparsened<TestType>(thin.set.data(), storage_number(seed)).data());
}

TEST_CASE("So it does with a far row at a hinge, tied targets, and bounds on wide data", "[slow]") {
  const int seed = GENERATE(89, 166, 267, 345, 529, 565, 632, 643, 993, 1613, 1788, 1817);
  CAPTURE(seed);
  const HardCase<double> hard(seed, 1, Objectives::further);
  check_further_case(hard, hard.set.data());
}

/// A linear programme has its minimum at a vertex, where as many rows as parameters are at kinks.
double least_at_a_vertex(const Data<double>& data, const Options& options) {
  const auto kink = [&](size_t i) {
    const double margin = has_two_classes(options.loss) ? 2 * data.targets[i] - 1 : data.targets[i];
    return margin - data.offsets[i];
  };
  double least = HUGE_VAL;
  for (size_t a = 0; a < data.rows(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      const double slope = (kink(a) - kink(b)) / (data.features(a, 0) - data.features(b, 0));
      const Model<double> line{{slope}, kink(a) - slope * data.features(a, 0)};
      least = std::min(least, objective_of(data, options, line));
    }
  }
  return least;
}

TEST_CASE("A loss with a kink comes within a millionth of its least vertex") {
  const Loss loss = GENERATE(as<Loss>{}, Quantile{}, Quantile{0.9}, Hinge{});
  auto set = example(GENERATE(20, 31), 1, loss, GENERATE(false, true));
  Random random(3);
  set.offsets = normals<double>(random, set.targets.size(), 0.3);
  const auto result = fit(set.data(), {.loss = loss});
  const double least = least_at_a_vertex(set.data(), {.loss = loss});
  CHECK(result.status == Status::converged);
  CHECK_THAT(result.objective,
             WithinRel(objective_of(set.data(), {.loss = loss}, result.model), 1e-12));
  CHECK_THAT(result.objective, WithinRel(least, 1e-6));
}

TEST_CASE("A quantile ignores how far an outlier is, and is not troubled by ties") {
  auto set = example(300, 3);
  if (GENERATE(false, true)) {
    for (double& y : set.targets) y = std::max(y - 1, 0.0);
  }
  const Options options{.loss = Quantile{0.9}};
  set.targets[7] = 100;
  const auto near = fit(set.data(), options);
  set.targets[7] = 1e15;
  const auto far = fit(set.data(), options);
  REQUIRE(near.status == Status::converged);
  REQUIRE(far.status == Status::converged);
  set.targets[7] = 100;
  CHECK_THAT(objective_of(set.data(), options, far.model), WithinRel(near.objective, 2e-6));
}

TEST_CASE("An offset is a column whose coefficient is held at 1") {
  const Loss loss = GENERATE(from_range(every_scalar_loss()));
  CAPTURE(name(loss));
  const auto set = example(200, 3, loss, true);
  const auto held =
      fit(set.data(),
          {.loss = loss, .lower = {-HUGE_VAL, -HUGE_VAL, 1}, .upper = {HUGE_VAL, HUGE_VAL, 1}});
  Data<double> data = set.data();
  data.features.columns = 2;
  data.offsets = {set.features.column(2), 200};
  const auto offset = fit(in_chunks(data, 64), {.loss = loss});
  CHECK(held.status == Status::converged);
  CHECK(offset.status == Status::converged);
  CHECK(held.model.coefficients[2] == 1);
  CHECK_THAT(offset.objective,
             WithinRel(held.objective, detail::properties_of(loss).kinked ? 1e-6 : 1e-12));
}

TEST_CASE("A proportion is that share of its weight in each class") {
  auto shares = example(60, 2, Logistic{}, true);
  Dataset<double> split{Matrix<double>(120, 2)};
  for (size_t i = 0; i < 120; ++i) {
    if (i % 2 == 0) shares.targets[i / 2] = (3 * shares.targets[i / 2] + (i % 4 == 2 ? 1 : 0)) / 4;
    const double share = shares.targets[i / 2];
    for (size_t j = 0; j < 2; ++j) split.features(i, j) = shares.features(i / 2, j);
    split.targets.push_back(static_cast<double>(i % 2));
    split.weights.push_back(shares.weights[i / 2] * (i % 2 == 1 ? share : 1 - share));
  }
  const auto got = fit(shares.data(), {.loss = Logistic{}});
  const auto wanted = fit(split.data(), {.loss = Logistic{}});
  require_close(theta_of(got.model), theta_of(wanted.model), 1e-8);
  CHECK_THAT(got.objective, WithinRel(wanted.objective, 1e-12));
}

TEST_CASE("Balanced classes have the same weight in all") {
  auto set = example(150, 3, Logistic{}, true);
  const Options balanced{.loss = Logistic{}, .class_weights = ClassWeights::balanced};
  const auto in_memory = fit(set.data(), balanced);
  const auto streamed = fit(in_chunks(set.data(), 40), balanced);
  std::array<double, 2> totals{};
  for (size_t i = 0; i < 150; ++i) totals[set.targets[i] == 1 ? 1 : 0] += set.weights[i];
  for (size_t i = 0; i < 150; ++i) set.weights[i] /= totals[set.targets[i] == 1 ? 1 : 0];
  const auto by_hand = fit(set.data(), {.loss = Logistic{}});
  require_close(theta_of(in_memory.model), theta_of(by_hand.model), 1e-8);
  require_close(theta_of(streamed.model), theta_of(by_hand.model), 1e-8);
}

TEMPLATE_TEST_CASE("Non-negative least squares takes a few passes, and gives exact zeros", "",
                   float, double) {
  const auto set = example<TestType>(400, 30);
  const Options options{.lower = {0}};
  const auto result = fit(set.data(), options);
  CHECK(result.status == Status::converged);
  CHECK(result.passes <= 3);
  CHECK(std::ranges::count(result.model.coefficients, 0) > 5);
  CHECK(worst_residual(set.data(), options, result, std::same_as<TestType, float> ? 1e-6 : 1e-10) <=
        1);
}

TEST_CASE("A column that others explain may pass where a bound stops them") {
  auto set = example(100, 3);
  for (size_t i = 0; i < 100; ++i) {
    set.features(i, 2) = -set.features(i, 0);
    set.targets[i] = 1 - 2 * set.features(i, 0) + 3 * set.features(i, 1);
  }
  const auto result = fit(set.data(), {.lower = {0}});
  CHECK(result.redundant.empty());
  CHECK_THAT(result.model.coefficients[2] - result.model.coefficients[0], WithinAbs(2, 1e-9));
  CHECK(result.model.coefficients[0] < 1e-3);
}

TEST_CASE("A constant column keeps to its bounds, and the intercept makes up for it") {
  auto set = example(50, 2);
  std::fill_n(set.features.column(1), 50, 4.0);
  const Options options{.l2 = 0.5, .lower = {-HUGE_VAL, 2}};
  const auto result = fit(set.data(), options);
  CHECK(result.model.coefficients[1] == 2);
  CHECK_THAT(result.objective, WithinRel(objective_of(set.data(), options, result.model), 1e-12));
  CHECK_THAT(result.objective, WithinRel(fit(set.data(), {.l2 = 0.5}).objective + 1, 1e-12));
}

TEST_CASE("An unpenalised level with one class is named, beside penalised columns") {
  auto set = example(200, 3, Logistic{});
  for (size_t i = 0; i < 200; ++i) {
    set.features(i, 1) = i % 10 == 0 ? 1 : 0;
    if (i % 10 == 0) set.targets[i] = 1;
  }
  const double l1 = GENERATE(0.0, 0.01);
  const auto result =
      fit(set.data(), {.loss = Logistic{}, .l1 = l1, .l2 = 0.1, .penalty_factors = {1, 0, 1}});
  CHECK(result.status == Status::converged);
  CHECK(result.unbounded == std::vector<size_t>{1});
}

TEST_CASE("Offsets, factors, bounds and classes that make no sense are refused") {
  auto set = example(20, 3, Logistic{});
  const auto refused = [&](const std::string& words, const Options& options) {
    check_refused(words, [&] { (void)fit(set.data(), options); });
  };
  refused("the bounds cross", {.lower = {0, 2, 0}, .upper = {1}});
  refused("lower", {.lower = {0, 0}});
  refused("lower", {.lower = {HUGE_VAL}});
  refused("upper", {.upper = {not_a_number<double>}});
  refused("penalty_factors", {.penalty_factors = {1, 1}});
  refused("penalty_factors", {.penalty_factors = {1, -1, 1}});
  refused("class_weights", {.class_weights = ClassWeights::balanced});
  refused("class 2 has no rows", {.loss = Softmax{3}});
  refused("power", {.loss = Tweedie{2}});
  refused("level", {.loss = Quantile{1}});
  set.offsets.assign(19, 0);
  refused("19 offsets", {});
  set.offsets.push_back(infinity<double>);
  refused("the offset is inf", {});
  set.offsets.back() = 0;
  refused("no offsets", {.loss = Softmax{}});
}

}  // namespace
}  // namespace descent::test
