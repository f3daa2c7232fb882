#include "solve/cases.hpp"
#include "solve/reference.hpp"
#include "support/catch.hpp"

namespace descent::test {
namespace {

template <Real T>
Model<T> solved(const Data<T>& data, const Options& options = {}) {
  const auto result = fit(data, options);
  CAPTURE(result.reason);
  REQUIRE(result.status == Status::converged);
  return result.model;
}

template <Real T>
void check_same_model(const Model<T>& got, const Model<T>& expected, double within) {
  CHECK_THAT(got.intercept, WithinAbs(expected.intercept, within));
  for (std::size_t j = 0; j < expected.coefficients.size(); ++j) {
    CHECK_THAT(got.coefficients[j], WithinAbs(expected.coefficients[j], within));
  }
}

TEST_CASE("Auto matches closed forms") {
  const std::vector<double> x{-1, 1};
  const std::vector<double> y{3, 7};
  const Data<double> data{column_major(x, 2, 1), y};
  check_same_model(solved(data), {{2}, 5}, 1e-14);
  check_same_model(solved(data, {.l2 = 1}), {{1}, 5}, 1e-14);
  check_same_model(solved(data, {.l1 = 0.5}), {{1.5}, 5}, 1e-13);
  check_same_model(solved(data, {.l1 = 0.5, .l2 = 1}), {{0.75}, 5}, 1e-13);
  check_same_model(solved(data, {.loss = Poisson{}}), {{std::log(7.0 / 3) / 2}, std::log(21.0) / 2},
                   1e-13);
  check_same_model(solved(data.slice(0, 1)), {{0}, 3}, 0);
  check_same_model(solved(Data<double>{column_major(x.data(), 2, 0), y}), {{}, 5}, 0);
}

TEMPLATE_TEST_CASE("Least squares skips its second pass only if that would change nothing", "",
                   float, double) {
  const auto [correlation, noise, passes] =
      GENERATE(table<double, double, std::size_t>({{0, 1, 1}, {0.999, 1, 2}, {0, 1e-3, 2}}));
  const double l2 = GENERATE(0, 1e-6);
  Random random(1);
  const auto set = draw_dataset<TestType>(
      {.rows = 5000, .columns = 12, .correlation = correlation, .offset = 3, .noise = noise},
      random);
  const auto result = fit(set.data(), {.l2 = l2});
  CHECK(result.status == Status::converged);
  CHECK(result.passes == passes);
  if (passes != 1) return;

  // From any other start, the answer comes from real residuals.
  const auto refined = fit(set.data(), {.l2 = l2, .initial = RandomStart{}});
  const double epsilon = std::numeric_limits<TestType>::epsilon();
  check_same_model(result.model, refined.model, 32 * epsilon);
  CHECK_THAT(result.objective, WithinRel(refined.objective, 32 * epsilon));
}

TEST_CASE("Auto recovers a polynomial whose XᵀX has lost every digit") {
  constexpr std::size_t degree = 9;
  Dataset<double> set{Matrix<double>(21, degree), std::vector<double>(21, 1)};
  for (std::size_t i = 0; i < 21; ++i) {
    for (std::size_t j = 0; j < degree; ++j) {
      set.targets[i] += set.features(i, j) = std::pow(static_cast<double>(i), j + 1);
    }
  }
  // The targets reach 5e11, so their last place is 6e-5.
  check_same_model(solved(set.data()), {std::vector<double>(degree, 1), 1}, 1e-3);
}

TEST_CASE("A column that is nearly a combination of the others is kept, however sums round") {
  constexpr std::size_t degree = 10;
  const std::uint64_t seed = GENERATE(range(0, 40));
  Random random(seed);
  Dataset<double> set{Matrix<double>(80, degree), std::vector<double>(80)};
  for (std::size_t i = 0; i < 80; ++i) {
    const double unit = 2 * random.uniform() - 1;
    for (std::size_t j = 0; j < degree; ++j) set.features(i, j) = std::pow(3 * unit - 6, j + 1);
    set.targets[i] = std::cos(degree * std::acos(unit));  // Chebyshev's: 2⁹ unit¹⁰ + ...
  }
  CHECK_THAT(solved(set.data()).coefficients.back(), WithinRel(512 / std::pow(3, degree), 1e-5));
}

TEMPLATE_TEST_CASE("Duplicate, collinear and constant columns get coefficient 0", "", float,
                   double) {
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  Random random(1);
  auto set =
      draw_dataset<TestType>({.rows = 400, .columns = 6, .loss = loss, .offset = 10}, random);
  for (std::size_t i = 0; i < 400; ++i) {
    set.features(i, 3) = set.features(i, 0);
    set.features(i, 4) = set.features(i, 1) / 3 - set.features(i, 2);
    set.features(i, 5) = TestType(0.1);
  }
  auto expected = solved<TestType>(
      {column_major(set.features.column(0), 400, 3, set.features.stride()), set.targets},
      {.loss = loss});
  const auto model = solved(set.data(), {.loss = loss});
  check_same_model(model, expected, 1e3 * std::numeric_limits<TestType>::epsilon() + 1e-9);
  for (const std::size_t j : {3, 4, 5}) CHECK(model.coefficients[j] == 0);
  CHECK(fit(set.data(), {.loss = loss}).redundant == std::vector<std::size_t>{3, 4, 5});
}

TEST_CASE("A column's offset costs no digits") {
  Dataset<double> set{Matrix<double>(1000, 1), std::vector<double>(1000)};
  for (std::size_t i = 0; i < 1000; ++i) {
    set.features(i, 0) = 1e9 + (i % 3 == 0 ? 1 : -1);
    set.targets[i] = i % 3 == 0 ? 7 : 1;
  }
  const auto model = solved(set.data());
  CHECK_THAT(model.coefficients[0], WithinRel(3, 1e-15));
  CHECK_THAT(model.intercept, WithinRel(4 - 3e9, 1e-15));
}

TEST_CASE("With more columns than rows and no penalty, Auto fits exactly with small coefficients") {
  Random random(2);
  const auto set = draw_dataset<double>({.rows = 30, .columns = 200}, random);
  const auto result = fit(set.data());
  CHECK(result.status == Status::converged);
  CHECK(result.objective < 1e-25);
  for (const double coefficient : result.model.coefficients) CHECK(std::abs(coefficient) < 0.2);
}

TEST_CASE("Wide problems are solved without a Hessian, unless they are ill-conditioned", "[slow]") {
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Logistic{});
  const double l1 = GENERATE(0.0, 0.005);
  Random random(3);
  auto set = draw_dataset<double>({.rows = 9000, .columns = 900, .loss = loss}, random);
  const Options options{.loss = loss, .l1 = l1};

  const auto check_stationary = [&](const Model<double>& model) {
    std::vector<double> theta = model.coefficients;
    theta.push_back(model.intercept);
    std::vector<double> gradient(theta.size());
    Objective<double>(set.data(), options).evaluate(theta, gradient);
    for (std::size_t j = 0; j < theta.size(); ++j)
      CHECK(std::abs(gradient[j]) <= (theta[j] == 0 ? l1 : 0) + 1e-9);
  };
  const auto easy = fit(set.data(), options);
  CHECK(easy.status == Status::converged);
  if (l1 == 0) CHECK(easy.method == "lbfgs");
  check_stationary(easy.model);

  for (std::size_t j = 1; j < 900; ++j) {
    for (std::size_t i = 0; i < 9000; ++i)
      set.features(i, j) = set.features(i, j - 1) + 0.03 * set.features(i, j);
  }
  check_stationary(solved(set.data(), options));
}

TEST_CASE("Auto and plain GD give the same exact zeros under L1") {
  const auto set =
      make_regression<double>({.rows = 300, .features = 12, .informative = 4, .seed = 4});
  const auto exact = solved(set.data(), {.l1 = 0.5});
  const auto descended = solved(
      set.data(), {.optimizer = Sgd{}, .l1 = 0.5, .batch_size = full_batch, .tolerance = 1e-9});
  for (std::size_t j = 0; j < 12; ++j) {
    CHECK((exact.coefficients[j] == 0) == (set.coefficients[j] == 0));
    CHECK((descended.coefficients[j] == 0) == (set.coefficients[j] == 0));
  }
}

TEST_CASE("A weight equals repeating or removing a row, at any scale") {
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  const Options options{.loss = loss, .l1 = GENERATE(0.0, 0.01), .l2 = 0.01};
  Random random(5);
  auto set = draw_dataset<double>({.rows = 90, .loss = loss}, random);
  std::vector<std::size_t> repeated;
  for (std::size_t i = 0; i < 90; ++i) repeated.insert(repeated.end(), i % 4, i);
  const auto copies = take_rows<double>(set.data(), repeated);
  const auto expected = solved(copies.data(), options);

  set.features(0, 0) = 1e300;  // It has no weight.
  for (const double scale : {1.0, 1e-30, 1e30}) {
    set.weights.clear();
    for (std::size_t i = 0; i < 90; ++i) set.weights.push_back(scale * static_cast<double>(i % 4));
    check_same_model(solved(set.data(), options), expected, 1e-9);
  }
}

TEMPLATE_TEST_CASE("Huber's answer does not depend on how far off an outlier is", "", float,
                   double) {
  Random random(6);
  auto set = draw_dataset<TestType>({}, random);
  set.targets[3] = 100;
  const auto expected = solved(set.data(), {.loss = Huber{}});
  set.targets[3] = TestType(1e14);
  check_same_model(solved(set.data(), {.loss = Huber{}}), expected,
                   sizeof(TestType) == 4 ? 1e-5 : 1e-9);
}

TEST_CASE("Auto finds its way from a start with margins of a thousand") {
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{});
  Random random(7);
  const auto set = draw_dataset<double>({.columns = 2, .loss = loss}, random);
  check_same_model(solved(set.data(), {.loss = loss, .initial = Parameters{{1000, -1000}, 0}}),
                   solved(set.data(), {.loss = loss}), 1e-8);
}

TEST_CASE("Float data keeps its accuracy over a hundred million rows", "[slow]") {
  Random random(8);
  const auto set = draw_dataset<float>({.rows = 100'000, .columns = 2, .offset = 3}, random);
  const RowSource<float> repeats{2, [&](std::size_t chunk) {
                                   return chunk < 1000 ? std::optional(set.data()) : std::nullopt;
                                 }};
  const auto result = fit(repeats);
  const auto once = fit(set.data());
  CHECK(result.rows == 100'000'000);
  CHECK_THAT(result.objective, WithinRel(once.objective, 1e-6));
  check_same_model(result.model, once.model, 1e-6);
}

TEST_CASE("Given a batch size or a rate, Auto picks a stochastic rule") {
  const auto set = make_regression<double>({});
  CHECK(fit(set.data(), {.batch_size = 10}).method == "adam");
  CHECK(fit(set.data(), {.learning_rate = 0.1, .max_epochs = 1}).method == "adam");
  CHECK(fit(set.data(), {.batch_size = full_batch}).method == "newton");
}

TEST_CASE("Auto finds the log odds of a rare event in a rare group, from any start") {
  const std::size_t rows = GENERATE(200, 1000, 30'000);
  const auto start =
      GENERATE(as<Start>{}, ZeroStart{}, Parameters{{110}, -6}, Parameters{{-90}, -6});
  Dataset<double> set{Matrix<double>(rows, 1), std::vector<double>(rows)};
  for (std::size_t i = 0; i < 10; ++i) set.features(i, 0) = 1;
  for (std::size_t i = 5; i < 12; ++i) set.targets[i] = 1;
  const double odds = std::log(2 / static_cast<double>(rows - 12));
  check_same_model(solved(set.data(), {.loss = Logistic{}, .initial = start}), {{-odds}, odds},
                   1e-8);
}

TEST_CASE("In float, a faint penalty does not let collinear columns fit their rounding") {
  const auto [l1, l2] = GENERATE(table<double, double>({{1e-4, 0}, {0, 1e-12}}));
  Random random(GENERATE(range(0, 10)));
  Dataset<float> set{Matrix<float>(200, 2), std::vector<float>(200)};
  for (std::size_t i = 0; i < 200; ++i) {
    set.features(i, 0) = static_cast<float>(1000 * random.normal());
    set.features(i, 1) = 2.54F * set.features(i, 0);
    set.targets[i] = static_cast<float>(set.features(i, 0) + 1000 * random.normal());
  }
  check_same_model(solved(set.data(), {.l1 = l1, .l2 = l2}), solved(set.data()), 1e-4);
}

TEST_CASE("A Poisson fit with one event, on the outermost row, ends at its infimum") {
  Random random(GENERATE(range(0, 20)));
  auto set = draw_dataset<double>({.rows = 1000, .columns = 3}, random);
  const std::span first(set.features.column(0), 1000);
  std::ranges::fill(set.targets, 0);
  set.targets[std::ranges::max_element(first) - first.begin()] = 1;
  const auto result = fit(set.data(), {.loss = Poisson{}});
  CHECK(result.status == Status::converged);
  CHECK_THAT(result.objective, WithinRel(1e-3, 1e-12));
}

}  // namespace
}  // namespace descent::test
