#include <array>

#include "solve/cases.hpp"
#include "solve/reference.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

/// An endless stream of raw rows on three very different scales, with noise of 0.1.
template <Real T>
struct Stream {
  Random random{1};
  std::vector<double> effects{2, -1, 0.5};
  double bias = 300;
  bool last_is_constant = false;
  std::vector<T> row = std::vector<T>(3);

  T next() {
    constexpr double scales[] = {1e-6, 1, 1e6};
    double target = bias + 0.1 * random.normal();
    for (std::size_t j = 0; j < 3; ++j) {
      const double value = j == 2 && last_is_constant ? 0 : random.normal();
      row[j] = static_cast<T>(scales[j] * (value + 50));
      target += effects[j] * value;
    }
    return static_cast<T>(target);
  }

  void teach(Online<T>& online, std::size_t rows) {
    std::size_t refused = 0;
    for (std::size_t i = 0; i < rows; ++i) {
      const T target = next();
      refused += online.update(row, target) == Update::ok ? 0 : 1;
    }
    REQUIRE(refused == 0);
  }

  /// The mean squared error, as a multiple of the noise's.
  double error(const Online<T>& online) {
    double total = 0;
    for (int i = 0; i < 20'000; ++i) {
      const T target = next();
      total += std::pow(online.predict(row) - target, 2);
    }
    return total / 20'000 / 0.01;
  }
};

TEMPLATE_TEST_CASE("Online learns a raw stream with nothing set", "", float, double) {
  Stream<TestType> stream;
  Online<TestType> online(3);
  stream.teach(online, 1000);
  CHECK(stream.error(online) < 1.5);
  stream.teach(online, 20'000);
  CHECK(stream.error(online) < 1.06);
}

TEST_CASE("Online nears the minimum with every rule and loss", "[slow]") {
  const auto optimizer =
      GENERATE(as<Optimizer>{}, Auto{}, Momentum{}, AdaGrad{}, RmsProp{}, Adam{});
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  Random random(2);
  const auto set = draw_dataset<double>(
      {.rows = 50'000, .columns = 10, .loss = loss, .correlation = 0.5, .decades = 6, .offset = 10},
      random);
  const Options options{.optimizer = optimizer, .loss = loss};
  Online<double> online(10, options);
  REQUIRE(online.update(set.data()) == Update::ok);
  CAPTURE(name(optimizer), name(loss));
  CHECK(assess(set.data(), options, online.model()).gap() < 0.03);
}

TEST_CASE("Online follows a drift after ten million rows", "[slow]") {
  Stream<float> stream;
  Online<float> online(3);
  stream.teach(online, 10'000'000);
  CHECK(stream.error(online) < 1.06);
  stream.effects = {-3, 1, 4};
  stream.bias = -5000;
  stream.teach(online, 20'000);
  CHECK(stream.error(online) < 1.06);
}

TEMPLATE_TEST_CASE("One outlier of 1e30 does no lasting harm", "", float, double) {
  const std::size_t rows_before = GENERATE(0, 5, 13, 100, 20'000);
  const bool in_target = GENERATE(false, true);
  Stream<TestType> stream;
  Online<TestType> online(3);
  stream.teach(online, rows_before);

  TestType target = stream.next();
  (in_target ? target : stream.row[1]) = TestType(1e30);
  REQUIRE(online.update(stream.row, target) == Update::ok);
  stream.teach(online, 5000);
  CAPTURE(rows_before, in_target);
  CHECK(stream.error(online) < 1.1);
}

TEST_CASE("A first error too small to square does not stop Online from learning") {
  Stream<double> stream;
  Online<double> online(3);
  stream.next();
  REQUIRE(online.update(stream.row, 1e-200) == Update::ok);
  stream.teach(online, 5000);
  CHECK(stream.error(online) < 1.1);
}

TEMPLATE_TEST_CASE("A column that starts constant is learned once it varies", "", float, double) {
  Stream<TestType> stream{.last_is_constant = true};
  Online<TestType> online(3);
  stream.teach(online, 50'000);
  CHECK(online.model().coefficients[2] == 0);
  stream.last_is_constant = false;
  stream.teach(online, 10'000);
  CHECK(stream.error(online) < 1.06);
}

TEST_CASE("Rescaling never changes a prediction") {
  const Model<double> start{{2e6, -1, 5e-7}, 7};
  Online<double> online(
      3, {.learning_rate = 0, .initial = Parameters{start.coefficients, start.intercept}});
  Stream<double> stream;
  for (int i = 0; i < 100; ++i) {
    stream.teach(online, 50);
    CHECK_THAT(online.predict(stream.row), WithinRel(start.predict(stream.row), 1e-13));
    CHECK_THAT(online.model().predict(stream.row), WithinRel(start.predict(stream.row), 1e-13));
  }
}

/// Teaches y = 3 x₀ − x₁ with noise of 0.1, where x₀ = first_column(row). Returns the mean squared
/// error of the predictions before each update from `first_scored` on, as a multiple of the
/// noise's.
template <class Column>
double running_error(const Options& options, std::size_t first_scored, double weight,
                     Column first_column) {
  constexpr std::size_t rows = 100'000;
  Random random(3);
  Online<double> online(2, options);
  double total = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    const std::array row{first_column(i, random), random.normal()};
    const double target = 3 * row[0] - row[1] + 0.1 * random.normal();
    if (i >= first_scored) total += std::pow(online.predict(row) - target, 2);
    if (online.update(row, target, weight) != Update::ok) return HUGE_VAL;
  }
  return total / static_cast<double>(rows - first_scored) / 0.01;
}

TEST_CASE("Online does not magnify a column's jitter between its steps") {
  const auto optimizer = GENERATE(as<Optimizer>{}, Auto{}, Momentum{}, RmsProp{}, Adam{});
  const auto steps = [](std::size_t row, Random& random) {
    return static_cast<double>(row / 5000 % 2) + 1e-4 * random.normal();
  };
  CAPTURE(name(optimizer));
  CHECK(running_error({.optimizer = optimizer}, 70'000, 1, steps) < 1.5);
}

TEST_CASE("Online soon recovers when a quiet column becomes a million times louder") {
  const auto waking = [](std::size_t row, Random& random) {
    return (row < 50'000 ? 1e-6 : 1) * random.normal();
  };
  CHECK(running_error({}, 53'000, 1, waking) < 1.06);
}

TEST_CASE("With a derived rate, the scale of the weights does not matter to Online") {
  const auto normal = [](std::size_t, Random& random) { return random.normal(); };
  const double expected = running_error({}, 0, 1, normal);
  CHECK_THAT(running_error({}, 0, GENERATE(1e-9, 1e9), normal), WithinRel(expected, 1e-9));
}

TEMPLATE_TEST_CASE("With no forgetting, Online gives the batch least-squares answer", "", float,
                   double) {
  const size_t columns = GENERATE(1, 12, 260);
  const bool intercept = GENERATE(true, false);
  Random random(columns);
  auto set = draw_dataset<TestType>({.rows = 100 + 2 * columns,
                                     .columns = columns,
                                     .correlation = 0.9,
                                     .decades = 3,
                                     .offset = 5,
                                     .weighted = true},
                                    random);
  set.targets[50] = 1e4;
  set.features(70, 0) *= 1000;
  const Options options{.intercept = intercept, .memory = forever};
  Online<TestType> online(columns, options);
  REQUIRE(online.update(set.data()) == Update::ok);
  CAPTURE(columns, intercept);
  CHECK(assess(set.data(), options, online.model()).gap() < 1e-12);
}

TEST_CASE("Online's memory weighs each row by its age") {
  constexpr size_t memory = 200;
  auto set = example(8000, 6);
  Online<double> online(6, {.memory = memory});
  REQUIRE(online.update(set.data()) == Update::ok);
  for (size_t i = 0; i < 8000; ++i) set.weights.push_back(std::pow(1 - 1.0 / memory, 7999 - i));
  require_close(theta_of(online.model()), theta_of(fit(set.data()).model), 1e-11);
}

TEST_CASE("Online goes on from a batch fit as if it had learnt those rows itself") {
  const auto set = example(3000, 6, Squared{}, true);
  const Data<double> first = set.data().slice(0, 1000);
  Online<double> online(fit(first).model, first, {.memory = forever});
  REQUIRE(online.update(set.data().slice(1000, 2000)) == Update::ok);
  CHECK(online.rows() == 2000);
  require_close(theta_of(online.model()), theta_of(fit(set.data()).model), 1e-11);
}

TEST_CASE("Online stays near the minimum from a batch fit, with any loss and penalty", "[slow]") {
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  const Options options{.loss = loss, .l1 = GENERATE(0.0, 0.01), .l2 = GENERATE(0.0, 0.1)};
  const auto set = example(20'000, 6, loss);
  const Data<double> first = set.data().slice(0, 5000);
  const Model<double> start = fit(first, options).model;
  Online<double> online(start, first, options);
  CHECK(theta_of(online.model()) == theta_of(start));
  for (size_t end = 5010; end < 20'000; end = 2 * end - 5000) {
    REQUIRE(online.update(set.data().slice(5000 + online.rows(), end - 5000 - online.rows())) ==
            Update::ok);
    CAPTURE(name(loss), options.l1, options.l2, end);
    CHECK(assess(set.data(), options, online.model()).gap() < 0.025);
  }
}

TEST_CASE("Online's L1 penalty holds idle columns at exactly zero") {
  Random random(4);
  Online<double> online(20, {.l1 = 0.2});
  for (int i = 0; i < 20'000; ++i) {
    const auto row = normals<double>(random, 20);
    online.update(row, 2 * row[0] + random.normal());
  }
  const Model<double> model = online.model();
  CHECK_THAT(model.coefficients[0], WithinAbs(1.8, 0.1));
  CHECK(std::ranges::count(model.coefficients, 0.0) == 19);
}

}  // namespace
}  // namespace descent::test
