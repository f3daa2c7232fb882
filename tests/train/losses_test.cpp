#include "train/plain_loop.hpp"
#include "train/thread_cluster.hpp"

// The rules with every loss, softmax, offsets, bounds and penalty factors.

namespace descent::test {
namespace {

/// Turn by turn: neither, bounds, factors, both.
void add_extras(Options& options, size_t columns, size_t turn) {
  if (turn % 2 == 1) add_bounds(options, columns);
  if (turn / 2 % 2 == 1) add_factors(options, columns, 3);
}

std::vector<Optimizer> rules_and_saga() {
  return {Sgd{}, Momentum{}, AdaGrad{}, RmsProp{}, Adam{}, Saga{}};
}

TEST_CASE("every rule takes the plain loop's steps with offsets, bounds, factors and classes") {
  size_t turn = 0;
  for (const Loss& loss : losses_and_softmax()) {
    const auto set = full_example(43, 6, loss);
    const Arranged<double> by_row(set.data(), Layout::row_major);
    const Sparsened<double> sparse(set.data());
    for (size_t which = 0; which <= every_rule().size(); ++which) {
      const Rule rule = every_rule()[which % every_rule().size()];
      for (const size_t batch : {1UZ, 2UZ, 11UZ, 1UZ, full_batch}) {
        CAPTURE(name(loss), which, batch, ++turn);
        Options options = plain_options(rule, loss, batch);
        if (which == every_rule().size()) options.optimizer = Saga{};
        add_extras(options, 6, turn);
        start_at_zero(options, 6);
        const auto wanted = plain_loop(set, rule, options);
        for (const Data<double>& data : {set.data(), by_row.data(), sparse.data()}) {
          require_close(contrasts(fit(data, options).model), wanted, 1e-12);
          require_close(contrasts(fit(in_chunks(data, 10), options).model), wanted, 1e-12);
        }
      }
    }
  }
}

TEST_CASE("offsets reach single rows four at a time, with weights or without") {
  for (const Loss& loss : every_scalar_loss()) {
    for (const size_t columns : {1, 4, 13}) {
      auto set = full_example(30, columns, loss);
      if (columns != 4) set.weights.clear();
      Options options = plain_options(Sgd{}, loss, 1);
      for (const double l2 : {0.0, 0.1}) {
        CAPTURE(name(loss), columns, l2);
        options.l2 = l2;
        require_close(contrasts(fit(set.data(), options).model), plain_loop(set, Sgd{}, options),
                      1e-12);
      }
    }
  }
}

TEMPLATE_TEST_CASE("softmax takes those steps for any numbers of classes and columns", "", float,
                   double) {
  for (const size_t classes : {2, 4, 5, 16, 17}) {
    for (const size_t columns : {1, 7, 16}) {
      const auto set = full_example<TestType>(40, columns, Softmax{classes});
      const Sparsened<TestType> sparse(set.data());
      for (const size_t batch : {1, 7}) {
        CAPTURE(classes, columns, batch);
        Options options = plain_options(Sgd{}, Softmax{classes}, batch, 1);
        if ((classes + columns) % 2 == 0) add_factors(options, columns, 3);
        options.l1 = 0;
        const auto wanted = plain_loop(set, Sgd{}, options);
        require_close(contrasts(fit(set.data(), options).model), wanted, 40 * epsilon<TestType>);
        require_close(contrasts(fit(sparse.data(), options).model), wanted, 40 * epsilon<TestType>);
      }
    }
  }
}

TEST_CASE("idle sparse parameters catch up exactly on penalties of their own, within bounds") {
  constexpr size_t columns = 70;
  size_t turn = 0;
  for (const Loss& loss : {Loss{Poisson{}}, Loss{Softmax{3}}}) {
    const auto set = full_example(90, columns, loss, 0.2);
    const Sparsened<double> sparse(set.data());
    for (const Rule& rule : {Rule{Sgd{}}, Rule{AdaGrad{0.05, 1e-3}}}) {
      // With 70 factors there are too many groups to visit in each update.
      for (const size_t kinds : {0UZ, 3UZ, columns}) {
        for (const size_t batch : {1, 4}) {
          CAPTURE(name(loss), rule.index(), kinds, batch, ++turn);
          Options options = plain_options(rule, loss, batch);
          if (kinds != 0) add_factors(options, columns, kinds);
          if (kinds == 0 || turn % 4 != 0) add_bounds(options, columns);
          if (turn % 5 == 0) options.l1 = 0;
          if (turn % 5 < 2) std::ranges::replace(options.lower, 0.03125, 0.0);
          if (turn % 3 == 0) options.schedule = Polynomial{0.5, 0.1};
          start_at_zero(options, columns);
          require_close(contrasts(fit(sparse.data(), options).model),
                        plain_loop(set, rule, options), 1e-12);
        }
      }
    }
  }
}

TEST_CASE("each rule's default run reaches the minimum of every loss", "[slow]") {
  for (const Loss& loss : losses_and_softmax()) {
    const auto set = full_example(200, 5, loss, 0.7);
    const Sparsened<double> sparse(set.data());
    size_t turn = loss.index();
    for (const Optimizer& optimizer : rules_and_saga()) {
      CAPTURE(name(loss), name(optimizer), ++turn);
      Options options{.loss = loss, .l2 = 0.01};
      add_extras(options, 5, turn);
      const double least = fit(set.data(), options).objective;
      options.optimizer = optimizer;
      for (const Data<double>& data : {set.data(), sparse.data()}) {
        const auto result = fit(data, options);
        CHECK(result.status == Status::converged);
        CHECK(result.objective - least <= 5e-4 * std::abs(least));
      }
    }
  }
}

TEST_CASE("rules recover from predictions of amounts that start far too low") {
  for (const Loss& loss : {Loss{Gamma{}}, Loss{Tweedie{1.7}}}) {
    auto set = example(100, 3, loss);
    for (double& amount : set.targets) amount *= 1e4;
    for (const Optimizer& optimizer : rules_and_saga()) {
      for (const size_t batch : {8UZ, full_batch}) {
        CAPTURE(name(loss), name(optimizer), batch);
        Options options{.optimizer = optimizer, .loss = loss, .batch_size = batch};
        start_at_zero(options, 3);
        CHECK(fit(set.data(), options).status == Status::converged);
      }
    }
  }
}

TEMPLATE_TEST_CASE("a rule's coefficient equals the bound that stops it", "", float, double) {
  using T = TestType;
  auto set = example<T>(200, 3);
  for (size_t i = 0; i < 200; ++i)
    set.targets[i] = 3 * (set.features(i, 0) - set.features(i, 1)) + set.features(i, 2);
  const Sparsened<T> sparse(set.data());
  for (const Optimizer& optimizer : rules_and_saga()) {
    CAPTURE(name(optimizer));
    Options options{.optimizer = optimizer};
    options.batch_size = std::holds_alternative<Saga>(optimizer) ? 1 : full_batch;
    options.lower = {-HUGE_VAL, 0, -HUGE_VAL};
    options.upper = {0.3, HUGE_VAL, HUGE_VAL};
    for (const Data<T>& data : {set.data(), sparse.data()}) {
      const Model<T> model = fit(data, options).model;
      CHECK(model.coefficients[0] == static_cast<T>(0.3));
      CHECK(model.coefficients[1] == 0);
    }
  }
}

TEST_CASE("checkpoints with classes, offsets and bounds continue bit for bit") {
  size_t turn = 0;
  for (const Loss& loss : {Loss{Gamma{}}, Loss{Quantile{}}, Loss{Softmax{3}}}) {
    const auto set = full_example(60, 6, loss, 0.5);
    const Sparsened<double> sparse(set.data());
    for (const Optimizer& optimizer : rules_and_saga()) {
      Options options{.optimizer = optimizer, .loss = loss};
      options.max_epochs = 6;
      options.tolerance = 0;
      options.average = ++turn % 5 == 0;
      add_extras(options, 6, turn);
      for (const Data<double>& data : {set.data(), sparse.data()}) {
        CAPTURE(name(loss), name(optimizer), turn, data.features.is_sparse());
        Trainer<double> first(data, options);
        for (int epoch = 0; epoch < 3; ++epoch) first.run_epoch();
        Trainer<double> resumed(data, options);
        resumed.restore(first.checkpoint());
        CHECK(parameters_of(resumed.run().model) == parameters_of(fit(data, options).model));
      }
    }
  }
}

TEST_CASE("an average of softmax's iterates is the same on dense and sparse rows") {
  const auto set = full_example(50, 4, Softmax{3});
  const Sparsened<double> sparse(set.data());
  for (const size_t batch : {25UZ, full_batch}) {
    Options options = plain_options(Sgd{}, Softmax{3}, batch, 3);
    const auto last = contrasts(fit(set.data(), options).model);
    options.average = true;
    const auto averaged = contrasts(fit(set.data(), options).model);
    require_close(contrasts(fit(sparse.data(), options).model), averaged, 1e-13);
    CHECK(std::abs(averaged.back() - last.back()) > 1e-5);
  }
}

TEST_CASE("ranks take one process's steps with classes, offsets and bounds") {
  for (const Loss& loss : {Loss{Tweedie{}}, Loss{Softmax{3}}}) {
    auto set = full_example(40, 5, loss);
    // Each batch has one row from each half, and only the first half has offsets.
    for (size_t i = 1; i < set.offsets.size(); i += 2) set.offsets[i] = 0;
    std::array<Dataset<double>, 2> halves{{{Matrix<double>(20, 5)}, {Matrix<double>(20, 5)}}};
    for (size_t i = 0; i < 40; ++i) {
      Dataset<double>& half = halves[i % 2];
      for (size_t j = 0; j < 5; ++j) half.features(i / 2, j) = set.features(i, j);
      half.targets.push_back(set.targets[i]);
      half.weights.push_back(set.weights[i]);
      if (i % 2 == 0 && !set.offsets.empty()) half.offsets.push_back(set.offsets[i]);
    }
    for (size_t turn = 0; turn < 4; ++turn) {
      CAPTURE(name(loss), turn);
      const Rule rule = turn % 2 == 0 ? every_rule().back() : Sgd{};
      Options options = plain_options(rule, loss, 2);
      if (turn % 2 == 1) options.optimizer = Saga{};
      options.threads = 1;
      add_extras(options, 5, 3);
      start_at_zero(options, 5);
      std::array<std::vector<double>, 2> found;
      const auto failures = ThreadRank::run(2, [&](Cluster& cluster) {
        const Data<double> own = halves[cluster.rank()].data();
        const Sparsened<double> sparse(own);
        found[cluster.rank()] =
            contrasts(fit(turn < 2 ? own : sparse.data(), options, {.cluster = &cluster}).model);
      });
      REQUIRE(failures == std::vector<std::string>(2));
      CHECK(found[0] == found[1]);
      require_close(found[0], plain_loop(set, rule, options), 1e-12);
    }
  }
}

TEST_CASE("softmax's large batches are the same bits on any threads", "[slow]") {
  const auto set = full_example(6000, 30, Softmax{5});
  Options options = plain_options(Momentum{}, Softmax{5}, 3000, 1);
  options.threads = 1;
  const Model<double> alone = fit(set.data(), options).model;
  require_close(contrasts(alone), plain_loop(set, Momentum{}, options), 1e-12);
  options.threads = 3;
  CHECK(parameters_of(fit(set.data(), options).model) == parameters_of(alone));
}

TEST_CASE("minimize refuses bounds and penalty factors") {
  std::array point{1.0};
  const auto flat = [](auto /*parameters*/, auto /*gradient*/) { return 0.0; };
  check_refused("no bounds", [&] { (void)minimize<double>(flat, point, {.lower = {0}}); });
  check_refused("penalty_factors",
                [&] { (void)minimize<double>(flat, point, {.penalty_factors = {1}}); });
}

}  // namespace
}  // namespace descent::test
