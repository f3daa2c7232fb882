#include <Eigen/QR>

#include "solve/cases.hpp"
#include "solvers/exact/certificates.hpp"
#include "solvers/exact/dual_newton.hpp"
#include "solvers/exact/lbfgs.hpp"
#include "solvers/exact/newton.hpp"
#include "solvers/exact/working_sets.hpp"
#include "support/examples.hpp"

// Each of Auto's methods by itself, with no other to take over.

namespace descent::test {
namespace {

using detail::Progress;

struct Bench {
  Bench(const Design& design, Options chosen, std::uint64_t seed = 1)
      : random(seed),
        set(draw_dataset<double>(design, random)),
        options(std::move(chosen)),
        data({set.data(), nullptr}, *detail::make_family(options.loss), false, 1),
        problem(data, options, detail::Spread::size) {}

  [[nodiscard]] detail::Vector start() const { return problem.start({}); }

  static Progress finish(detail::Method& method) {
    Progress progress = Progress::going;
    for (int step = 0; step < 2000 && progress == Progress::going; ++step) progress = method.step();
    return progress;
  }

  std::vector<double> solve(detail::Method&& method) {
    REQUIRE(finish(method) == Progress::converged);
    Model<double> model;
    detail::to_model(problem.scaling(), method.theta(), model);
    return theta_of(model);
  }

  std::vector<double> by_newton() { return solve(detail::Newton<double>(problem, start(), goal)); }

  Random random;
  Dataset<double> set;
  Options options;
  detail::PreparedData<double> data;
  detail::Problem<double> problem;
  detail::Goal goal{0, detail::data_noise<double>};
};

Loss each_smooth_loss(size_t index) {
  return std::vector<Loss>{Squared{}, Huber{}, Logistic{}, Poisson{}}[index];
}

TEST_CASE("L-BFGS proves the minimum that Newton's method finds") {
  const Loss loss = each_smooth_loss(GENERATE(range(0, 4)));
  const auto [l1, l2] = GENERATE(table<double, double>({{0, 0}, {0, 0.1}, {0.02, 0}}));
  CAPTURE(name(loss), l1, l2);
  Bench bench({.rows = 600, .columns = 20, .loss = loss}, {.loss = loss, .l1 = l1, .l2 = l2});
  const auto wanted = bench.by_newton();
  require_close(bench.solve(detail::Lbfgs<double>(bench.problem, bench.start(), bench.goal, 1000)),
                wanted, 1e-8);
}

TEST_CASE("Conjugate steps on wide columns prove it too, at one pass each", "[slow]") {
  const Loss loss = each_smooth_loss(GENERATE(0, 2, 3));
  const auto [rows, l2] = GENERATE(table<size_t, double>({{2000, 0}, {2000, 0.1}, {100, 0.1}}));
  CAPTURE(name(loss), rows, l2);
  Bench bench({.rows = rows, .columns = 261, .loss = loss, .weighted = l2 == 0},
              {.loss = loss, .l2 = l2});
  REQUIRE(detail::takes_conjugate_steps(bench.problem));
  const auto wanted = bench.by_newton();
  detail::Lbfgs<double> method(bench.problem, bench.start(), bench.goal, 1000);
  const size_t before = bench.data.rows().passes();
  for (int step = 0; step < 5; ++step) REQUIRE(method.step() == Progress::going);
  CHECK(bench.data.rows().passes() - before <= 7);
  require_close(bench.solve(std::move(method)), wanted, 1e-7);
}

TEST_CASE("A far start does not leave its rounding in the margins that are carried along") {
  Bench bench({.rows = 2000, .columns = 261}, {.l2 = 0.1});
  detail::Vector far = bench.start();
  for (double& value : far) value = 1e9 * bench.random.normal();
  const auto wanted = bench.by_newton();
  require_close(bench.solve(detail::Lbfgs<double>(bench.problem, far, bench.goal, 1000)), wanted,
                1e-8);
}

TEST_CASE("L-BFGS gives way when a rival would be quicker") {
  Bench bench({.rows = 600, .columns = 40, .correlation = 0.999, .decades = 2}, {.l1 = 1e-5});
  detail::Lbfgs<double> method(bench.problem, bench.start(), bench.goal, 5);
  CHECK(Bench::finish(method) == Progress::stuck);
  CHECK(bench.data.rows().passes() < 25);
}

TEST_CASE("As a last resort, L-BFGS gets past a far cell and names an unbounded column") {
  const auto flawed = [] {
    Random random(3);
    auto set = draw_dataset<double>({.rows = 500, .loss = Logistic{}}, random);
    for (size_t i = 0; i < 500; ++i) set.features(i, 1) = i < 3 ? 1 : 0;
    std::fill_n(set.targets.begin(), 3, 1);
    set.features(9, 4) = 1e12;
    return set;
  }();
  const Options options{.loss = Logistic{}};
  detail::PreparedData<double> data({flawed.data(), nullptr}, *detail::make_family(options.loss),
                                    false, 1);
  detail::Problem<double> problem(data, options, detail::Spread::size);
  detail::Lbfgs<double> method(problem, problem.start({}), {}, HUGE_VAL);
  CHECK(Bench::finish(method) == Progress::converged);
  CHECK(method.diagnosis().unbounded == std::vector<size_t>{1});
  CHECK_THAT(method.value(), WithinRel(fit(flawed.data(), options).objective, 1e-10));
}

TEST_CASE("Newton's method in the rows' span finds the minimum that it finds in the columns") {
  const Loss loss = each_smooth_loss(GENERATE(range(0, 4)));
  const auto [l1, decades] = GENERATE(table<double, double>({{0, 0}, {0, 3}, {0.01, 0}}));
  CAPTURE(name(loss), l1, decades);
  Bench bench({.rows = 25, .columns = 60, .loss = loss, .correlation = 0.5, .decades = decades},
              {.loss = loss, .l1 = l1, .l2 = 0.1, .intercept = GENERATE(true, false)});
  const auto wanted = bench.by_newton();
  require_close(bench.solve(detail::DualNewton<double>(bench.problem, bench.goal)), wanted, 1e-8);
}

TEST_CASE("With no penalty, wide data gets the standardised coefficients of least norm") {
  constexpr Eigen::Index rows = 60;
  constexpr Eigen::Index columns = 80;
  Random random(4);
  auto set = draw_dataset<double>(
      {.rows = rows, .columns = columns, .correlation = 0.9, .decades = 2}, random);
  if (GENERATE(false, true)) {
    for (size_t j = 0; j < columns; ++j)
      set.features(5, j) = set.features(2, j);  // Targets differ.
  }
  Eigen::MatrixXd x(rows, columns);
  const ColumnStatistics statistics = column_statistics(set.data());
  for (Eigen::Index j = 0; j < columns; ++j) {
    for (Eigen::Index i = 0; i < rows; ++i)
      x(i, j) = (set.features(i, j) - statistics.means[j]) / statistics.deviations[j];
  }
  Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd> decomposition;
  const Eigen::VectorXd wanted = decomposition.setThreshold(1e-10).compute(x).solve(
      Eigen::VectorXd::Map(set.targets.data(), rows));

  for (const auto& result : {fit(set.data()), fit(in_chunks(set.data(), 7))}) {
    CHECK(result.status == Status::converged);
    for (Eigen::Index j = 0; j < columns; ++j) {
      CHECK_THAT(result.model.coefficients[j] * statistics.deviations[j],
                 WithinAbs(wanted[j], 1e-9));
    }
  }
}

TEST_CASE("Working sets find the minimum that all the columns give, with the same zeros") {
  const Loss loss = each_smooth_loss(GENERATE(range(0, 4)));
  CAPTURE(name(loss));
  Bench bench({.rows = 40, .columns = 400, .loss = loss, .correlation = 0.5},
              {.loss = loss, .l1 = 0.03});
  const auto wanted = bench.by_newton();
  const auto got = bench.solve(
      detail::WorkingSets<double>(bench.problem, bench.options, bench.start(), bench.goal, false));
  require_close(got, wanted, 1e-8);
  CHECK(std::ranges::count(got, 0.0) == std::ranges::count(wanted, 0.0));
}

TEST_CASE("The duality gap is never below the true one, and vanishes at the minimum") {
  const Loss loss = each_smooth_loss(GENERATE(range(0, 4)));
  const auto [l1, l2] = GENERATE(table<double, double>({{0.05, 0}, {0, 0.1}, {0.05, 0.1}}));
  CAPTURE(name(loss), l1, l2);
  Bench bench({.loss = loss}, {.loss = loss, .l1 = l1, .l2 = l2});
  detail::Newton<double> newton(bench.problem, bench.start(), bench.goal);
  REQUIRE(Bench::finish(newton) == Progress::converged);
  for (const double distance : {1.0, 1e-2, 1e-4, 0.0}) {
    detail::Vector theta = normals<double>(bench.random, bench.problem.size(), distance);
    detail::axpy(1, newton.theta(), theta);
    detail::Vector gradient(theta.size());
    const double value = bench.problem.loss(theta, gradient) + bench.problem.penalty().value(theta);
    bench.problem.penalty().add_smooth_gradient(theta, gradient);
    const double gap = detail::duality_gap(bench.problem, theta, gradient, value, 0);
    CHECK((distance == 0 ? gap < 1e-8 : gap >= value - newton.value()));
  }
}

TEST_CASE("A tolerance saves passes at every width, and is kept", "[slow]") {
  const auto [rows, columns, l1, l2] = GENERATE(table<size_t, size_t, double, double>(
      {{3000, 10, 0, 0}, {9000, 300, 0, 0}, {500, 9000, 0, 1}, {300, 3000, 0.02, 0}}));
  CAPTURE(rows, columns);
  Random random(5);
  const auto set =
      draw_dataset<double>({.rows = rows, .columns = columns, .loss = Logistic{}}, random);
  Options options{.loss = Logistic{}, .l1 = l1, .l2 = l2};
  // The hook is asked before each pass, those over a working set too.
  const auto fit_and_count = [&](std::optional<double> tolerance) {
    options.tolerance = tolerance;
    size_t passes = 0;
    auto result = fit(set.data(), options, {.cancelled = [&] { return ++passes == 0; }});
    return std::pair(std::move(result), passes);
  };
  const auto [exact, exact_passes] = fit_and_count(std::nullopt);
  const auto [rough, rough_passes] = fit_and_count(1e-2);
  CHECK(rough.status == Status::converged);
  CHECK(rough.objective <= exact.objective * (1 + 1e-2));
  CHECK(rough_passes < exact_passes);
  CHECK(fit_and_count(0).second == exact_passes);
}

TEST_CASE("A rule is judged in a few passes, not by a whole fit") {
  Random random(6);
  const auto set =
      draw_dataset<double>({.rows = 20'000, .columns = 120, .loss = Logistic{}}, random);
  const auto exact = fit(set.data(), {.loss = Logistic{}});
  Options options{.optimizer = Sgd{}, .loss = Logistic{}};
  const auto judged = fit(set.data(), options);
  REQUIRE(judged.status == Status::converged);
  CHECK(judged.objective <= exact.objective * (1 + 5e-4));
  options.max_epochs = judged.epochs;
  options.tolerance = 0;
  CHECK(judged.passes - fit(set.data(), options).passes <= 8);
}

}  // namespace
}  // namespace descent::test
