// How well Online learns from wide sparse rows.

#include <array>

#include "support/sparse_stream.hpp"

namespace descent::test {
namespace {

/// J, at the cost of the entries.
double objective_of(const Model<double>& model, const Data<double>& data, const Options& options) {
  std::vector<double> margins(data.rows());
  model.margins(data.features, margins);
  Exact total = 0;
  for (size_t i = 0; i < data.rows(); ++i)
    total += loss_terms(options.loss, margins[i], data.targets[i]).value / data.rows();
  for (const double w : model.coefficients)
    total += options.l1 * std::abs(w) + options.l2 * w * w / 2;
  return static_cast<double>(total);
}

Model<double> learnt(const Data<double>& rows, const Options& options) {
  Online<double> online(rows.columns(), options);
  REQUIRE(online.update(rows) == Update::ok);
  return online.model();
}

/// The share of the way from `worst` to `best` that a model has left to go.
double gap_of(const Model<double>& model, const Model<double>& best, const Data<double>& data,
              const Options& options) {
  const Model<double> worst{std::vector<double>(data.columns()), 0, options.loss};
  const double least = objective_of(best, data, options);
  return (objective_of(model, data, options) - least) /
         (objective_of(worst, data, options) - least);
}

constexpr size_t taught_rows = 30'000;
constexpr size_t held_out_rows = 10'000;
constexpr StreamRecipe usual{.rows = taught_rows + held_out_rows, .columns = 5000};

Data<double> taught_part(const Dataset<double>& set) { return set.data().slice(0, taught_rows); }

/// Half the mean square, of which the noise makes 0.5.
double held_out_loss(const Model<double>& model, const Dataset<double>& set) {
  return objective_of(model, set.data().slice(taught_rows, held_out_rows), {});
}

TEST_CASE("one sparse pass predicts nearly as well as a tuned batch fit", "[slow]") {
  StreamRecipe recipe = usual;
  recipe.loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  recipe.ones = GENERATE(true, false);
  const auto set = sparse_stream(recipe);
  const Options options{.loss = recipe.loss};
  const auto best = fit(taught_part(set), {.loss = recipe.loss, .l2 = 4.0 / taught_rows}).model;
  CAPTURE(name(recipe.loss), recipe.ones);
  CHECK(gap_of(learnt(taught_part(set), options), best,
               set.data().slice(taught_rows, held_out_rows), options) < 0.1);
}

TEST_CASE("a sparse stream nears the penalised minimum, and its zeros", "[slow]") {
  StreamRecipe recipe = usual;
  recipe.loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  const auto [l1, l2] = GENERATE(std::pair{0.0, 1e-2}, std::pair{1e-3, 0.0}, std::pair{1e-3, 1e-2});
  const auto set = sparse_stream(recipe);
  const Options options{.loss = recipe.loss, .l1 = l1, .l2 = l2};
  const auto best = fit(set.data(), options).model;
  const auto model = learnt(set.data(), options);
  CAPTURE(name(recipe.loss), l1, l2);
  CHECK(gap_of(model, best, set.data(), options) < 0.05);
  CHECK(std::ranges::count(model.coefficients, 0) >=
        0.98 * std::ranges::count(best.coefficients, 0));
}

TEST_CASE("a sparse stream is blind to the units of its columns") {
  const Loss loss = GENERATE(as<Loss>{}, Squared{}, Logistic{});
  const auto rate = GENERATE(std::optional<double>{}, std::optional(0.01));
  const Options options{.loss = loss, .learning_rate = rate};
  auto set = sparse_stream({.rows = 3000, .loss = loss, .ones = false});
  const auto plain = learnt(set.data(), options);

  const auto unit = [](size_t column) { return std::pow(10.0, 3.0 * (column % 13) - 18); };
  for (size_t k = 0; k < set.sparse.values.size(); ++k)
    set.sparse.values[k] *= unit(set.sparse.indices[k]);
  auto model = learnt(set.data(), options);
  for (size_t j = 0; j < model.coefficients.size(); ++j) model.coefficients[j] *= unit(j);
  require_close(theta_of(model), theta_of(plain), 3000 * epsilon<double>);
}

TEST_CASE("a sparse stream is blind to the units of its targets and weights") {
  auto set = sparse_stream({.rows = 3000, .weighted = true});
  auto wanted = theta_of(learnt(set.data(), {}));
  for (double& target : set.targets) target *= 1e-9;
  for (double& weight : set.weights) weight *= 1e7;
  auto found = theta_of(learnt(set.data(), {}));
  for (double& value : found) value *= 1e9;
  require_close(found, wanted, 3000 * epsilon<double>);
}

TEST_CASE("a raw number among categories is learnt as if it were centred") {
  auto set = sparse_stream(usual);
  const double without = held_out_loss(learnt(taught_part(set), {}), set);
  Random random(1);
  set.features = Matrix<double>(usual.rows, 1);
  set.sparse.dense_places = {set.sparse.columns++};
  for (size_t i = 0; i < usual.rows; ++i) {
    const double age = random.normal();
    set.features(i, 0) = 2000 + 10 * age;
    set.targets[i] += 1e4 + 3 * age;
  }
  CHECK(held_out_loss(learnt(taught_part(set), {}), set) < 1.03 * without);
}

/// Each row's first entry is in one column, which matters.
Dataset<double> stream_with_a_sensor() {
  StreamRecipe recipe = usual;
  recipe.ones = false;
  auto set = sparse_stream(recipe);
  for (size_t i = 0; i < usual.rows; ++i) {
    set.sparse.indices[i * usual.entries] = 0;
    set.targets[i] += 2 * set.sparse.values[i * usual.entries];
  }
  return set;
}

TEST_CASE("one wild value does a sparse stream no lasting harm", "[slow]") {
  auto set = stream_with_a_sensor();
  const double clean = held_out_loss(learnt(taught_part(set), {}), set);

  const size_t row = GENERATE(0, 1, 2, 3, 14, 15, 16, 10'000);
  const double wild = GENERATE(1e30, -1e200, 1e-200);
  const bool in_target = GENERATE(false, true);
  (in_target ? set.targets[row] : set.sparse.values[row * usual.entries]) = wild;
  CAPTURE(row, wild, in_target);
  CHECK(held_out_loss(learnt(taught_part(set), {}), set) < 1.03 * clean);
}

TEST_CASE("a sparse stream outlives a stuck sensor") {
  auto set = stream_with_a_sensor();
  const double clean = held_out_loss(learnt(taught_part(set), {}), set);
  for (size_t row = 2000; row < 4000; ++row) set.sparse.values[row * usual.entries] = 1e6;
  CHECK(held_out_loss(learnt(taught_part(set), {}), set) < 1.1 * clean);
}

TEST_CASE("a sparse stream follows a change, unless it is to remember for ever") {
  auto set = sparse_stream({.rows = usual.rows, .columns = 300, .loss = Logistic{}});
  const Options usual_memory{.loss = Logistic{}};
  const Data<double> late = set.data().slice(taught_rows, held_out_rows);
  const auto best = fit(late, {.loss = Logistic{}, .l2 = 1e-4}).model;
  for (size_t i = 0; i < taught_rows / 2; ++i) set.targets[i] = 1 - set.targets[i];
  const auto gap_with = [&](std::optional<size_t> memory) {
    const Options options{.loss = Logistic{}, .memory = memory};
    return gap_of(learnt(taught_part(set), options), best, late, usual_memory);
  };
  CHECK(gap_with({}) < 0.5);
  CHECK(gap_with(2000) < 0.25);
  CHECK(gap_with(forever) > 0.75);
}

TEST_CASE("a sparse stream goes on from a batch fit, and stays near the minimum", "[slow]") {
  StreamRecipe recipe = usual;
  recipe.loss = GENERATE(as<Loss>{}, Squared{}, Huber{}, Logistic{}, Poisson{});
  recipe.ones = GENERATE(true, false);
  const auto set = sparse_stream(recipe);
  const Options options{.loss = recipe.loss, .l1 = GENERATE(0.0, 1e-4), .l2 = 1e-4};
  const auto start = fit(taught_part(set), options).model;
  for (const Data<double>& history : {taught_part(set), Data<double>{}}) {
    Online<double> online(start, history, options);
    require_close(theta_of(online.model()), theta_of(start), 64 * epsilon<double>);
    REQUIRE(online.update(set.data().slice(taught_rows, 300)) == Update::ok);
    CAPTURE(name(recipe.loss), recipe.ones, options.l1, history.rows());
    CHECK(gap_of(online.model(), start, taught_part(set), options) < 0.05);
  }
}

TEST_CASE("with a rate, a sparse stream's penalties are in the user's units", "[slow]") {
  StreamRecipe recipe = usual;
  recipe.columns = 300;
  auto set = sparse_stream(recipe);
  for (const size_t column : set.sparse.indices)
    set.sparse.values.push_back(column % 2 == 0 ? 0.1 : 10);
  const auto [optimizer, rate] =
      GENERATE(table<Optimizer, double>({{Sgd{}, 0.005}, {AdaGrad{}, 0.1}, {Adam{}, 0.002}}));
  const Options penalised{.l1 = 1e-3, .l2 = 1e-3};
  Options options = penalised;
  options.optimizer = optimizer;
  options.learning_rate = rate;
  options.batch_size = 1;
  CAPTURE(name(optimizer));
  CHECK(gap_of(learnt(set.data(), options), fit(set.data(), penalised).model, set.data(),
               penalised) < 0.05);
}

TEST_CASE("with a rate, new scales leave a sparse stream's starting model as it is") {
  const auto set = sparse_stream({.ones = false});
  Random random(1);
  const Model<double> start{normals<double>(random, 1000), 2};
  Online<double> online(start, {}, {.learning_rate = 0});
  REQUIRE(online.update(set.data()) == Update::ok);
  require_close(theta_of(online.model()), theta_of(start), 64 * epsilon<double>);
}

}  // namespace
}  // namespace descent::test
