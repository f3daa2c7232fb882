#include "data/sampling.hpp"

#include <map>
#include <numeric>

#include "support/examples.hpp"

namespace descent::test {
namespace {

using Order = std::vector<size_t>;

Order shuffled(size_t rows, Random random) {
  Order order(rows, rows);
  detail::shuffle(order, random);
  return order;
}

Order resampled(size_t rows, Random random) {
  Order order(rows, rows);
  detail::resample(order, random);
  return order;
}

/// Pearson's statistic for equally likely cells must be within five deviations of its mean.
void check_uniform(const std::vector<double>& counts) {
  const auto cells = static_cast<double>(counts.size());
  const double expected = std::accumulate(counts.begin(), counts.end(), 0.0) / cells;
  double statistic = 0;
  for (const double count : counts) statistic += (count - expected) * (count - expected) / expected;
  CHECK_THAT(statistic, WithinAbs(cells - 1, 5 * std::sqrt(2 * cells)));
}

TEST_CASE("a shuffle holds each row once") {
  for (size_t rows = 0; rows <= 260; ++rows) {
    Order order = shuffled(rows, Random(rows));
    std::ranges::sort(order);
    Order all(rows);
    std::ranges::iota(all, 0UZ);
    REQUIRE(order == all);
  }
}

TEST_CASE("every short permutation is equally likely, over epochs and over seeds") {
  for (const bool over_seeds : {false, true}) {
    std::map<Order, double> seen;
    for (size_t i = 0; i < 24'000; ++i) ++seen[shuffled(5, over_seeds ? Random(i) : Random(0, i))];
    REQUIRE(seen.size() == 120);
    std::vector<double> counts;
    counts.reserve(seen.size());
    for (const auto& entry : seen) counts.push_back(entry.second);
    check_uniform(counts);
  }
}

TEST_CASE("long shuffles, which draw several places at once, are uniform too") {
  for (const size_t rows : {64, 131}) {
    CAPTURE(rows);
    std::vector<double> places(rows * rows);  // Of each row at each place.
    std::vector<double> pairs(rows * rows);   // Of the places of two rows that share a draw.
    std::vector<double> odd(2);
    for (size_t epoch = 0; epoch < 30'000; ++epoch) {
      Order order = shuffled(rows, Random(1, epoch));
      for (size_t i = 0; i < rows; ++i) ++places[i * rows + order[i]];
      const auto place_of = [&](size_t row) {
        return static_cast<size_t>(std::ranges::find(order, row) - order.begin());
      };
      ++pairs[place_of(rows / 64 * 64 - 2) * rows + place_of(rows / 64 * 64 - 1)];
      size_t swaps = 0;
      for (size_t i = 0; i < rows; ++i) {
        for (; order[i] != i; ++swaps) std::swap(order[i], order[order[i]]);
      }
      ++odd[swaps % 2];
    }
    for (size_t i = rows; i-- > 0;) pairs.erase(pairs.begin() + i * (rows + 1));
    check_uniform(places);
    check_uniform(pairs);
    check_uniform(odd);
  }
}

TEST_CASE("a very long shuffle is a permutation that mixes all its parts") {
  constexpr size_t rows = 1'100'032;
  constexpr size_t parts = 64;
  const Order order = shuffled(rows, Random(5));
  std::vector<bool> seen(rows);
  std::vector<double> moves(parts * parts);
  for (size_t i = 0; i < rows; ++i) {
    seen.at(order[i]) = true;
    ++moves[i / (rows / parts) * parts + order[i] / (rows / parts)];
  }
  CHECK(std::count(seen.begin(), seen.end(), true) == rows);
  check_uniform(moves);
}

TEST_CASE("resampling draws each row independently") {
  std::vector<double> counts(256);
  for (size_t epoch = 0; epoch < 25'600; ++epoch) {
    const Order order = resampled(4, Random(2, epoch));
    ++counts.at(((order[0] * 4 + order[1]) * 4 + order[2]) * 4 + order[3]);
  }
  check_uniform(counts);
}

TEST_CASE("a seed gives the same order on every platform") {
  CHECK(shuffled(10, Random(7)) == Order{9, 1, 6, 2, 4, 7, 5, 3, 8, 0});
  Order longer = shuffled(200, Random(7, 1));
  longer.resize(10);
  CHECK(longer == Order{198, 108, 119, 191, 174, 140, 166, 24, 162, 113});
  CHECK(resampled(10, Random(7, 3)) == Order{0, 9, 8, 8, 2, 4, 7, 7, 3, 4});
}

TEST_CASE("a bounded draw is unbiased even for a huge bound") {
  // Without rejection, multiples of three would come up half the time.
  Random random(3);
  std::vector<double> counts(3);
  for (int i = 0; i < 3000; ++i) ++counts[random.below(std::uint64_t{3} << 62) % 3];
  check_uniform(counts);
}

TEST_CASE("normal draws have the normal distribution") {
  Random random(4);
  std::vector<double> counts(100);
  for (int i = 0; i < 50'000; ++i) {
    ++counts.at(static_cast<size_t>(50 * std::erfc(random.normal() / std::sqrt(2.0))));
  }
  check_uniform(counts);
}

}  // namespace
}  // namespace descent::test
