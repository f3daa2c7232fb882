#include "solve/cases.hpp"
#include "solve/reference.hpp"
#include "support/catch.hpp"

namespace descent::test {
namespace {

Loss draw_loss(Random& random, double target_scale, std::initializer_list<double> deltas) {
  return pick<Loss>(random,
                    {Squared{}, Huber{target_scale * pick(random, deltas)}, Logistic{}, Poisson{}});
}

Options draw_objective(Random& random, const Loss& loss) {
  return {.loss = loss,
          .l1 = pick(random, {0.0, 0.0, 1e-4, 0.05}),
          .l2 = pick(random, {0.0, 0.0, 1e-6, 0.1}),
          .intercept = random.below(5) != 0,
          .threads = 1};
}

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
  const auto result = fit(set.data(), options);
  CAPTURE(name(optimizer), design.rows, design.columns, name(design.loss), result.epochs);

  CHECK(result.status == Status::converged);
  CHECK(assess(set.data(), options, result.model).gap() <= 1e-3);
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
  const auto set = draw_dataset<double>({}, random);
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
