#include "support/examples.hpp"

namespace descent::test {
namespace {

TEMPLATE_TEST_CASE("a stepper follows each rule's formula, with decoupled weight decay", "", float,
                   double) {
  constexpr int steps = 50;
  Random random(1);
  for (const Rule& rule : every_rule()) {
    for (const double decay : {0.0, 0.5}) {
      CAPTURE(rule.index(), decay);
      auto parameters = normals<TestType>(random, 21);
      ReferenceRule reference(rule, parameters);
      Stepper<TestType> stepper(rule, 21, 0, decay);
      for (int step = 0; step < steps; ++step) {
        const auto gradient = normals<TestType>(random, 21);
        const double rate = rate_at(Cosine{steps}, 0.1, step);
        stepper.step(parameters, gradient, rate);
        for (Exact& value : reference.theta) value *= 1 - rate * decay;
        reference.step(gradient, rate);
      }
      CHECK(stepper.steps() == steps);
      require_close(parameters, reference.theta, steps * epsilon<TestType>);
    }
  }
}

TEST_CASE("a stepper refuses bad arguments and changes nothing") {
  check_refused("beta1 is 1", [] { (void)Stepper<double>(Adam{1}, 2); });
  check_refused("weight_decay is -1", [] { (void)Stepper<double>(Sgd{}, 2, 0, -1); });
  Stepper<double> stepper(Adam{}, 2);
  const auto before = stepper.checkpoint();
  std::vector<double> two{1, 2};
  std::vector<double> three(3);
  check_refused("parameters has size 3", [&] { stepper.step(three, two, 1); });
  check_refused("gradient has size 3", [&] { stepper.step(two, three, 1); });
  check_refused("rate is -1", [&] { stepper.step(two, two, -1); });
  check_refused("rate is nan", [&] { stepper.step(two, two, not_a_number<double>); });
  CHECK(two == std::vector<double>{1, 2});
  CHECK(stepper.checkpoint() == before);
}

/// Least at (1, −2), where it is 0.
double bowl(std::span<const double> point, std::span<double> gradient) {
  const double a = point[0] - 1;
  const double b = point[1] + 2;
  gradient[0] = a;
  gradient[1] = 4 * b;
  return a * a / 2 + 2 * b * b;
}

TEST_CASE("minimize finds the minimum of the caller's function") {
  for (const Options& options :
       {Options{}, Options{.optimizer = Momentum{}, .learning_rate = 0.1}}) {
    std::vector<double> point{0, 0};
    const Minimum result = minimize<double>(bowl, point, options);
    CHECK(result.status == Status::converged);
    require_close(point, std::array{1, -2}, 1e-5);  // The first gradient's norm is below 10.
    std::vector<double> gradient(2);
    CHECK(result.objective == bowl(point, gradient));
    CHECK(result.history.back().objective == result.objective);
  }
}

TEST_CASE("minimize has the usual stopping rules and schedules") {
  const auto run = [](Options options, const std::function<bool(const Epoch&)>& on_epoch = {}) {
    std::vector<double> point{0, 0};
    options.optimizer = Sgd{};
    return minimize<double>(bowl, point, options, on_epoch);
  };
  const Minimum scheduled =
      run({.learning_rate = 0.1, .schedule = Polynomial{1, 1}, .max_epochs = 5, .tolerance = 0});
  CHECK(scheduled.status == Status::max_epochs);
  REQUIRE(scheduled.history.size() == 5);
  CHECK_THAT(scheduled.history[4].rate, WithinRel(0.02, 1e-15));
  CHECK(run({.loss_change = 1e-3}).status == Status::stopped);
  CHECK(run({}, [](const Epoch& epoch) { return epoch.epoch < 3; }).history.size() == 3);
  const Minimum blown = run({.learning_rate = 1});
  CHECK(blown.status == Status::diverged);
  CHECK(blown.history.size() < 30);
}

TEST_CASE("minimize does not take a step away from a very good start for divergence") {
  std::vector<double> point{1 + 1e-9, -2};
  const Minimum result = minimize<double>(bowl, point);
  CHECK(name(result.status) != "diverged");
}

TEST_CASE("minimize does not take a gradient that is small only beside its first for a minimum") {
  const auto cosh = [](std::span<const double> x, std::span<double> gradient) {
    gradient[0] = std::sinh(x[0]);
    return std::cosh(x[0]);
  };
  std::vector<double> point{30};
  const Minimum result = minimize<double>(cosh, point, {.optimizer = RmsProp{}});
  CHECK(result.status == Status::converged);
  CHECK_THAT(point[0], WithinAbs(0, 0.03));
  check_refused("empty function", [&] { (void)minimize<double>({}, point); });
}

TEST_CASE("minimize does not let a steep parameter hide one that is still sliding") {
  const auto gutter = [](std::span<const double> x, std::span<double> gradient) {
    gradient[0] = 2e7 * x[0];
    gradient[1] = 1;
    return 1e7 * x[0] * x[0] + x[1];
  };
  std::vector<double> point{1, 0};
  CHECK(minimize<double>(gutter, point).status == Status::max_epochs);
}

TEST_CASE("minimize converges in float before its steps are lost to rounding") {
  const auto square = [](std::span<const float> x, std::span<float> gradient) {
    gradient[0] = x[0] - 2.3F;
    return gradient[0] * gradient[0] / 2;
  };
  std::vector<float> point{0};
  CHECK(minimize<float>(square, point, {.optimizer = Sgd{}}).status == Status::converged);
  CHECK_THAT(point[0], WithinRel(2.3, 2e-4));
}

}  // namespace
}  // namespace descent::test
