#include "solve/cases.hpp"
#include "solve/reference.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

template <class T>
void add_row(SlidingWindow<T>& window, const Dataset<T>& set, size_t i) {
  std::vector<T> row(set.features.columns());
  for (size_t j = 0; j < row.size(); ++j) row[j] = set.features(i, j);
  REQUIRE(window.add(row, set.targets[i], set.weights.empty() ? 1 : set.weights[i]) == Update::ok);
}

/// The window must hold the batch fit of its rows, which end before `end`.
template <class T>
void require_batch_fit(SlidingWindow<T>& window, const Dataset<T>& set, size_t end,
                       bool intercept = true) {
  const Data<T> rows = set.data().slice(end - window.rows(), window.rows());
  CAPTURE(end, window.rows());
  require_close(theta_of(window.model()), theta_of(fit(rows, {.intercept = intercept}).model),
                sizeof(T) == 4 ? 2e-4 : 1e-8);
}

TEMPLATE_TEST_CASE("A sliding window is the batch fit of its rows, as it grows and shrinks", "",
                   float, double) {
  const size_t columns = GENERATE(0, 1, 7, 8, 9, 20);
  const bool intercept = GENERATE(true, false);
  Random random(columns);
  const auto set = draw_dataset<TestType>({.rows = 600,
                                           .columns = columns,
                                           .correlation = 0.5,
                                           .offset = 3,
                                           .weighted = columns % 2 == 1},
                                          random);
  SlidingWindow<TestType> window(columns, 100, intercept);
  for (size_t i = 0; i < 600; ++i) {
    add_row(window, set, i);
    while (i % 250 == 249 && window.rows() > 60) REQUIRE(window.drop());
    CHECK(std::isfinite(window.model().intercept));
    if (window.rows() >= 60) require_batch_fit(window, set, i + 1, intercept);
  }
  CHECK(window.rows() == 100);
}

TEST_CASE("A window fits powers of time that it can barely tell apart") {
  constexpr size_t rows = 8000;
  constexpr size_t capacity = 60;
  Random random(1);
  Dataset<double> set{Matrix<double>(rows, 5), normals<double>(random, rows)};
  SlidingWindow<double> window(5, capacity);
  SlidingWindow<double> fresh(5, capacity);
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < 5; ++j) set.features(i, j) = std::pow(i, j + 1);
    add_row(window, set, i);
    const Model<double> model = window.model();
    if (i < capacity || i % 7 != 0) continue;
    for (size_t age = capacity; age-- != 0;) add_row(fresh, set, i - age);
    const Data<double> held = set.data().slice(i + 1 - capacity, capacity);
    REQUIRE(evaluate(model, held).loss < 1.001 * evaluate(fresh.model(), held).loss);
  }
}

TEST_CASE("A wild value leaves no trace in a window once it has gone") {
  const double wild = GENERATE(1e3, 1e6, 1e12, 1e30);
  const bool in_target = GENERATE(false, true);
  auto set = example(400, 3);
  const size_t place = GENERATE(99, 100, 130);
  (in_target ? set.targets[place] : set.features(place, 1)) = wild;
  SlidingWindow<double> window(3, 50);
  CAPTURE(wild, in_target, place);
  for (size_t i = 0; i < 400; ++i) {
    add_row(window, set, i);
    CHECK(std::isfinite(window.model().intercept));
    if (i >= place + 50) require_batch_fit(window, set, i + 1);
  }
}

TEMPLATE_TEST_CASE("A window gives 0 to columns while others explain them", "", float, double) {
  auto set = example<TestType>(500, 5);
  for (size_t i = 0; i < 500; ++i) {
    set.features(i, 1) = i % 130 == 77 ? 1 : 0;
    set.features(i, 3) = i < 300 ? set.features(i, 0) + set.features(i, 2) : set.features(i, 3);
    set.features(i, 4) = 0.1F;
  }
  SlidingWindow<TestType> window(5, 40);
  for (size_t i = 0; i < 500; ++i) {
    add_row(window, set, i);
    CHECK(window.model().coefficients[4] == 0);
    if (i >= 20) require_batch_fit(window, set, i + 1);
  }
}

TEMPLATE_TEST_CASE("A window does not drift in ten million steps", "[slow][native]", float,
                   double) {
  constexpr size_t steps = 10'000'000;
  constexpr size_t capacity = 250;
  Random random(1);
  SlidingWindow<TestType> window(3, capacity);
  Dataset<TestType> last{Matrix<TestType>(capacity, 3), std::vector<TestType>(capacity)};
  double level = 0;
  double checksum = 0;
  for (size_t i = 0; i < steps + 123; ++i) {
    level += random.uniform() - 0.5;
    const std::array row{static_cast<TestType>(i), static_cast<TestType>(level),
                         static_cast<TestType>(random.uniform())};
    const auto target = static_cast<TestType>(level / 2 + row[2] + random.uniform());
    window.add(row, target);
    checksum += window.predict(row);
    for (size_t j = 0; j < 3; ++j) last.features(i % capacity, j) = row[j];
    last.targets[i % capacity] = target;
  }
  CHECK(std::isfinite(checksum));
  CHECK(assess(last.data(), {}, window.model()).gap() < 1e-12);
}

TEST_CASE("A window refuses bad rows, and is empty until it has one") {
  check_refused("capacity", [] { (void)SlidingWindow<double>(2, 0); });
  SlidingWindow<double> window(2, 3);
  const std::array row{1.0, 2.0};
  CHECK_FALSE(window.drop());
  CHECK(window.add(std::span(row).first(1), 1) == Update::wrong_size);
  CHECK(window.add(row, not_a_number<double>) == Update::not_finite);
  CHECK(window.add(std::array{1.0, infinity<double>}, 1) == Update::not_finite);
  CHECK(window.add(row, 1, -1) == Update::bad_weight);
  CHECK(window.predict(row) == 0);
  CHECK(std::isnan(window.predict(std::span(row).first(1))));

  REQUIRE(window.add(row, 5) == Update::ok);
  CHECK(window.predict(row) == 5);
  CHECK(window.drop());
  CHECK(window.rows() == 0);
  CHECK(window.predict(row) == 0);
}

}  // namespace
}  // namespace descent::test
