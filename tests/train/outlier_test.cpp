#include "objective/problem.hpp"
#include "support/examples.hpp"
#include "train/thread_cluster.hpp"

namespace descent::test {
namespace {

struct Outliers {
  size_t rows = 200;
  size_t count = 1;
  double size = 999'999;
  bool both_signs = false;
  bool weighted = false;
};

/// y = 1 + 2 x₀ − 3 x₁ + noise. Only the outliers depend on their size.
template <Real T>
Dataset<T> with_outliers(const Outliers& outliers, std::uint64_t seed) {
  Random random(seed);
  Dataset<T> set{Matrix<T>(outliers.rows, 2), std::vector<T>(outliers.rows)};
  for (size_t i = 0; i < outliers.rows; ++i) {
    for (size_t j = 0; j < 2; ++j) set.features(i, j) = static_cast<T>(random.normal());
    set.targets[i] =
        static_cast<T>(1 + 2 * set.features(i, 0) - 3 * set.features(i, 1) + random.normal() / 2);
    if (outliers.weighted) set.weights.push_back(static_cast<T>(0.5 + random.uniform()));
  }
  for (size_t k = 0; k < outliers.count; ++k) {
    const double sign = outliers.both_signs && k % 2 == 1 ? -1 : 1;
    set.targets[random.below(outliers.rows)] = static_cast<T>(sign * outliers.size);
  }
  return set;
}

/// Past the corner an outlier's size does not move the minimiser, so a mild one gives it exactly.
std::vector<double> minimiser(Outliers outliers, std::uint64_t seed, const Loss& loss) {
  outliers.size = std::copysign(1e3, outliers.size);
  const auto set = with_outliers<double>(outliers, seed);
  return theta_of(fit(set.data(), {.loss = loss}).model);
}

template <Real T>
void check_within_2_percent(const Result<T>& result, const std::vector<double>& wanted) {
  CAPTURE(result.method, result.epochs);
  CHECK(result.status == Status::converged);
  const auto found = theta_of(result.model);
  CHECK(std::hypot(found[0] - wanted[0], found[1] - wanted[1], found[2] - wanted[2]) <=
        0.02 * std::hypot(wanted[0], wanted[1], wanted[2]));
}

TEMPLATE_TEST_CASE("with Huber loss no outlier sways a rule", "", float, double) {
  const std::uint64_t seed = GENERATE(range(0, 60));
  Random random(seed, 1);
  const size_t rows = seed == 0 ? 100'000 : std::array{13, 40, 200, 3000}[random.below(4)];
  const double sign = random.below(2) == 0 ? 1 : -1;
  const Outliers outliers{.rows = rows,
                          .count = random.below(2) == 0 ? 1 : 1 + rows / 20,
                          .size = sign * std::array{1e4, 1e6, 1e9, 1e14}[random.below(4)],
                          .both_signs = random.below(2) == 0,
                          .weighted = random.below(3) == 0};
  const Loss loss = Huber{std::array{0.1, 1.0, 5.0}[random.below(3)]};
  const auto set = with_outliers<TestType>(outliers, seed);
  const auto wanted = minimiser(outliers, seed, loss);
  for (const Rule& rule : every_rule()) {
    const Options options{.optimizer = optimizer_of(rule),
                          .loss = loss,
                          .batch_size = std::array<size_t, 3>{1, 32, full_batch}[random.below(3)],
                          .standardize = random.below(5) != 0,
                          .average = random.below(4) == 0};
    CAPTURE(seed, rows, outliers.count, outliers.size, *options.batch_size, options.average);
    check_within_2_percent(fit(set.data(), options), wanted);
  }
}

TEST_CASE("nor does one in chunks or on ranks, even as a rank's only row") {
  const Outliers outliers{.rows = 600, .count = 3, .size = 1e9};
  auto set = with_outliers<double>(outliers, 1);
  set.targets[0] = 1e3;
  const auto wanted = theta_of(fit(set.data(), {.loss = Huber{}}).model);
  set.targets[0] = 1e9;
  for (const Rule& rule : every_rule()) {
    const Options options{.optimizer = optimizer_of(rule), .loss = Huber{}, .threads = 1};
    check_within_2_percent(fit(in_chunks(set.data(), 70), options), wanted);

    std::array<Result<double>, 2> results;
    const auto failures = ThreadRank::run(2, [&](Cluster& cluster) {
      const auto shard = cluster.rank() == 0 ? set.data().slice(0, 1) : set.data().slice(1, 599);
      results[cluster.rank()] = fit(shard, options, {.cluster = &cluster});
    });
    REQUIRE(failures == std::vector<std::string>(2));
    CHECK(theta_of(results[0].model) == theta_of(results[1].model));
    check_within_2_percent(results[0], wanted);
  }
}

TEST_CASE("far targets that a column explains are not taken for outliers") {
  auto set = with_outliers<double>({.rows = 1000, .count = 0}, 2);
  for (size_t i = 0; i < 1000; ++i) {
    set.targets[i] += 3 * set.features(i, 1);
    set.features(i, 1) = i % 10 == 3 ? 1 : 0;
    set.targets[i] += 1e6 * set.features(i, 1);
  }
  for (const Rule& rule : every_rule()) {
    for (const size_t batch : {size_t{32}, full_batch}) {
      CAPTURE(rule.index(), batch);
      const Options options{.optimizer = optimizer_of(rule), .loss = Huber{}, .batch_size = batch};
      CHECK(fit(set.data(), options).status == Status::converged);
    }
  }
}

TEST_CASE("the base of a tolerance ignores an outlier's size, and is the value for other losses") {
  const auto base_with = [](double size, const Loss& loss) {
    const auto set = with_outliers<double>({.size = size}, 3);
    detail::PreparedData<double> data({set.data(), nullptr}, *detail::make_family(loss), false, 1);
    detail::Problem<double> problem(data, {.loss = loss}, detail::Spread::size);
    const detail::Vector theta{2, -3, 1 - problem.scaling().target_centre};
    const double value = problem.loss(theta);
    const size_t passes = data.rows().passes();
    const double base = problem.tolerance_base(theta, value);
    CHECK(data.rows().passes() == passes + (problem.resists_outliers() ? 1 : 0));
    if (!problem.resists_outliers()) CHECK(base == value);
    return base;
  };
  CHECK(base_with(1e4, Huber{}) < 1);
  CHECK(base_with(1e4, Huber{}) == base_with(1e14, Huber{}));
  base_with(1e4, Squared{});
}

}  // namespace
}  // namespace descent::test
