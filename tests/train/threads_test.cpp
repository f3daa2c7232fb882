#include "support/examples.hpp"

namespace descent::test {
namespace {

/// `compute(threads)` must give the same numbers however many threads it may use.
void check_same_bits(const std::function<std::vector<double>(size_t threads)>& compute) {
  const std::vector<double> alone = compute(1);
  for (const size_t threads : {2, 3, 5}) {
    CAPTURE(threads);
    const bool same = compute(threads) == alone;
    CHECK(same);
  }
}

template <class Rows>
void check_same_fit(const Rows& rows, Options options) {
  CAPTURE(options.optimizer.index(), options.loss.index(), options.batch_size.value_or(0));
  check_same_bits([&](size_t threads) {
    options.threads = threads;
    const auto result = fit(rows, options);
    std::vector<double> numbers = theta_of(result.model);
    for (const Epoch& epoch : result.history) numbers.push_back(epoch.objective);
    return numbers;
  });
}

TEMPLATE_TEST_CASE("the rules give the same bits at any thread count", "[slow]", float, double) {
  const auto set = example<TestType>(40'003, 14, Logistic{}, true);  // Eight slices or more.
  const Arranged<TestType> by_row(set.data(), Layout::row_major);
  size_t turn = 0;
  for (const Rule& rule : every_rule()) {
    for (const size_t batch : {size_t{32}, size_t{17'000}, full_batch}) {
      Options options = epochs_of(3, rule, batch);
      options.loss = every_loss()[turn % 4];
      options.average = turn % 7 < 3;
      if (turn % 5 < 2) options.learning_rate = 0.01;
      check_same_fit(turn++ % 2 == 0 ? set.data() : by_row.data(), options);
    }
  }
  check_same_fit(in_chunks(set.data(), 15'000), epochs_of(2, Adam{}, 17'000));
}

TEMPLATE_TEST_CASE("Auto gives the same bits at any thread count", "[slow]", float, double) {
  for (const auto& [rows, columns] : {std::pair{30'001, 9}, {1500, 130}, {700, 600}, {150, 2500}}) {
    CAPTURE(rows, columns);
    const auto set = example<TestType>(rows, columns, Logistic{});
    for (const Loss& loss : every_loss()) {
      const double l1 = loss.index() == 1 ? 0.01 : 0;
      check_same_fit(set.data(), {.loss = loss, .l1 = l1, .l2 = 0.01, .max_epochs = 4});
    }
  }
}

TEST_CASE("so do the objective, statistics, predictions, metrics and steps") {
  const auto set = example(100'003, 3, Poisson{}, true);
  const Model<double> model{{0.1, 0.2, -0.3}, 0.4, Poisson{}};
  check_same_bits([&](size_t threads) {
    std::vector<double> gradient(4);
    Objective<double> objective(set.data(), {.loss = Poisson{}, .threads = threads});
    const double value = objective.evaluate(theta_of(model), gradient);
    gradient.push_back(value);
    return gradient;
  });
  check_same_bits(
      [&](size_t threads) { return column_statistics(set.data(), threads).deviations; });
  check_same_bits([&](size_t threads) { return model.predict(set.features.view(), threads); });
  check_same_bits([&](size_t threads) {
    const Metrics metrics = evaluate(model, set.data(), threads);
    return std::vector<double>{metrics.loss, metrics.mean_squared_error};
  });
  for (const Rule& rule : every_rule()) {
    check_same_bits([&](size_t threads) {
      std::vector<double> parameters = set.weights;
      Stepper<double> stepper(rule, parameters.size(), threads, 0.01);
      for (int step = 0; step < 2; ++step) stepper.step(parameters, set.targets, 0.1);
      return parameters;
    });
  }
}

}  // namespace
}  // namespace descent::test
