// Raw streams that Online must learn with nothing set. Each row is predicted before it is learnt.

#include <functional>
#include <numeric>

#include "solve/cases.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

using Row = std::vector<double>;

/// Rows from a known model, some of which may be spoilt on their way to the learner.
struct Scenario {
  Options options{};
  size_t columns = 10;
  size_t first_scored = 0;
  size_t rows = 0;
  std::function<double(size_t i, Row& x)> draw{};  ///< Returns the true margin.
  std::function<bool(size_t i, Row& x, double& y)> spoil{};
};

double draw_count(Random& random, double mean) {
  if (mean > 100) return std::round(mean + std::sqrt(mean) * random.normal());
  double count = 0;
  for (double time = -std::log(random.uniform()); time < mean; ++count)
    time -= std::log(random.uniform());
  return count;
}

/// Both forms of the default learner, in one precision.
template <class T>
class Streams {
 protected:
  /// The learner's loss over the true model's.
  double regret(Scenario scenario) {
    const Loss loss = scenario.options.loss;
    const bool logistic = std::holds_alternative<Logistic>(loss);
    const bool poisson = std::holds_alternative<Poisson>(loss);
    const auto loss_of = [&](double mean, double y) {
      if (logistic) return -std::log(y == 1 ? mean : 1 - mean);
      return poisson ? mean - y + (y > 0 ? y * std::log(y / mean) : 0) : (mean - y) * (mean - y);
    };
    if (first_order) scenario.options.optimizer = AdaGrad{};
    Online<T> online(scenario.columns, scenario.options);
    Row x(scenario.columns);
    std::vector<T> row(scenario.columns);
    double learnt = 0;
    double best = 0;
    for (size_t i = 0; i < scenario.rows; ++i) {
      const double z = scenario.draw(i, x);
      const double mean = logistic ? 1 / (1 + std::exp(-z)) : poisson ? std::exp(z) : z;
      double y = logistic ? chance(mean) : poisson ? draw_count(random, mean) : z + random.normal();
      const bool spoilt = scenario.spoil && scenario.spoil(i, x, y);
      std::ranges::copy(x, row.begin());
      if (i >= scenario.first_scored && !spoilt) {
        learnt += loss_of(online.predict(row), y);
        best += loss_of(mean, y);
      }
      if (online.update(row, static_cast<T>(y)) != Update::ok) return HUGE_VAL;
    }
    UNSCOPED_INFO((first_order ? "first order, " : "second order, ") << name(loss));
    return learnt / best;
  }

  double chance(double probability) { return random.uniform() < probability ? 1 : 0; }

  /// Fills x with normal values of this correlation, and returns its product with the slopes.
  double draw_normal(Row& x, const Row& slopes, double correlation = 0) {
    const double shared = std::sqrt(correlation) * random.normal();
    for (double& value : x) value = shared + std::sqrt(1 - correlation) * random.normal();
    return std::inner_product(x.begin(), x.end(), slopes.begin(), 0.0);
  }

  Random random{1};
  bool first_order = false;
};

#define STREAM_TEST(title) TEMPLATE_TEST_CASE_METHOD(Streams, title, "[slow]", float, double)

STREAM_TEST("Online learns rare events beside a timestamp") {
  this->first_order = GENERATE(false, true);
  const auto loss = GENERATE(as<Loss>{}, Logistic{}, Poisson{});
  const double rate = GENERATE(0.02, 0.002);
  const auto draw = [&](size_t i, Row& x) {
    x = {1.7e9 + 60.0 * static_cast<double>(i), this->random.normal()};
    return std::log(rate) + x[1] / 2;
  };
  CHECK(this->regret({{.loss = loss}, 2, 40'000, 80'000, draw}) < 1.03);
}

STREAM_TEST("Online learns a rare indicator of counts, small or large") {
  this->first_order = GENERATE(false, true);
  const double base = GENERATE(0, 10);
  const auto draw = [&](size_t, Row& x) {
    const double z = this->draw_normal(x, {0, 0.3, -0.3, 0.2});
    x[0] = this->chance(0.001);
    return base + z + 3 * x[0];
  };
  CHECK(this->regret({{.loss = Poisson{}}, 4, 50'000, 100'000, draw}) < 1.03);
}

STREAM_TEST("Online follows new coefficients on correlated columns") {
  const auto [diagonal, correlation] =
      GENERATE(table<bool, double>({{false, 0.95}, {false, 0.999}, {true, 0.95}}));
  this->first_order = diagonal;
  const double shared = correlation;
  const Row before = normals<double>(this->random, 10, 1 / std::sqrt(1 - shared));
  const Row after = normals<double>(this->random, 10, 1 / std::sqrt(1 - shared));
  const auto draw = [&](size_t i, Row& x) {
    return this->draw_normal(x, i < 20'000 ? before : after, shared);
  };
  CHECK(this->regret({{}, 10, 30'000, 40'000, draw}) < 1.05);
}

STREAM_TEST("Online learns from columns that wander") {
  this->first_order = GENERATE(false, true);
  const Row slopes = normals<double>(this->random, 8);
  Row level(8, 1e4);
  const auto draw = [&](size_t, Row& x) {
    for (double& value : level) value += this->random.normal();
    x = level;
    return std::inner_product(x.begin(), x.end(), slopes.begin(), 0.0);
  };
  CHECK(this->regret({{}, 8, 30'000, 60'000, draw}) < 1.05);
}

STREAM_TEST("Online learns from a trend that is measured with noise") {
  this->first_order = GENERATE(false, true);
  const auto draw = [&](size_t i, Row& x) {
    const double z = this->draw_normal(x, {0, 1, -1});
    x[0] += static_cast<double>(i);
    return z + 0.3 * static_cast<double>(i);
  };
  CHECK(this->regret({{.memory = 20'000}, 3, 50'000, 200'000, draw}) < 1.11);  // The noise adds 9%.
}

STREAM_TEST("Online is as good as its starting model from the first row") {
  this->first_order = GENERATE(false, true);
  const auto [loss, base] = GENERATE(
      table<Loss, double>({{Squared{}, 50}, {Huber{}, 50}, {Logistic{}, -3}, {Poisson{}, 8}}));
  const double intercept = base;
  const Row slopes = normals<double>(this->random, 10, 0.3);
  const auto draw = [&](size_t, Row& x) { return intercept + this->draw_normal(x, slopes); };
  const Options options{.loss = loss, .initial = Parameters{slopes, intercept}};
  CHECK(this->regret({options, 10, 0, 1000, draw}) < 1.05);
}

STREAM_TEST("Online keeps its starting model when a column's first move is tiny") {
  this->first_order = GENERATE(false, true);
  const Row slopes(10, 1);
  const auto draw = [&](size_t i, Row& x) {
    const double z = this->draw_normal(x, slopes);
    return i < 3 ? z - std::exchange(x[0], 1e-6 * static_cast<double>(i)) : z;
  };
  CHECK(this->regret({{.initial = Parameters{slopes, 0}}, 10, 0, 1000, draw}) < 1.05);
}

STREAM_TEST("Online learns from smooth columns that start flat") {
  this->first_order = GENERATE(false, true);
  const auto draw = [&](size_t i, Row& x) {
    const double t = static_cast<double>(i) / 40'000;
    x = {t, t * t, t * t * t, std::sin(25 * t), std::cos(25 * t), this->random.normal()};
    return std::inner_product(x.begin(), x.end(), Row{3, -1, 0, 1, 1, 1}.begin(), 0.0);
  };
  CHECK(this->regret({{}, 6, 1000, 50'000, draw}) < 1.05);
}

STREAM_TEST("Online predicts the mean of a target that is nearly always zero") {
  const auto optimizer = GENERATE(as<Optimizer>{}, Auto{}, AdaGrad{});
  Online<TestType> online(3, {.optimizer = optimizer});
  double predicted = 0;
  double total = 0;
  for (int i = 0; i < 200'000; ++i) {
    const std::vector<TestType> row = normals<TestType>(this->random, 3);
    const auto target = static_cast<TestType>(100 * this->chance(0.001));
    predicted += online.predict(row);
    total += target;
    (void)online.update(row, target);
  }
  CHECK_THAT(predicted, WithinRel(total, 0.05));
}

STREAM_TEST("Online goes on from a wide batch fit with no loss") {
  const auto set = example<TestType>(2500, 300);
  const Model<TestType> batch = fit(set.data().slice(0, 1500)).model;
  Online<TestType> online(batch, set.data().slice(0, 1500));
  REQUIRE(online.update(set.data().slice(1500, 200)) == Update::ok);
  const Data<TestType> unseen = set.data().slice(1700, 800);
  CHECK(evaluate(online.model(), unseen).loss < 1.02 * evaluate(batch, unseen).loss);
}

STREAM_TEST("Online shrugs off wild cells and targets") {
  this->first_order = GENERATE(false, true);
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  const bool in_target = GENERATE(false, true) && !std::holds_alternative<Logistic>(loss);
  const Row slopes = normals<double>(this->random, 10, 0.3);
  const auto draw = [&](size_t, Row& x) { return this->draw_normal(x, slopes); };
  const auto spoil = [&](size_t i, Row& x, double& y) {
    if (i >= 15'000 || this->chance(0.001) == 0) return false;
    (in_target ? y : x[3]) = in_target ? 1e6 : 1e9;
    return true;
  };
  CAPTURE(in_target);
  CHECK(this->regret({{.loss = loss}, 10, 20'000, 30'000, draw, spoil}) < 1.05);
}

STREAM_TEST("Online recovers from sensors that stuck for a while") {
  this->first_order = GENERATE(false, true);
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  const size_t stuck = GENERATE(1, 4);
  const auto draw = [&](size_t, Row& x) { return this->draw_normal(x, {1, -1, 0.5, 0.3}); };
  const auto spoil = [&](size_t i, Row& x, double&) {
    if (i / 200 != 25) return false;
    std::fill_n(x.begin(), stuck, 1e9);
    return true;
  };
  CAPTURE(stuck);
  CHECK(this->regret({{.loss = loss}, 4, 25'000, 35'000, draw, spoil}) < 1.05);
}

STREAM_TEST("Online learns Huber's loss whatever the size of the errors beside delta") {
  this->first_order = GENERATE(false, true);
  const Row slopes = normals<double>(this->random, 10, 100);
  const auto draw = [&](size_t, Row& x) { return 1e4 + this->draw_normal(x, slopes); };
  const Options options{.loss = Huber{GENERATE(1e-6, 1.0, 1e6)}};
  CHECK(this->regret({options, 10, 5000, 10'000, draw}) < 1.05);
}

STREAM_TEST("Online learns a wide stream") {
  const size_t columns = GENERATE(200, 400);
  const auto loss = GENERATE(as<Loss>{}, Squared{}, Logistic{});
  const Row slopes = normals<double>(this->random, columns, 0.1);
  const auto draw = [&](size_t, Row& x) { return this->draw_normal(x, slopes, 0.3); };
  CAPTURE(columns);
  CHECK(this->regret({{.loss = loss}, columns, 20'000, 25'000, draw}) < 1.05);
}

STREAM_TEST("Online is unharmed by collinear and constant columns") {
  this->first_order = GENERATE(false, true);
  const auto draw = [&](size_t, Row& x) {
    const double z = this->draw_normal(x, {1, -1, 0, 0, 0, 0});
    const double level = this->chance(0.3);
    x = {x[0], x[1], x[0] / 3 + x[1], level, 1 - level, 7};
    return z + level;
  };
  CHECK(this->regret({{}, 6, 100'000, 200'000, draw}) < 1.02);
}

}  // namespace
}  // namespace descent::test
