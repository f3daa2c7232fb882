#include "softmax/classes.hpp"

namespace descent::test {
namespace {

TEMPLATE_TEST_CASE("a model gives each class's margin and probability, and the likeliest", "",
                   float, double) {
  using T = TestType;
  constexpr size_t rows = 70;
  const size_t classes = GENERATE(2, 7);
  const auto set = class_example<T>(rows, 6, classes, false, 0.5);
  const Arranged by_row(set.data(), Layout::row_major);
  const Sparsened sparse(set.data());
  const Model<T> model = random_model<T>(6, classes);

  for (const MatrixView<T>& x :
       {set.data().features, by_row.data().features, sparse.data().features}) {
    const std::vector<T> chances = model.predict(x);
    const std::vector<T> chosen = model.classify(x);
    std::vector<T> margins(rows * classes);
    model.margins(x, margins);
    for (size_t i = 0; i < rows; ++i) {
      const std::vector<Exact> z = margins_of(model, set.data().features, i);
      std::vector<Exact> wanted = softmax_terms(z, 0).slopes;
      wanted[0] += 1;
      require_close(std::span(margins).subspan(i * classes, classes), z, 16 * epsilon<T>);
      require_close(std::span(chances).subspan(i * classes, classes), wanted, 16 * epsilon<T>);
      REQUIRE(chosen[i] == static_cast<T>(std::ranges::max_element(z) - z.begin()));
      std::vector<T> alone(classes);
      model.predict(std::span(by_row.data().features.data + 7 * i, 6), alone);
      require_close(alone, wanted, 16 * epsilon<T>);
    }
  }
}

TEST_CASE("huge margins give probabilities of 0 and 1, and a NaN spoils only its row") {
  const Model<double> model{.coefficients{1, 0, -1}, .loss = Softmax{}, .intercepts{0, 0, 0}};
  const std::vector x{1e300, not_a_number<double>, -800.0};
  const std::vector<double> chances = model.predict(column_major(x.data(), 3, 1));
  CHECK(std::vector(chances.begin(), chances.begin() + 3) == std::vector{1.0, 0.0, 0.0});
  CHECK(std::all_of(&chances[3], &chances[6], [](double p) { return std::isnan(p); }));
  CHECK(std::vector(chances.begin() + 6, chances.end()) == std::vector{0.0, 0.0, 1.0});
  const std::vector<double> chosen = model.classify(column_major(x.data(), 3, 1));
  CHECK((chosen[0] == 0 && std::isnan(chosen[1]) && chosen[2] == 2));
}

TEMPLATE_TEST_CASE("metrics for many classes follow their definitions", "", float, double) {
  using T = TestType;
  const auto set = class_example<T>(700, 4, 3, GENERATE(false, true));
  const Model<T> model = random_model<T>(4, 3);
  Scorer<T> scorer(model);
  scorer.add(set.data().slice(0, 301));
  scorer.add(set.data().slice(301, 399));
  const Metrics metrics = scorer.metrics();

  const std::vector<T> chosen = model.classify(set.features.view());
  std::vector confusion(3, std::vector<Exact>(3));
  Exact weight = 0;
  Exact brier = 0;
  for (size_t i = 0; i < chosen.size(); ++i) {
    const Exact s = set.weights.empty() ? 1 : set.weights[i];
    const auto label = static_cast<size_t>(set.targets[i]);
    confusion[label][static_cast<size_t>(chosen[i])] += s;
    weight += s;
    for (const Exact error : softmax_terms(margins_of(model, set.features.view(), i), label).slopes)
      brier += s * error * error;
  }
  for (size_t k = 0; k < 3; ++k) require_close(metrics.confusion.at(k), confusion[k], 1e-13);
  const Exact right = confusion[0][0] + confusion[1][1] + confusion[2][2];
  require_near("accuracy", metrics.accuracy.value_or(-1), right / weight, 1e-13);
  require_near("log loss", metrics.log_loss.value_or(-1), mean_terms(model, set.data()).loss,
               32 * epsilon<T>);
  require_near("the squared error", metrics.mean_squared_error, brier / weight, 32 * epsilon<T>);
  CHECK_FALSE(metrics.r_squared);
}

TEST_CASE("a model refuses sizes, targets and offsets that do not suit its classes") {
  auto set = class_example(9, 2, 3);
  const Model<double> model = random_model<double>(2, 3);
  const MatrixView<double> x = set.features.view();
  std::vector<double> out(27);
  const std::vector<double> offsets(9);
  check_refused("no offsets", [&] { model.predict(x, offsets, out); });
  check_refused("out", [&] { model.predict(x, std::span(out).first(9)); });
  check_refused("each class", [&] { (void)model.predict(std::span(out).first(2)); });
  check_refused("intercepts", [&] { (void)Model<double>{{1, 2}, 0, Softmax{}}.predict(x); });
  check_refused("intercepts",
                [&] { (void)Model<double>{{1, 2}, 0, Squared{}, {0, 0}}.predict(x); });
  check_refused("coefficients",
                [&] { (void)Model<double>{{1, 2, 3}, 0, Softmax{}, {0, 0}}.predict(x); });
  set.targets[4] = 3;
  check_refused("below the number of classes", [&] { (void)evaluate(model, set.data()); });
  set.offsets = offsets;
  check_refused("no offsets", [&] { (void)evaluate(model, set.data()); });
}

TEST_CASE("offsets move the margins of predictions and of metrics") {
  const std::vector x{1.0, 2.0, 3.0};
  const std::vector offsets{-2.0, 0.5, -1.0};
  const std::vector targets{0.0, 1.0, 0.25};
  const MatrixView<double> rows = column_major(x.data(), 3, 1);
  const Model<double> model{{0.5}, 0, Logistic{}};
  const Model<double> plain{{1}, 0, Logistic{}};
  const std::vector z{-1.5, 1.5, 0.5};
  std::vector<double> out(3);
  model.margins(rows, offsets, out);
  CHECK(out == z);
  model.predict(rows, offsets, out);
  CHECK(out == plain.predict(column_major(z.data(), 3, 1)));
  CHECK(model.predict(std::span(x).first(1), offsets[0]) == out[0]);
  model.classify(rows, offsets, out);
  CHECK(out == std::vector{0.0, 1.0, 1.0});

  // The proportion is a quarter right.
  const Metrics metrics = evaluate(model, Data{rows, targets, Values<double>{}, offsets});
  const Exact loss = 2 * std::log1p(std::exp(-1.5L)) + std::log1p(std::exp(0.5L)) - 0.125;
  require_near("log loss", metrics.log_loss.value_or(-1), loss / 3, 1e-15);
  CHECK(metrics.accuracy == 0.75);
  CHECK(metrics.confusion == std::vector<std::vector<double>>{{1, 0.75}, {0, 1.25}});
}

TEST_CASE("a hinge classifier has accuracy and no log loss") {
  const std::vector x{-2.0, 0.5, 0.25};
  const std::vector targets{0.0, 1.0, 0.0};
  const Metrics metrics =
      evaluate(Model<double>{{1}, 0, Hinge{}}, Data{column_major(x.data(), 3, 1), targets});
  CHECK(metrics.loss == 1.75 / 3);
  CHECK(metrics.confusion == std::vector<std::vector<double>>{{1, 1}, {0, 1}});
  CHECK_FALSE(metrics.log_loss);
}

}  // namespace
}  // namespace descent::test
