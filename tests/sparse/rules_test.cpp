#include "support/sparse.hpp"

namespace descent::test {
namespace {

constexpr std::pair<double, double> penalties[] = {{0, 0}, {0, 0.3}, {0.01, 0}, {0.01, 0.05}};

TEMPLATE_TEST_CASE("Sgd and AdaGrad take the dense steps, whatever the penalties and schedule", "",
                   float, double) {
  using T = TestType;
  const Rule rule = GENERATE(as<Rule>{}, Sgd{}, AdaGrad{.epsilon = 0.01});
  const size_t batch_size = GENERATE(1, 7, full_batch);
  size_t turn = 0;
  for (const Loss& loss : every_loss()) {
    for (const auto& [l1, l2] : penalties) {
      const auto set = thin_example<T>(150, 30, 0.1, loss, ++turn % 3 == 0);
      const Sparsened<T> sparse(set.data(), storage_number(turn * 5));
      Random random(turn);
      Options options = epochs_of(3, rule, batch_size, 0.02);
      options.loss = loss;
      options.l1 = l1;
      options.l2 = l2;
      options.standardize = false;
      options.intercept = turn % 5 != 0;
      options.initial = Parameters{normals<double>(random, 30, 0.2), 0};
      if (turn % 3 == 1) options.schedule = Polynomial{.alpha = 0.5, .beta = 0.1};
      CAPTURE(rule.index(), batch_size, name(loss), l1, l2, turn);
      const auto on = [&](const Data<T>& data) {
        return theta_of(
            (turn % 7 == 2 ? fit(in_chunks(data, 40), options) : fit(data, options)).model);
      };
      require_close(on(sparse.data()), on(set.data()), 300 * epsilon<T>);
    }
  }
}

TEMPLATE_TEST_CASE("so does Sgd under a penalty that uses up its scale every few rows", "[slow]",
                   float, double) {
  const auto set = thin_example<TestType>(400, 3000, 0.001);
  const Sparsened<TestType> sparse(set.data());
  Options options = epochs_of(1, Sgd{}, 1, 0.1);
  options.l1 = GENERATE(0.0, 1e-3);
  options.l2 = GENERATE(20.0, 1e7);
  options.standardize = false;
  options.intercept = false;
  options.sampling = Sampling::sequential;
  // The dense kernel's step is only as exact as its terms are large, and most of these are tiny.
  ReferenceRule wanted(Sgd{}, std::vector<double>(3000));
  std::ranges::fill(wanted.l1, options.l1);
  std::ranges::fill(wanted.l2, options.l2);
  std::vector<Exact> gradient(3000);
  for (size_t i = 0; i < 400; ++i) {
    Exact residual = -set.targets[i];
    for (size_t j = 0; j < 3000; ++j) residual += wanted.theta[j] * set.features(i, j);
    for (size_t j = 0; j < 3000; ++j) gradient[j] = residual * set.features(i, j);
    wanted.step(gradient, 0.1);
  }
  const auto got = fit(sparse.data(), options).model.coefficients;
  for (size_t j = 0; j < got.size(); ++j) {
    require_near(
        "a coefficient", got[j], wanted.theta[j],
        400 * epsilon<TestType> * std::abs(wanted.theta[j]) + std::numeric_limits<TestType>::min());
  }
}

TEST_CASE("standardising divides each column by the size of its entries, to a power of two") {
  const Rule rule = GENERATE(as<Rule>{}, Sgd{}, AdaGrad{.epsilon = 0.01});
  const size_t batch_size = GENERATE(1, 5);
  auto set = thin_example(200, 12, 0.2);
  std::vector<double> sizes;
  for (size_t j = 0; j < 12; ++j) {
    sizes.push_back(std::ldexp(1, static_cast<int>(j % 4) * 3 - 6));
    for (size_t i = 0; i < 200; ++i) {
      double& value = set.features(i, j);
      value = value == 0 ? 0 : std::copysign(1.2 * sizes[j], value);
    }
  }
  Options options = epochs_of(1, rule, batch_size, 0.1);
  options.l1 = 0.001;
  options.l2 = 0.5;  // So that the smallest columns' scale runs out many times.
  options.intercept = false;
  options.sampling = Sampling::sequential;

  ReferenceRule wanted(rule, std::vector<double>(12));
  for (size_t j = 0; j < 12; ++j) {
    wanted.l1[j] = options.l1 / sizes[j];
    wanted.l2[j] = options.l2 / sizes[j] / sizes[j];
  }
  for (size_t first = 0; first < 200; first += batch_size) {
    std::vector<Exact> gradient(12);
    for (size_t i = first; i < first + batch_size; ++i) {
      Exact residual = -set.targets[i];
      for (size_t j = 0; j < 12; ++j) residual += wanted.theta[j] * set.features(i, j) / sizes[j];
      for (size_t j = 0; j < 12; ++j)
        gradient[j] += residual * set.features(i, j) / sizes[j] / batch_size;
    }
    wanted.step(gradient, 0.1);
  }
  for (size_t j = 0; j < 12; ++j) wanted.theta[j] /= sizes[j];
  const Sparsened sparse(set.data());
  require_close(fit(sparse.data(), options).model.coefficients, wanted.theta, 1e-12);
}

TEST_CASE("the other rules update only what a batch touches, with the penalties that it missed") {
  const Rule rule = GENERATE(as<Rule>{}, Momentum{}, RmsProp{}, Adam{.bias_correction = false});
  const size_t batch_size = GENERATE(1, 4);
  const auto set = thin_example(102, 10, 0.15);
  Options options = epochs_of(2, rule, batch_size, 0.05);
  options.l1 = 0.002;
  options.l2 = 0.1;
  options.intercept = options.standardize = false;
  options.sampling = Sampling::sequential;

  std::vector wanted(10, ReferenceRule(rule, std::vector<double>(1)));
  std::vector<Exact> waited(10);
  for (int epoch = 0; epoch < 2; ++epoch) {
    for (size_t first = 0; first < 102; first += batch_size) {
      const size_t count = std::min(batch_size, 102 - first);
      std::vector<Exact> gradient(10);
      for (size_t i = first; i < first + count; ++i) {
        Exact residual = -set.targets[i];
        for (size_t j = 0; j < 10; ++j) residual += wanted[j].theta[0] * set.features(i, j);
        for (size_t j = 0; j < 10; ++j) gradient[j] += residual * set.features(i, j) / count;
      }
      for (size_t j = 0; j < 10; ++j) {
        ++waited[j];
        if (gradient[j] == 0) continue;
        wanted[j].l1[0] = waited[j] * options.l1;
        wanted[j].l2[0] = std::exchange(waited[j], 0) * options.l2;
        wanted[j].step(std::array{gradient[j]}, 0.05);
      }
    }
  }
  const Sparsened sparse(set.data());
  const auto got = fit(sparse.data(), options).model.coefficients;
  for (size_t j = 0; j < 10; ++j) require_near("a coefficient", got[j], wanted[j].theta[0], 1e-12);
}

const std::vector<Optimizer> optimizers{Sgd{}, Momentum{}, AdaGrad{}, RmsProp{}, Adam{}, Saga{}};

TEMPLATE_TEST_CASE("with a derived rate, every rule reaches the minimum", "[slow]", float, double) {
  size_t turn = 0;
  for (const Optimizer& optimizer : optimizers) {
    for (const Loss& loss : every_loss()) {
      auto set = thin_example<TestType>(1500, 60, 0.08, loss, ++turn % 3 == 0);
      for (size_t i = 0; i < 1500; ++i) {
        set.features(i, 1) = static_cast<TestType>(2000 + i % 9);
        set.features(i, 8) *= 1e4;
      }
      const Sparsened<TestType> sparse(set.data(), storage_number(turn * 3));
      Options options{.loss = loss, .l1 = turn % 5 == 2 ? 1e-3 : 0, .l2 = turn % 5 < 2 ? 1e-3 : 0};
      const double least = fit(set.data(), options).objective;
      options.optimizer = optimizer;
      options.average = turn % 7 == 0;
      options.max_epochs = 1024;
      const auto result = fit(sparse.data(), options);
      CAPTURE(name(optimizer), name(loss), turn, result.epochs);
      CHECK(result.status == Status::converged);
      CHECK(result.objective - least <= 5e-4 * std::abs(least));
    }
  }
}

TEST_CASE("a sparse run goes on from a checkpoint bit for bit") {
  const auto set = thin_example(300, 40, 0.05, Logistic{});
  const Sparsened sparse(set.data());
  for (const Optimizer& optimizer : optimizers) {
    for (const size_t batch_size : {1, 8}) {
      CAPTURE(name(optimizer), batch_size);
      const Options options{.optimizer = optimizer,
                            .loss = Logistic{},
                            .l1 = 1e-4,
                            .l2 = 1e-3,
                            .batch_size = batch_size,
                            .max_epochs = 7,
                            .tolerance = 0};
      Trainer<double> first(sparse.data(), options);
      for (int epoch = 0; epoch < 3; ++epoch) first.run_epoch();
      Trainer<double> second(sparse.data(), options);
      second.run_epoch();
      second.restore(first.checkpoint());
      CHECK(theta_of(second.run().model) == theta_of(fit(sparse.data(), options).model));
    }
  }
}

}  // namespace
}  // namespace descent::test
