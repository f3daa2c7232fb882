#include "solve/cases.hpp"
#include "support/catch.hpp"

namespace descent::test {
namespace {

/// Integer features, classed by an integer plane. Rows on the plane are of either class if `ties`,
/// and otherwise of class 1.
template <Real T>
Dataset<T> draw_separable(Random& random, bool ties) {
  const std::size_t columns = draw_size(random, 8);
  const std::size_t rows = 40 * columns + draw_size(random, 2000);
  Dataset<T> set{Matrix<T>(rows, columns), std::vector<T>(rows)};
  std::vector<int> plane(columns, 1);
  for (std::size_t j = 1; j < columns; ++j) plane[j] = static_cast<int>(random.below(5)) - 2;
  for (std::size_t i = 0; i < rows; ++i) {
    int side = 0;
    for (std::size_t j = 0; j < columns; ++j) {
      const int value = static_cast<int>(random.below(7)) - 3;
      set.features(i, j) = static_cast<T>(value + 10);
      side += plane[j] * value;
    }
    set.targets[i] = side > 0 || (side == 0 && (!ties || random.below(2) == 0)) ? 1 : 0;
  }
  return set;
}

TEMPLATE_TEST_CASE("Separable classes end as separable, with or without ties", "", float, double) {
  // With the last three, float's rounding passes for a pivot on AVX-512.
  const int seed = GENERATE(range(0, 60), 4351, 4597, 4655);
  Random random(seed);
  const auto set = draw_separable<TestType>(random, seed % 3 != 0);
  const auto optimizer = seed % 10 == 0 ? Optimizer(Adam{}) : Optimizer(Auto{});
  const auto result = fit(set.data(), {.optimizer = optimizer, .loss = Logistic{}});
  CAPTURE(seed);
  CHECK(result.status == Status::separable);
  CHECK_THAT(result.reason, ContainsSubstring("l2"));
  CHECK(fit(set.data(), {.loss = Logistic{}, .l2 = 1e-4}).status == Status::converged);
}

TEMPLATE_TEST_CASE(
    "A level with one class or no counts is unbounded, and the rest is fitted without it", "",
    float, double) {
  const auto loss = GENERATE(as<Loss>{}, Logistic{}, Poisson{});
  const bool reference = GENERATE(false, true);
  const auto [rows, columns] = GENERATE(table<size_t, size_t>({{60, 3}, {5000, 5}, {3000, 150}}));
  CAPTURE(name(loss), reference, rows);
  Random random(rows);
  auto set = draw_dataset<TestType>({.rows = rows, .columns = columns, .loss = loss}, random);
  // Columns 1 and 2 are a category. Its first two rows have a level of their own.
  for (size_t i = 0; i < rows; ++i) {
    set.features(i, 1) = i >= 2 && i % 2 == 0 ? 1 : 0;
    set.features(i, 2) = (reference ? i >= 2 && i % 2 == 1 : i < 2) ? 1 : 0;
  }
  set.targets[0] = set.targets[1] = 0;
  const auto result = fit(set.data(), {.loss = loss});
  CHECK(result.status == Status::converged);
  CHECK(result.unbounded == (reference ? std::vector<size_t>{1, 2} : std::vector<size_t>{2}));

  const double within = sizeof(TestType) == 4 ? 1e-5 : 1e-9;
  const auto rest = fit(set.data().slice(2, rows - 2), {.loss = loss});
  CHECK_THAT(result.objective * rows, WithinRel(rest.objective * (rows - 2), within));
  CHECK_THAT(result.model.coefficients[0], WithinAbs(rest.model.coefficients[0], within));
  CHECK(fit(set.data(), {.loss = loss, .l2 = 1e-6}).unbounded.empty());

  set.targets[1] = 1;
  CHECK(fit(set.data(), {.loss = loss}).unbounded.empty());
}

template <Real T>
Dataset<T> wide_with_pure_level(const Loss& loss, int seed) {
  Random random(seed);
  auto set = draw_dataset<T>({.rows = 4000, .columns = 300, .loss = loss}, random);
  for (size_t i = 0; i < 4000; ++i) {
    set.features(i, 4) = i % 100 == 0 ? 1 : 0;
    if (i % 100 == 0) set.targets[i] = 0;
  }
  return set;
}

TEMPLATE_TEST_CASE("A level with one class is named after L-BFGS has run, at any tolerance",
                   "[slow]", float, double) {
  const auto loss = GENERATE(as<Loss>{}, Logistic{}, Poisson{});
  const double tolerance = GENERATE(0.0, 1e-6, 1e-2);
  const auto set = wide_with_pure_level<TestType>(loss, 3);
  const auto result = fit(set.data(), {.loss = loss, .tolerance = tolerance});
  CHECK(result.status == Status::converged);
  CHECK(result.unbounded == std::vector<size_t>{4});
  CHECK(result.passes < 200);
}

TEST_CASE("In float, rounding in a centre or in the gradient does not hide such a level",
          "[slow]") {
  const auto loss = GENERATE(as<Loss>{}, Logistic{}, Poisson{});
  const auto set = wide_with_pure_level<float>(loss, GENERATE(4, 6, 10, 16, 17, 27, 48, 55));
  const auto result = fit(set.data(), {.loss = loss});
  CHECK(result.unbounded == std::vector<size_t>{4});
  CHECK(std::abs(result.model.coefficients[4]) < 100);
}

TEST_CASE("A classifier is separable from half of the weight on") {
  const std::vector<double> x{0, 0, 1};
  const std::vector<double> y{0, 1, 1};
  const auto status_with = [&](double weight) {
    const std::vector<double> weights{1, 1, weight};
    return fit<double>({column_major(x, 3, 1), y, weights}, {.loss = Logistic{}}).status;
  };
  CHECK(status_with(1.9) == Status::converged);
  CHECK(status_with(2) == Status::separable);
}

TEST_CASE("With validation rows, separable classes give the model with the best validation loss") {
  const auto optimizer = GENERATE(as<Optimizer>{}, Auto{}, Adam{});
  Random random(1);
  auto set = draw_dataset<double>({.rows = 400, .loss = Logistic{}}, random);
  for (size_t i = 0; i < 200; ++i) set.targets[i] = set.features(i, 0) > 0 ? 1 : 0;
  for (size_t i = 200; i < 400; ++i)
    set.targets[i] = (set.features(i, 0) > 0) != (i % 10 == 0) ? 1 : 0;
  const Data<double> held_out = set.data().slice(200, 200);
  const auto result = fit(set.data().slice(0, 200), {.optimizer = optimizer, .loss = Logistic{}},
                          {.validation = held_out});
  CHECK(result.status == Status::stopped);
  const Epoch best = std::ranges::min(result.history, {}, &Epoch::validation_loss);
  CHECK_THAT(evaluate(result.model, held_out).loss,
             WithinRel(best.validation_loss.value_or(0), 1e-12));
}

TEST_CASE("Auto goes on past separation while the validation loss falls") {
  Random random(2);
  auto set = draw_dataset<double>({.rows = 400, .columns = 2, .loss = Logistic{}}, random);
  for (size_t i = 0; i < 400; ++i) {
    set.targets[i] = static_cast<double>(i % 2);
    set.features(i, 0) = std::copysign(1 + std::abs(set.features(i, 0)), set.targets[i] - 0.5);
  }
  const Data<double> held_out = set.data().slice(300, 100);
  const auto result = fit(set.data().slice(0, 300), {.loss = Logistic{}}, {.validation = held_out});
  CHECK(result.status == Status::stopped);
  CHECK(evaluate(result.model, held_out).loss < 1e-8);
}

TEMPLATE_TEST_CASE("Classes that barely overlap have a minimiser", "", float, double) {
  const auto overlap = static_cast<TestType>(sizeof(TestType) == 4 ? 1e-3 : 1e-6);
  const std::vector<TestType> x{-2, -1, overlap, -overlap, 1, 2};
  const std::vector<TestType> y{0, 0, 0, 1, 1, 1};
  CHECK(fit<TestType>({column_major(x, 6, 1), y}, {.loss = Logistic{}}).status ==
        Status::converged);
}

TEST_CASE("One class is separable even with a penalty, and a row without weight does not count") {
  const std::vector<double> x{-2, -1, 1, 2, 3};
  const std::vector<double> ones{1, 1, 1, 1, 1};
  const std::vector<double> y{0, 0, 1, 1, 0};
  const std::vector<double> weights{1, 1, 1, 1, 0};
  const auto one_class = fit<double>({column_major(x, 5, 1), ones}, {.loss = Logistic{}, .l2 = 1});
  CHECK(one_class.status == Status::separable);
  CHECK_THAT(one_class.reason, ContainsSubstring("every label is the same"));
  CHECK(fit<double>({column_major(x, 5, 1), y}, {.loss = Logistic{}}).status == Status::converged);
  CHECK(fit<double>({column_major(x, 5, 1), y, weights}, {.loss = Logistic{}}).status ==
        Status::separable);
}

}  // namespace
}  // namespace descent::test
