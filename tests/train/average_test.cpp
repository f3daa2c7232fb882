#include "support/examples.hpp"

namespace descent::test {
namespace {

/// The documented average of a run's iterates, which are all in its trace.
std::vector<double> average_of(const Result<double>& run) {
  const size_t per_epoch = run.updates / run.epochs;
  std::vector<double> average(run.model.coefficients.size() + 1);
  for (size_t k = 1; k <= run.epochs; ++k) {
    std::vector<double> mean(average.size());
    for (size_t t = 1; t <= per_epoch; ++t) {
      const auto theta = theta_of(run.trace[(k - 1) * per_epoch + t].parameters);
      for (size_t j = 0; j < mean.size(); ++j) mean[j] += theta[j] / static_cast<double>(per_epoch);
    }
    for (size_t j = 0; j < mean.size(); ++j)
      average[j] += 4 / static_cast<double>(k + 3) * (mean[j] - average[j]);
  }
  return average;
}

TEST_CASE("the averaged model follows its formula, and leaves the iterates alone") {
  const auto set = example(101, 4, Logistic{}, true);
  for (const Rule& rule : every_rule()) {
    for (const size_t batch : {size_t{1}, size_t{16}, full_batch}) {
      Options options = epochs_of(5, rule, batch, 0.02);
      options.loss = batch == 16 ? Loss{Logistic{}} : Loss{Squared{}};
      options.record_every = 1;
      const auto plain = fit(set.data(), options);
      options.record_every = 0;
      options.average = true;
      const auto averaged = fit(set.data(), options);
      CAPTURE(rule.index(), batch);
      require_close(theta_of(averaged.model), average_of(plain), 1e-10);
      const auto value = objective_at(set.data(), options, theta_of(averaged.model));
      CHECK_THAT(averaged.history.back().objective, WithinRel(static_cast<double>(value), 1e-10));
    }
  }
}

TEST_CASE("averaging removes the noise of a constant rate") {
  const auto set = example(20'000, 5);  // Long enough that the iterates are sampled.
  Options options{.optimizer = Sgd{}, .learning_rate = 0.01, .max_epochs = 3};
  CHECK(fit(set.data(), options).status == Status::max_epochs);
  options.average = true;
  CHECK(fit(set.data(), options).status == Status::converged);
}

TEST_CASE("with Auto averaging means Adam, and minimize refuses it") {
  const auto set = example(200, 3);
  CHECK(fit(set.data(), {.average = true}).method == "adam");
  std::vector<double> point{0};
  const auto flat = [](std::span<const double>, std::span<double>) { return 0.0; };
  check_refused("average", [&] { (void)minimize<double>(flat, point, {.average = true}); });
}

}  // namespace
}  // namespace descent::test
