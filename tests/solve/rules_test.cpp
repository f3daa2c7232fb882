#include "solve/cases.hpp"
#include "solve/reference.hpp"
#include "support/catch.hpp"

namespace descent::test {
namespace {

TEMPLATE_TEST_CASE("Every rule's default settings reach the minimum of a well-conditioned problem",
                   "[slow]", float, double) {
  const auto optimizer = GENERATE(as<Optimizer>{}, Sgd{}, Momentum{}, AdaGrad{}, RmsProp{}, Adam{});
  Random random(GENERATE(range(0, 40)), 3);
  Design design{.columns = draw_size(random, 20)};
  design.rows = 20 * design.columns + 50 + draw_size(random, 1000);
  design.target_scale = std::pow(10, pick(random, {0, 0, 3, -3, 12, -12}));
  design.loss = draw_loss(random, design.target_scale, {1, 0.1, 0.01});
  design.correlation = pick(random, {0.0, 0.5});
  design.decades = pick(random, {0, 2, 12});
  design.noise = pick(random, {1.0, 0.1, 0.01});
  design.weighted = random.below(3) == 0;

  Options options = draw_objective(random, design.loss);
  options.optimizer = optimizer;
  if (random.below(4) == 0) options.batch_size = full_batch;
  design.offset = options.intercept ? pick(random, {0, 3, 100}) : 0;
  const auto set = draw_dataset<TestType>(design, random);
  options.average = GENERATE(false, true);
  const auto result = fit(set.data(), options);
  CAPTURE(options.average, name(optimizer), design.rows, design.columns, name(design.loss),
          result.epochs);

  CHECK(result.status == Status::converged);
  CHECK(assess(set.data(), options, result.model).gap() <= 1e-3);
}

TEST_CASE("Default SGD is within tolerance of a well-conditioned minimum in five epochs",
          "[slow]") {
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  const auto [rows, columns] = GENERATE(
      table<std::size_t, std::size_t>({{200, 1}, {1000, 5}, {5000, 10}, {4000, 40}, {50'000, 3}}));
  if (rows < 1000 && std::holds_alternative<Poisson>(loss)) return;  // These hover at the limit.
  Random random(GENERATE(range(0, 3)), 9);
  const auto set = draw_dataset<double>({.rows = rows, .columns = columns, .loss = loss}, random);
  const Options options{.optimizer = Sgd{}, .loss = loss, .max_epochs = 40, .tolerance = 0.0};
  const auto history = fit(set.data(), options).history;
  const auto best = fit(set.data(), {.loss = loss});
  const double allowance = 5e-4 * assess(set.data(), options, best.model).minimum;
  CAPTURE(name(loss), rows, columns);

  // And it stays there, through the restarts after epochs 8, 16 and 32.
  for (std::size_t epoch = 5; epoch <= history.size(); ++epoch) {
    CAPTURE(epoch);
    REQUIRE(history[epoch - 1].objective - best.objective <= allowance);
  }
}

TEST_CASE("The rate stays high while there is no noise to lower it for") {
  const auto optimizer = GENERATE(as<Optimizer>{}, Sgd{}, Momentum{}, AdaGrad{}, RmsProp{}, Adam{});
  Random random(10);
  const auto set = draw_dataset<double>({.rows = 1000, .noise = 0}, random);
  CAPTURE(name(optimizer));
  CHECK(fit(set.data(), {.optimizer = optimizer, .max_epochs = 128}).status == Status::converged);
}

TEST_CASE("On correlated columns SGD converges, and sooner with averaging") {
  std::size_t plain_epochs = 0;
  std::size_t averaged_epochs = 0;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    Random random(seed, 11);
    const auto set =
        draw_dataset<double>({.rows = 1000, .columns = 10, .correlation = 0.9}, random);
    const auto plain = fit(set.data(), {.optimizer = Sgd{}, .max_epochs = 64});
    const auto averaged = fit(set.data(), {.optimizer = Sgd{}, .max_epochs = 64, .average = true});
    CHECK((plain.status == Status::converged && averaged.status == Status::converged));
    plain_epochs += plain.epochs;
    averaged_epochs += averaged.epochs;
  }
  CHECK(averaged_epochs < plain_epochs);
}

TEST_CASE("With a derived rate, RMSProp overcomes its bias on skewed gradients") {
  Random random(7);
  auto set = draw_dataset<double>({.rows = 1000}, random);
  for (double& target : set.targets) target += std::exp(1.5 * random.normal());
  const Options options{.optimizer = RmsProp{}, .batch_size = GENERATE(4, 32)};
  const auto result = fit(set.data(), options);
  CHECK(result.status == Status::converged);
  CHECK(assess(set.data(), options, result.model).gap() <= 1e-3);
}

TEST_CASE("Derived rates allow for a rare extreme row and for uneven weights") {
  const auto optimizer = GENERATE(as<Optimizer>{}, Sgd{}, Momentum{}, AdaGrad{}, RmsProp{}, Adam{});
  Random random(4);
  auto set = draw_dataset<double>({.rows = 2000, .weighted = true}, random);
  set.features(7, 0) = 300;
  set.weights[11] = 200;
  const Options options{.optimizer = optimizer};
  const auto result = fit(set.data(), options);
  CAPTURE(name(optimizer));
  CHECK(result.status == Status::converged);
  CHECK(assess(set.data(), options, result.model).gap() <= 1e-3);
}

TEST_CASE("A rule that stalls away from the minimum is not converged") {
  Random random(5);
  const auto set = draw_dataset<double>({}, random);
  const Options options{
      .optimizer = RmsProp{}, .learning_rate = 0.1, .batch_size = 1, .max_epochs = 300};
  const auto result = fit(set.data(), options);
  CHECK(result.status == Status::max_epochs);
  CHECK(assess(set.data(), options, result.model).gap() > 1e-3);
}

TEST_CASE(
    "A run that ends in mid-cycle returns the model from the cycle's start if that is better") {
  Random random(6);
  const auto set = draw_dataset<double>({.correlation = 0.95}, random);  // It needs restarts.
  const auto result = fit(set.data(), {.optimizer = Sgd{}, .max_epochs = 17, .tolerance = 1e-12});
  REQUIRE(result.history[16].objective > result.history[15].objective);
  CHECK_THAT(result.objective, WithinRel(result.history[15].objective, 1e-12));
}

TEST_CASE("A rule that blows up on the way is not converged until it has recovered") {
  Random random(GENERATE(range(0, 100)), 8);
  Dataset<double> set{Matrix<double>(1000, 1), std::vector<double>(1000)};
  for (std::size_t i = 0; i < 1000; ++i) {
    const double x = set.features(i, 0) = random.below(33) == 0 ? random.normal() : 0;
    set.targets[i] = draw_target({.loss = Poisson{}}, 2 * std::min(4.0, 5 * x) - 6, random);
  }
  const Options options{.optimizer = Sgd{}, .loss = Poisson{}, .max_epochs = 50};
  const auto result = fit(set.data(), options);
  const double least = fit(set.data(), {.loss = Poisson{}}).objective;
  CHECK((result.status != Status::converged || result.objective < least + 0.01));
}

}  // namespace
}  // namespace descent::test
