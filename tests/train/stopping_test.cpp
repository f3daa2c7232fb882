#include <stdexcept>

#include "support/examples.hpp"

namespace descent::test {
namespace {

TEST_CASE("tolerance bounds the distance from the minimum, and 0 runs every epoch") {
  const auto set = example(400, 4);
  const double least = fit(set.data()).objective;
  Options options = epochs_of(300, Sgd{}, full_batch, 0.1);
  const auto endless = fit(set.data(), options);
  CHECK(endless.status == Status::max_epochs);
  CHECK(endless.epochs == 300);

  for (const double tolerance : {1e-2, 1e-5, 1e-9}) {
    options.tolerance = tolerance;
    const auto result = fit(set.data(), options);
    CHECK(result.status == Status::converged);
    CHECK(result.objective <= least * (1 + tolerance));
    CHECK(result.objective > least * (1 + tolerance / 10));  // It did not run on.
  }
}

TEST_CASE("a run that stalls away from the minimum is never converged") {
  const auto set = example(200, 3);
  for (Options options : {epochs_of(50, Sgd{}, 1, 1e-14), epochs_of(50, RmsProp{}, 1, 0.5)}) {
    options.tolerance.reset();
    CHECK(fit(set.data(), options).status == Status::max_epochs);
  }
}

TEMPLATE_TEST_CASE("a run that blows up ends early as diverged", "", float, double) {
  const auto set = example<TestType>(200, 3);
  for (const Rule& rule : {Rule{Sgd{}}, Rule{Momentum{}}}) {
    for (const size_t batch : {size_t{1}, size_t{16}, full_batch}) {
      CAPTURE(rule.index(), batch);
      const auto result = fit(set.data(), epochs_of(10'000, rule, batch, 50));
      CHECK(result.status == Status::diverged);
      CHECK(result.epochs < 30);
      CHECK_THAT(result.reason, ContainsSubstring("learning rate"));
    }
  }
}

TEST_CASE("loss_change stops at the first epoch that changes less") {
  const auto set = example(200, 3);
  Options options = epochs_of(1000, Sgd{}, full_batch, 0.1);
  options.loss_change = 1e-4;
  const auto result = fit(set.data(), options);
  CHECK(result.status == Status::stopped);
  REQUIRE(result.epochs > 2);
  for (size_t i = 1; i < result.epochs; ++i) {
    const double change = result.history[i - 1].objective - result.history[i].objective;
    CHECK((change < 1e-4) == (i + 1 == result.epochs));
  }
}

TEST_CASE("validation stops after `patience` stale epochs and keeps the best model") {
  const auto set = example(240, 30);
  const Data<double> training = set.data().slice(0, 40);  // Few enough to overfit.
  const Data<double> held_out = set.data().slice(40, 200);
  Options options = epochs_of(1000, Sgd{}, full_batch, 0.05);
  options.patience = 4;
  options.l2 = 0.001;
  const auto result = fit(training, options, {.validation = held_out});
  CHECK(result.status == Status::stopped);

  const Epoch best = std::ranges::min(result.history, {}, &Epoch::validation_loss);
  CHECK(result.epochs == best.epoch + 4);
  CHECK_THAT(evaluate(result.model, held_out).loss,
             WithinRel(best.validation_loss.value_or(0), 1e-12));
  CHECK_THAT(result.objective, WithinRel(best.objective, 1e-10));

  const auto narrow = example(10, 2);
  check_refused("validation", [&] { (void)fit(training, options, {.validation = narrow.data()}); });
}

TEST_CASE("a callback sees each epoch, may stop the run, and its exception passes through") {
  const auto set = example(200, 3, Logistic{});
  for (Options options : {Options{}, epochs_of(10, Adam{}, 8)}) {
    options.loss = Logistic{};
    std::vector<size_t> seen;
    const auto result = fit(set.data(), options, {.on_epoch = [&](const Epoch& epoch) {
                              seen.push_back(epoch.epoch);
                              return epoch.epoch < 2;
                            }});
    CHECK(result.status == Status::stopped);
    CHECK(seen == std::vector<size_t>{1, 2});

    const auto fail = [](const Epoch&) -> bool { throw std::domain_error("mine"); };
    CHECK_THROWS_AS(fit(set.data(), options, {.on_epoch = fail}), std::domain_error);
  }
}

TEST_CASE("the history and the result hold J in the user's units") {
  for (const Loss& loss : every_loss()) {
    CAPTURE(loss.index());
    const auto set = example(100, 3, loss, true);
    Options options = epochs_of(5, Adam{}, 30, 0.02);
    options.loss = loss;
    options.l1 = options.l2 = 0.1;
    const auto result = fit(set.data(), options);
    REQUIRE(result.history.size() == 5);
    CHECK(std::ranges::is_sorted(result.history, {}, &Epoch::seconds));

    Trainer<double> trainer(set.data(), options);
    for (const Epoch& epoch : result.history) {
      trainer.run_epoch();
      const Exact value = objective_at(set.data(), options, theta_of(trainer.model()));
      require_close(std::array{epoch.objective, trainer.objective()}, std::array{value, value},
                    64 * epsilon<double>);
      CHECK(epoch.epoch == trainer.epochs());
      CHECK(epoch.updates == 4 * epoch.epoch);
    }
    CHECK(theta_of(result.model) == theta_of(trainer.model()));
    CHECK_THAT(result.objective, WithinRel(trainer.objective(), 1e-14));
  }
}

TEST_CASE("the trace has a point every so many updates, and recording changes only rounding") {
  const auto set = example(100, 3);
  for (const size_t batch : {size_t{1}, size_t{30}, full_batch}) {
    CAPTURE(batch);
    Options options = epochs_of(9, Sgd{}, batch);
    const auto plain = fit(set.data(), options);
    CHECK(plain.trace.empty());
    options.record_every = 3;
    const auto result = fit(set.data(), options);
    require_close(theta_of(result.model), theta_of(plain.model), 256 * epsilon<double>);

    REQUIRE(result.trace.size() == result.updates / 3 + 1);
    for (size_t i = 0; i < result.trace.size(); ++i) {
      const TracePoint& point = result.trace[i];
      REQUIRE(point.updates == 3 * i);
      require_close(std::array{point.epochs, point.objective},
                    std::array{9.0L * point.updates / result.updates,
                               objective_at(set.data(), options, theta_of(point.parameters))},
                    256 * epsilon<double>);
    }
  }
}

TEST_CASE("training starts from zero, from a given point or from seeded noise") {
  const auto set = example(100, 2, Logistic{}, true);
  const auto start = [&](Options options) {
    options.optimizer = Sgd{};
    return theta_of(Trainer<double>(set.data(), options).model());
  };
  const Exact mean =
      moments_of(Data<double>{column_major(set.targets, 100, 1), {}, set.weights}, 0).first;
  constexpr Exact tolerance = 16 * epsilon<double>;
  require_close(start({}), std::array{0.0L, 0.0L, mean}, tolerance);
  require_close(start({.loss = Logistic{}}), std::array{0.0L, 0.0L, std::log(mean / (1 - mean))},
                tolerance);
  require_close(start({.loss = Poisson{}}), std::array{0.0L, 0.0L, std::log(mean)}, tolerance);
  CHECK(start({.standardize = false}) == std::vector<double>{0, 0, 0});
  require_close(start({.initial = Parameters{{3, -2}, 5}}), std::array{3, -2, 5}, tolerance);

  CHECK(start({.initial = RandomStart{}}) == start({.initial = RandomStart{}}));
  CHECK(start({.initial = RandomStart{}})[0] != start({.initial = RandomStart{}, .seed = 1})[0]);
}

TEST_CASE("a constant column gets coefficient 0, and the caller's arrays are left alone") {
  auto set = example(100, 3);
  std::fill_n(set.features.column(1), 100, 7.0);
  const Matrix<double> before(set.features.view());
  for (const bool standardize : {false, true}) {
    Options options = epochs_of(3, Adam{}, 8, 0.1);
    options.standardize = standardize;
    options.initial = Parameters{{1, 1, 1}, 0};
    CHECK(fit(set.data(), options).model.coefficients[1] == 0);
  }
  CHECK(std::equal(before.column(0), before.column(2) + 100, set.features.column(0)));
}

}  // namespace
}  // namespace descent::test
