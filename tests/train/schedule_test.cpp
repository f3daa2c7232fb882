#include <numbers>

#include "support/examples.hpp"

namespace descent::test {
namespace {

struct Formula {
  Schedule schedule;
  Exact (*factor)(Exact t);
};

Exact half_wave(Exact u) { return (1 + std::cos(std::numbers::pi_v<Exact> * u)) / 2; }

std::vector<Formula> formulas() {
  return {{Constant{}, [](Exact) { return 1.0L; }},
          {Piecewise{{0, 5, 6, 1301}, {2, 0, 0.5, 0.25}},
           [](Exact t) {
             return t < 5 ? 2.0L : t < 6 ? 0 : t < 1301 ? 0.5L : 0.25L;
           }},
          {Exponential{0.002}, [](Exact t) { return std::exp(-0.002 * t); }},
          {Polynomial{0.5, 0.25}, [](Exact t) { return 1 / std::sqrt(t / 4 + 1); }},
          {Polynomial{1, 2}, [](Exact t) { return 1 / (2 * t + 1); }},
          {Polynomial{0.75, 1}, [](Exact t) { return std::pow(t + 1, -0.75L); }},
          {Cosine{2000}, [](Exact t) { return half_wave(std::min(t / 2000, 1.0L)); }},
          {Cosine{700, 300, 0.25, true},
           [](Exact t) {
             return t < 300 ? (t + 1) / 300
                            : 0.25L + 0.75L * half_wave(std::fmod(t - 300, 700) / 700);
           }},
          {Cosine{1, 0, 0, true, 2},  // Cycles start at 0, 1, 3, 7, ...
           [](Exact t) { return half_wave((t + 1) / std::exp2(std::ilogb(t + 1)) - 1); }},
          {CustomSchedule([](std::uint64_t t, double rate) { return rate * (t % 3); }),
           [](Exact t) { return std::fmod(t, 3.0L); }}};
}

TEST_CASE("rate_at follows each schedule's formula") {
  for (const Formula& formula : formulas()) {
    CAPTURE(formula.schedule.index());
    for (std::uint64_t t = 0; t < std::uint64_t{1} << 40; t += t < 2500 ? 1 : t / 3) {
      require_near("the rate", rate_at(formula.schedule, 0.5, t), 0.5L * formula.factor(t),
                   4 * epsilon<double>);
    }
  }
  check_refused("period is 0", [] { (void)rate_at(Cosine{0}, 1, 0); });
  check_refused("learning_rate is -1", [] { (void)rate_at(Constant{}, -1, 0); });
}

TEST_CASE("each update of a long epoch gets its own rate") {
  // Huber's slope is 1 far from the target, so the coefficient is the sum of rate × x over the
  // updates. Random values of x make any rate that is out of place show.
  constexpr size_t rows = 1500;
  Random random(1);
  const auto x = normals<double>(random, rows);
  const std::vector<double> y(rows, 1e9);
  for (const Formula& formula : formulas()) {
    for (const size_t batch : {1, 3}) {
      CAPTURE(formula.schedule.index(), batch);
      Options options = epochs_of(3, Sgd{}, batch, 0.5);
      options.loss = Huber{1};
      options.schedule = formula.schedule;
      options.sampling = Sampling::sequential;
      options.standardize = options.intercept = false;
      const auto result = fit(Data<double>{column_major(x, rows, 1), y}, options);

      ExactSum<double> sum;
      for (size_t i = 0; i < 3 * rows; ++i) {
        const size_t update = i / batch;
        sum.add(0.5L * formula.factor(update) * x[i % rows] / batch);
      }
      sum.require("the coefficient", result.model.coefficients[0]);
      for (size_t epoch = 0; epoch < 3; ++epoch) {
        const size_t update = epoch * rows / batch;
        require_near("an epoch's rate", result.history.at(epoch).rate,
                     0.5L * formula.factor(update), 4 * epsilon<double>);
      }
    }
  }
}

TEST_CASE("a plateau cuts the rate after more than `patience` stale epochs") {
  PlateauTracker tracker;
  std::vector<double> factors;
  for (const double loss : {10.0, 9.5, 9.5, 9.5, 9.5, 8.0, 8.0, 8.0, 8.0}) {
    tracker.observe({.factor = 0.5, .patience = 2, .threshold = 0.1}, loss);
    factors.push_back(tracker.factor);
  }
  CHECK(factors == std::vector<double>{1, 1, 1, 0.5, 0.5, 0.5, 0.5, 0.5, 0.25});

  const auto set = example(200, 3);
  const Plateau plateau{0.5, 1, 0.01};
  Options options = epochs_of(20, Sgd{}, 4, 0.1);
  options.schedule = plateau;
  tracker = {};
  for (const Epoch& epoch : fit(set.data(), options).history) {
    CHECK(epoch.rate == 0.1 * tracker.factor);
    tracker.observe(plateau, epoch.objective);
  }
  CHECK(tracker.factor < 0.1);
}

TEST_CASE("a custom schedule's bad rate is an error") {
  const auto set = example(20, 1);
  const CustomSchedule falling = [](std::uint64_t t, double) { return t < 5 ? 0.1 : -1; };
  check_refused("rate is -1",
                [&] { (void)fit(set.data(), {.learning_rate = 1, .schedule = falling}); });
}

}  // namespace
}  // namespace descent::test
