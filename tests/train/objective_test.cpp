#include "support/examples.hpp"

namespace descent::test {
namespace {

template <class T>
void check_gradient(const Data<T>& data, const Options& options) {
  Random random(1);
  std::vector<T> theta = normals<T>(random, data.columns(), 0.3);
  if (options.intercept) theta.push_back(0.25);
  std::vector<Exact> point(theta.begin(), theta.end());
  point.resize(data.columns() + 1);

  Objective<T> objective(data, options);
  REQUIRE(objective.size() == theta.size());
  std::vector<T> gradient(theta.size());
  const Exact value = objective_at(data, options, point);
  require_close(std::array{objective.evaluate(theta, gradient), objective.evaluate(theta)},
                std::array{value, value}, 16 * epsilon<T>);

  constexpr Exact step = 1e-7L;
  std::vector<Exact> differences;
  for (size_t j = 0; j < theta.size(); ++j) {
    const auto value_at = [&](Exact change) {
      std::vector<Exact> moved = point;
      moved[j] += change;
      return objective_at(data, options, moved);
    };
    // Of the fourth order, since a central difference alone errs by more than double's rounding.
    const auto central = [&](Exact h) { return (value_at(h) - value_at(-h)) / (2 * h); };
    differences.push_back((4 * central(step) - central(2 * step)) / 3);
  }
  require_close(gradient, differences, 16 * (epsilon<T> + epsilon<Exact> / step));
}

TEMPLATE_TEST_CASE("the gradient is the objective's finite difference", "", float, double) {
  for (const Loss& loss : every_loss()) {
    for (int bits = 0; bits < 16; ++bits) {
      CAPTURE(loss.index(), bits);
      const auto set = example<TestType>(53, 5, loss, (bits & 1) != 0);
      const Options options{.loss = loss,
                            .l1 = (bits & 2) != 0 ? 0.3 : 0,
                            .l2 = (bits & 4) != 0 ? 0.7 : 0,
                            .intercept = (bits & 8) != 0};
      for (const Layout layout : both_layouts) {
        check_gradient(Arranged(set.data(), layout).data(), options);
      }
    }
  }
}

TEST_CASE("the objective refuses a wrong size") {
  const auto set = example(10, 3);
  Objective<double> objective(set.data());
  std::vector<double> three(3);
  check_refused("theta has size 3", [&] { objective.evaluate(three); });
  check_refused("gradient has size 3", [&] { objective.evaluate(std::vector<double>(4), three); });
}

TEST_CASE("an integer weight is a repeated row, and zero a removed one, at any scale") {
  for (const Loss& loss : every_loss()) {
    auto set = example(60, 3, loss);
    std::vector<size_t> repeats;
    for (size_t i = 0; i < 60; ++i) repeats.insert(repeats.end(), i % 4, i);
    const auto repeated = take_rows(set.data(), repeats);
    for (size_t i = 0; i < 60; ++i) set.weights.push_back(1e-7 * (i % 4));
    set.features(0, 0) = 1e100;

    for (Options options : {Options{}, epochs_of(20, Adam{}, full_batch, 0.05)}) {
      CAPTURE(loss.index(), options.optimizer.index());
      options.loss = loss;
      options.l1 = options.l2 = 0.01;
      options.initial = Parameters{{0, 0, 0}, 0};
      // Near a minimum the objective fixes only half the parameters' digits.
      require_close(theta_of(fit(set.data(), options).model),
                    theta_of(fit(repeated.data(), options).model), std::sqrt(epsilon<double>));
    }
  }
}

/// The mean gradient of an epoch's first batch, read from its step.
std::vector<double> first_batch_gradient(const Data<double>& data, Options options) {
  options.schedule = Piecewise{{1}, {0}};
  std::vector<double> gradient = theta_of(fit(data, options).model);
  for (double& entry : gradient) entry = -entry;
  return gradient;
}

TEST_CASE("a mini-batch's gradient is unbiased, with a variance that falls as 1/B") {
  constexpr size_t rows = 64;
  constexpr int draws = 1500;
  const auto set = example(rows, 1, Squared{}, true);
  std::vector<double> full(2);
  Objective<double>(set.data()).evaluate(std::vector<double>(2), full);

  double mean_weight = 0;
  for (const double weight : set.weights) mean_weight += weight / rows;
  double variance = 0;  // Of one row's gradient for the coefficient, at zero.
  double fourth = 0;
  for (size_t i = 0; i < rows; ++i) {
    const double own = -set.weights[i] / mean_weight * set.targets[i] * set.features(i, 0);
    variance += std::pow(own - full[0], 2) / rows;
    fourth += std::pow(own - full[0], 4) / rows;
  }

  for (const Sampling sampling : {Sampling::replacement, Sampling::shuffle}) {
    for (const size_t batch : {1, 4, 16}) {
      CAPTURE(sampling, batch);
      Options options = epochs_of(1, Sgd{}, batch, 1);
      options.sampling = sampling;
      options.standardize = false;
      double bias = 0;
      double square = 0;
      for (options.seed = 0; options.seed < draws; ++options.seed) {
        const double error = first_batch_gradient(set.data(), options)[0] - full[0];
        bias += error / draws;
        square += error * error / draws;
      }
      const double unseen = sampling == Sampling::shuffle ? (rows - batch) / (rows - 1.0) : 1;
      const double expected = variance / batch * unseen;
      const double kurtosis = 3 + (fourth / (variance * variance) - 3) / batch;
      CHECK_THAT(bias, WithinAbs(0, 4 * std::sqrt(expected / draws)));
      CHECK_THAT(square / expected, WithinAbs(1, 4 * std::sqrt((kurtosis - 1) / draws)));
    }
  }
}

}  // namespace
}  // namespace descent::test
