#include "support/sparse.hpp"
#include "train/thread_cluster.hpp"

namespace descent::test {
namespace {

/// One category, whose first level has no column. Its rows are dealt to the levels in turn.
Dataset<double> levels(size_t count, size_t rows_each, const Loss& loss) {
  Dataset<double> set{.sparse = {.columns = count - 1, .offsets = {0}}};
  Random random(count);
  for (size_t i = 0; i < count * rows_each; ++i) {
    if (i % count != 0) set.sparse.indices.push_back(static_cast<std::uint32_t>(i % count - 1));
    set.sparse.offsets.push_back(set.sparse.indices.size());
    // Every level has both a zero and a one.
    set.targets.push_back(i / count < 2 ? (i < count ? 0 : 1) : draw_target(random, loss, 0));
  }
  return set;
}

std::vector<double> level_means(const Dataset<double>& set) {
  const size_t count = set.sparse.columns + 1;
  std::vector<double> means(count);
  for (size_t i = 0; i < set.targets.size(); ++i)
    means[i % count] += set.targets[i] * count / set.targets.size();
  return means;
}

TEMPLATE_TEST_CASE("Auto gives the dense answer for every loss and penalty", "[slow]", float,
                   double) {
  using T = TestType;
  const auto [rows, columns] = GENERATE(table<size_t, size_t>({{600, 12}, {60, 150}, {2000, 330}}));
  size_t turn = rows;
  for (const Loss& loss : every_loss()) {
    for (const auto& [l1, l2] : {std::pair{0.0, 0.0}, {0, 0.01}, {0.003, 0}, {0.003, 0.01}}) {
      if (rows < columns && l1 + l2 == 0 && !std::holds_alternative<Squared>(loss)) continue;
      const Options options{.loss = loss, .l1 = l1, .l2 = l2, .intercept = ++turn % 5 != 0};
      const auto set =
          thin_example<T>(rows, columns, columns > 300 ? 0.03 : 0.2, loss, turn % 3 == 0);
      const Sparsened<T> sparse(set.data(), storage_number(turn * 7));
      const auto wanted = fit(set.data(), options);
      const auto got =
          turn % 4 == 1 ? fit(in_chunks(sparse.data(), 170), options) : fit(sparse.data(), options);
      CAPTURE(rows, name(loss), l1, l2, turn, got.method, wanted.method);
      REQUIRE(got.status == Status::converged);
      require_close(theta_of(got.model), theta_of(wanted.model), sizeof(T) == 4 ? 2e-3 : 1e-6);
      CHECK(got.redundant == wanted.redundant);
    }
  }
}

TEST_CASE("a stored column far from zero keeps its digits, and a constant one is named") {
  const Loss loss = GENERATE(as<Loss>{}, Squared{}, Logistic{});
  auto set = thin_example(900, 9, 0.2, loss);
  for (size_t i = 0; i < 900; ++i) {
    set.features(i, 3) = 1.7e12 + set.targets[i] + static_cast<double>(i % 7);
    set.features(i, 6) = 0.1;
  }
  const Sparsened sparse(set.data());
  const auto got = fit(sparse.data(), {.loss = loss});
  CHECK(got.redundant == std::vector<size_t>{6});
  require_close(got.model.coefficients, fit(set.data(), {.loss = loss}).model.coefficients, 1e-8);
}

TEMPLATE_TEST_CASE("a far cell does not hide its column from Newton-CG", "", float, double) {
  auto set = thin_example<TestType>(341, 683, 0.015, Logistic{});
  set.features(3, 7) = static_cast<TestType>(GENERATE(1e12, -1e12));
  const Options options{.loss = Logistic{}, .l2 = 1e-4};
  const Sparsened<TestType> sparse(set.data());
  CHECK_THAT(fit(sparse.data(), options).objective,
             WithinRel(fit(set.data(), options).objective, sizeof(TestType) == 4 ? 1e-6 : 1e-10));
}

TEST_CASE("of a category with every level, the last is redundant, and not the intercept") {
  auto set = thin_example(400, 7, 0.4);
  for (size_t i = 0; i < 400; ++i) {
    for (size_t j = 3; j < 7; ++j) set.features(i, j) = i % 4 == j - 3 ? 1 : 0;
  }
  const Sparsened sparse(set.data(), {.mixed = GENERATE(false, true)});
  const auto got = fit(sparse.data());
  CHECK(got.redundant == std::vector<size_t>{6});
  require_close(theta_of(got.model), theta_of(fit(set.data()).model), 1e-10);
}

TEST_CASE("with too many levels for a Hessian, each still gets its own mean") {
  const Loss loss = GENERATE(as<Loss>{}, Squared{}, Logistic{}, Poisson{});
  const auto set = levels(6000, 6, loss);
  const auto result = fit(set.data(), {.loss = loss});
  CHECK(result.method == "newton-cg");
  REQUIRE(result.status == Status::converged);
  require_close(result.model.predict(set.data().features.slice(0, 6000)), level_means(set), 1e-7);
  CHECK(result.unbounded.empty());
}

TEST_CASE("levels with only zeros are named, however many there are", "[slow]") {
  const Loss loss = GENERATE(as<Loss>{}, Logistic{}, Poisson{});
  const bool reference_too = GENERATE(false, true);
  auto set = levels(6000, 6, loss);
  std::vector<size_t> named;
  for (size_t level = 0; level < 6000; ++level) {
    const bool pure = level % 10 == 0 && (level != 0 || reference_too);
    for (size_t i = level; pure && i < set.targets.size(); i += 6000) set.targets[i] = 0;
    if (level != 0 && pure != reference_too) named.push_back(level - 1);
  }
  const auto result = fit(set.data(), {.loss = loss});
  REQUIRE(result.status == Status::converged);
  require_close(result.model.predict(set.data().features.slice(0, 6000)), level_means(set), 1e-7);
  CHECK(std::ranges::includes(result.unbounded, named));
  if (!reference_too) CHECK(result.unbounded == named);
}

TEST_CASE("beside every level and an intercept, only the level that runs away is named") {
  auto set = levels(4500, 5, Logistic{});
  set.sparse = {.columns = 4500, .offsets = {0}};
  for (size_t i = 0; i < set.targets.size(); ++i) {
    set.sparse.indices.push_back(static_cast<std::uint32_t>(i % 4500));
    set.sparse.offsets.push_back(i + 1);
    if (i % 4500 == 7) set.targets[i] = 0;
  }
  CHECK(fit(set.data(), {.loss = Logistic{}}).unbounded == std::vector<size_t>{7});
}

TEST_CASE("an offset that the levels absorb does not change the minimum", "[slow]") {
  const std::uint32_t count = GENERATE(300, 4300);  // With a Hessian, and with too many for one.
  const auto fit_with = [&](double offset, std::optional<double> tolerance) {
    Dataset<double> set{.sparse = {.columns = count + 1, .offsets = {0}}};
    Random random(1);
    for (std::uint32_t i = 0; i < count * 6; ++i) {
      const double number = i % count < count / 2 ? random.normal() : 0;
      set.sparse.indices.insert(set.sparse.indices.end(), {i % count, count});
      set.sparse.values.insert(set.sparse.values.end(), {1, number == 0 ? 0 : offset + number});
      set.sparse.offsets.push_back(set.sparse.indices.size());
      set.targets.push_back(draw_target(random, Logistic{}, number));
    }
    return fit(set.data(), {.loss = Logistic{}, .tolerance = tolerance});
  };
  const auto wanted = fit_with(0, {});
  for (const double offset : {2e3, 1e6}) {
    CAPTURE(offset);
    const auto got = fit_with(offset, {});
    CHECK(got.status == Status::converged);
    CHECK(got.unbounded == wanted.unbounded);
    CHECK_THAT(got.objective, WithinRel(wanted.objective, 1e-9));
    CHECK_THAT(fit_with(offset, 1e-4).objective, WithinRel(wanted.objective, 1e-4));
  }
}

TEST_CASE("with L1, a category that has every level leaves the intercept free", "[slow]") {
  const Loss loss = GENERATE(as<Loss>{}, Huber{}, Poisson{});
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const auto truth = normals<double>(random, 140, 0.7);
    Dataset<double> set{Matrix<double>(300, 140)};
    for (size_t i = 0; i < 300; ++i) {
      set.features(i, random.below(110)) = 1;
      for (size_t j = 110; j < 140; ++j)
        set.features(i, j) = random.below(5) == 0 ? random.normal() : 0;
      double z = 0;
      for (size_t j = 0; j < 140; ++j) z += truth[j] * set.features(i, j);
      set.targets.push_back(draw_target(random, loss, 3 * z));
    }
    const Sparsened sparse(set.data());
    for (const Data<double>& data : {set.data(), sparse.data()}) {
      const auto result = fit(data, {.loss = loss, .l1 = 1e-5});
      std::vector<double> margins(300);
      result.model.margins(data.features, margins);
      Exact slope = 0;
      for (size_t i = 0; i < 300; ++i)
        slope += loss_terms(loss, margins[i], set.targets[i]).slope / 300;
      CAPTURE(name(loss), seed, data.features.is_sparse());
      CHECK(result.status == Status::converged);
      require_near("the intercept's slope", slope, 0, 1e-7);
    }
  }
}

TEST_CASE("with too many rows for their Gram matrix, a wide fit still has the least norm",
          "[slow]") {
  auto set = make_regression<double>({.rows = 4500, .features = 20'000, .density = 0.002});
  // Twins are alike to the fit, but for their units, so the least norm shares equally.
  SparseMatrix<double> twins{.columns = 20'001, .offsets = {0}};
  const size_t original = set.sparse.indices[0];
  for (size_t i = 0; i < 4500; ++i) {
    for (size_t at = set.sparse.offsets[i]; at < set.sparse.offsets[i + 1]; ++at) {
      twins.indices.push_back(set.sparse.indices[at]);
      twins.values.push_back(set.sparse.values[at]);
      if (set.sparse.indices[at] != original) continue;
      twins.indices.push_back(20'000);
      twins.values.push_back(10 * set.sparse.values[at]);
    }
    twins.offsets.push_back(twins.indices.size());
  }
  const auto result = fit(Data<double>{twins.view(), set.targets});
  REQUIRE(result.status == Status::converged);
  require_close(result.model.predict(twins.view()), set.targets, 1e-8);
  CHECK_THAT(result.model.coefficients[original],
             WithinRel(10 * result.model.coefficients.back(), 1e-8));
}

TEST_CASE("a tolerance saves passes, and is kept", "[slow]") {
  auto set = make_regression<double>({.rows = 20'000, .features = 5000, .density = 0.004});
  for (double& target : set.targets) target = target > 0 ? 1 : 0;
  Options options{.loss = Logistic{}, .l2 = 1e-4};
  const auto exact = fit(set.data(), options);
  options.tolerance = 1e-4;
  const auto rough = fit(set.data(), options);
  CHECK(rough.status == Status::converged);
  CHECK(rough.passes < exact.passes * 2 / 3);
  CHECK(rough.objective <= exact.objective * (1 + 1e-4));
}

TEST_CASE("sparse fits have the same bits on any threads", "[slow]") {
  const size_t columns = GENERATE(50, 9000);
  auto set =
      make_regression<double>({.rows = 60'000, .features = columns, .density = 12.0 / columns});
  for (double& target : set.targets) target = target > 0 ? 1 : 0;
  const auto on = [&](size_t threads) {
    return theta_of(fit(set.data(), {.loss = Logistic{}, .l2 = 1e-3, .threads = threads}).model);
  };
  CHECK(on(1) == on(3));
}

TEST_CASE("ranks with sparse rows, or with none, reach the answer of one process") {
  const auto [rows, columns] = GENERATE(table<size_t, size_t>({{500, 20}, {40, 90}, {900, 2100}}));
  const Optimizer optimizer = GENERATE(as<Optimizer>{}, Auto{}, Sgd{}, Saga{});
  if (columns > 20 && !std::holds_alternative<Auto>(optimizer)) return;
  const auto set = thin_example(rows, columns, columns > 100 ? 0.01 : 0.3, Logistic{}, true);
  const Sparsened sparse(set.data(), {.mixed = true});
  const Options options{.optimizer = optimizer, .loss = Logistic{}, .l2 = 0.01};
  const double least = fit(set.data(), {.loss = Logistic{}, .l2 = 0.01}).objective;
  std::vector<Result<double>> results(3);
  ThreadRank::run(3, [&](Cluster& cluster) {
    const size_t cut = rows / 3;
    const std::array<Data<double>, 3> shards{sparse.data().slice(0, cut),
                                             Data<double>{{.columns = columns}},
                                             sparse.data().slice(cut, rows - cut)};
    results[cluster.rank()] = fit(shards[cluster.rank()], options, {.cluster = &cluster});
  });
  CHECK(results[0].status == Status::converged);
  CHECK_THAT(results[0].objective, WithinRel(least, optimizer.index() == 0 ? 1e-10 : 5e-4));
  CHECK(theta_of(results[1].model) == theta_of(results[2].model));
}

}  // namespace
}  // namespace descent::test
