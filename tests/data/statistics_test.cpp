#include "support/examples.hpp"

namespace descent::test {
namespace {

/// The mean may be off by a rounding of its own size, and both by a few of the deviation's.
template <class T>
void require_statistics(const Data<T>& data) {
  for (const Layout layout : both_layouts) {
    const ColumnStatistics got = column_statistics(Arranged<T>(data, layout).data());
    REQUIRE(got.means.size() == data.columns());
    for (size_t j = 0; j < data.columns(); ++j) {
      CAPTURE(layout, j);
      const auto [mean, deviation] = moments_of(data, j);
      const Exact bound = 64 * epsilon<T> * deviation;
      require_near("the mean", got.means[j], mean, bound + epsilon<double> * std::abs(mean));
      require_near("the deviation", got.deviations[j], deviation, bound);
    }
  }
}

TEMPLATE_TEST_CASE("column statistics are the weighted mean and population deviation", "", float,
                   double) {
  for (const size_t rows : {7, 33, 513, 9001}) {
    for (const size_t columns : {1, 5, 31, 70}) {
      CAPTURE(rows, columns);
      const auto set = example<TestType>(rows, columns, Squared{}, columns % 5 == 0);
      require_statistics(set.data());
    }
  }
}

TEST_CASE("a column like 1e9 +- 1 loses nothing to its offset") {
  auto set = example(5000, 2);
  for (size_t i = 0; i < 5000; ++i) {
    set.features(i, 0) = i % 2 == 0 ? 1e9 + 1 : 1e9 - 1;
    set.features(i, 1) -= 1e9;
  }
  require_statistics(set.data());
  CHECK_THAT(column_statistics(set.data()).deviations[0], WithinAbs(1, 1e-14));
}

TEMPLATE_TEST_CASE("statistics do not depend on which rows are unusual", "", float, double) {
  auto set = example<TestType>(10'000, 1, Squared{}, true);
  for (size_t i = 0; i < 10'000; i += 1000) {
    set.features(i, 0) = 1e6;
    set.weights[i] = 1e-15F;
  }
  require_statistics(set.data());
}

TEMPLATE_TEST_CASE("a column is constant if its rows with weight are equal", "", float, double) {
  const auto tenth = static_cast<TestType>(0.1);
  auto set = example<TestType>(1000, 3, Squared{}, true);
  set.weights[999] = 1;
  for (size_t i = 0; i < 1000; ++i) {
    set.features(i, 0) = set.features(i, 2) = tenth;
    set.features(i, 1) = set.weights[i] > 0 ? tenth : TestType{1e30F};
  }
  set.features(999, 2) = std::nextafter(tenth, TestType{1});

  const ColumnStatistics got = column_statistics(set.data());
  for (const size_t j : {0, 1}) {
    CHECK(got.means[j] == tenth);
    CHECK(got.deviations[j] == 0);
  }
  CHECK(got.deviations[2] > 0);
}

TEMPLATE_TEST_CASE("scaling all weights changes no statistic", "", float, double) {
  for (const double factor : {1e-30, 1e30}) {
    auto set = example<TestType>(300, 3, Squared{}, true);
    for (TestType& weight : set.weights) weight *= static_cast<TestType>(factor);
    require_statistics(set.data());
  }
}

TEST_CASE("statistics of chunks are those of the whole") {
  // One step from zero is the covariance over the variance, so it shows both statistics.
  auto set = example(1000, 3, Squared{}, true);
  for (size_t i = 0; i < 1000; ++i) set.features(i, 0) += i < 10 ? 1e3 : 1e9;
  std::fill_n(set.weights.begin(), 8, 0);
  const Options options = epochs_of(1, Sgd{}, full_batch, 1);
  const auto whole = theta_of(fit(set.data(), options).model);
  for (const size_t rows_each : {1, 7, 333, 1000}) {
    CAPTURE(rows_each);
    const auto chunked = theta_of(fit(in_chunks(set.data(), rows_each), options).model);
    for (size_t j = 0; j < whole.size(); ++j) CHECK_THAT(chunked[j], WithinRel(whole[j], 1e-11));
  }
}

}  // namespace
}  // namespace descent::test
