#include "support/examples.hpp"

namespace descent::test {
namespace {

template <class T>
void check_metrics(const Metrics& got, const Model<T>& model, const Data<T>& data) {
  Exact weight = 0;
  Exact squares = 0;
  Exact correct = 0;
  Exact perfect = 0;
  for (size_t i = 0; i < data.rows(); ++i) {
    Exact z = model.intercept;
    for (size_t j = 0; j < data.columns(); ++j)
      z += Exact{data.features(i, j)} * model.coefficients[j];
    const Exact y = data.targets[i];
    const Exact s = data.weights.empty() ? 1 : data.weights[i];
    const LossTerms terms = loss_terms(model.loss, z, y);
    weight += s;
    squares += s * (terms.mean - y) * (terms.mean - y);
    correct += (z > 0) == (y == 1) ? s : 0;
    perfect += s * terms.perfect;
  }
  const Exact loss = objective_at(data, {.loss = model.loss}, theta_of(model));
  const Exact spread =
      moments_of(Data<T>{column_major(data.targets.data(), data.rows(), 1), {}, data.weights}, 0)
          .second;
  const bool logistic = std::holds_alternative<Logistic>(model.loss);
  const bool counts = logistic || std::holds_alternative<Poisson>(model.loss);

  CHECK(got.rows == data.rows());
  require_close(
      std::array{got.loss, got.mean_squared_error, got.r_squared.value_or(-9),
                 got.accuracy.value_or(-9), got.log_loss.value_or(-9), got.deviance.value_or(-9)},
      std::array{loss, squares / weight, 1 - squares / weight / (spread * spread),
                 logistic ? correct / weight : -9, logistic ? loss : -9,
                 counts ? 2 * (loss - perfect / weight) : -9},
      128 * epsilon<T>);
}

TEMPLATE_TEST_CASE("metrics match their definitions, whole or in chunks", "", float, double) {
  for (const Loss& loss : every_loss()) {
    for (const bool weighted : {false, true}) {
      CAPTURE(loss.index(), weighted);
      const auto set = example<TestType>(2500, 3, loss, weighted);
      const Model<TestType> model{{0.5, -0.25, 0.125}, 0.25, loss};
      check_metrics(evaluate(model, set.data()), model, set.data());

      const Arranged<TestType> rows(set.data(), Layout::row_major);
      Scorer<TestType> scorer(model);
      scorer.add(rows.data().slice(0, 1));
      scorer.add(rows.data().slice(1, 0));
      scorer.add(rows.data().slice(1, 2499));
      check_metrics(scorer.metrics(), model, set.data());
    }
  }
}

TEMPLATE_TEST_CASE("scaling all weights changes no metric", "", float, double) {
  const Model<TestType> model{{0.5, -0.25}, 0.25};
  for (const double factor : {1e-36, 1e36}) {
    CAPTURE(factor);
    auto set = example<TestType>(2000, 2, Squared{}, true);
    for (TestType& weight : set.weights) weight *= static_cast<TestType>(factor);
    check_metrics(evaluate(model, set.data()), model, set.data());
  }
}

TEST_CASE("R squared survives an offset in the target, and is unset for a constant one") {
  const std::vector<double> x{0, 1, 2, 3};
  std::vector<double> y{1e9, 1e9 + 1, 1e9 + 2, 1e9 + 5};
  const Data<double> data{column_major(x, 4, 1), y};
  const Model<double> model{{1}, 1e9};
  CHECK_THAT(evaluate(model, data).r_squared.value_or(0), WithinAbs(1 - 4 / 14.0, 1e-15));
  std::ranges::fill(y, 0.1);
  CHECK_FALSE(evaluate(model, data).r_squared.has_value());
}

TEST_CASE("a scorer refuses a bad chunk and keeps what it had") {
  auto set = example(20, 2);
  Scorer<double> scorer({{1, 2}, 3});
  check_refused("no rows", [&] { (void)scorer.metrics(); });
  scorer.add(set.data());
  const double before = scorer.metrics().loss;

  set.features(7, 1) = not_a_number<double>;
  check_refused("row 7, column 1", [&] { scorer.add(set.data()); });
  const auto wider = example(20, 3);
  check_refused("size 3", [&] { scorer.add(wider.data()); });
  CHECK(scorer.metrics().rows == 20);
  CHECK(scorer.metrics().loss == before);
}

TEMPLATE_TEST_CASE("a model predicts the mean, by row or by matrix", "", float, double) {
  using T = TestType;
  const std::vector<T> x{1, 2, -3, 1, not_a_number<T>, 0};
  const MatrixView<T> rows = row_major(x, 3, 2);
  for (const Loss& loss : every_loss()) {
    CAPTURE(loss.index());
    const Model<T> model{{1, 0.5}, -0.5, loss};
    const std::vector<T> means = model.predict(rows);
    std::vector<T> margins(3);
    model.margins(rows, margins);
    for (const size_t i : {0, 1}) {
      const std::span<const T> row(&x[2 * i], 2);
      const Exact z = i == 0 ? 1.5 : -3;
      const Exact mean = loss_terms(loss, z, 0).mean;
      require_close(std::array{means[i], model.predict(row), margins[i], model.margin(row)},
                    std::array{mean, mean, z, z}, 4 * epsilon<T>);
    }
    CHECK(std::isnan(means[2]));
    CHECK(std::isnan(model.predict(std::span(x).last(2))));
    check_refused("size 6", [&] { (void)model.predict(x); });
    check_refused("size 3", [&] { (void)model.predict(row_major(x, 2, 3)); });
  }
  CHECK(Model<T>{{1, 0.5}, -0.5, Logistic{}}.classify(rows.slice(0, 2)) == std::vector<T>{1, 0});
  check_refused("logistic", [&] { (void)Model<T>{{1, 0.5}}.classify(rows); });
}

}  // namespace
}  // namespace descent::test
