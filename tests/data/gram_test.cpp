#include <stdexcept>

#include "data/dense_design.hpp"
#include "data/gram_accumulator.hpp"
#include "data/row_gram.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

using Extents = std::pair<size_t, size_t>;

TEMPLATE_TEST_CASE("the rows' Gram matrix is right, with the same bits on any threads", "", float,
                   double) {
  using T = TestType;
  const auto [rows, columns] = GENERATE(Extents{1, 1}, Extents{5, 3}, Extents{37, 5001},
                                        Extents{500, 4200}, Extents{531, 700});
  CAPTURE(rows, columns);
  constexpr size_t skipped = 3;
  const auto set = example<T>(skipped + rows, columns);
  const Arranged<T> arranged(set.data(), GENERATE(Layout::column_major, Layout::row_major));
  const detail::DenseDesign<T> design(arranged.data().features);
  const auto block = design.block(arranged.data()).slice(skipped, rows);

  Random random(1);
  const auto centres = normals<T>(random, columns);
  std::vector<double> scales(columns);
  for (size_t j = 0; j < columns; ++j) scales[j] = 0.25 * static_cast<double>((j + 1) % 7);
  detail::Square alone;
  detail::Square shared(rows);
  std::ranges::fill(shared.values(), 7.0);
  detail::row_gram(block, centres.data(), scales, 1, {}, alone);
  detail::row_gram(block, centres.data(), scales, 3, {}, shared);

  const auto value = [&](size_t i, size_t j) {
    return scales[j] * (Exact{set.features(skipped + i, j)} - centres[j]);
  };
  for (size_t i = 0; i < rows; ++i) {
    REQUIRE(std::equal(alone[i], alone[i] + i + 1, shared[i]));
    for (const size_t k : {i, random.below(i + 1)}) {
      ExactSum<T> sum;
      for (size_t j = 0; j < columns; ++j) sum.add(value(i, j) * value(k, j));
      sum.require("a product", alone[i][k]);
    }
  }
}

TEST_CASE("the rows' Gram matrix stops when its poll throws") {
  const auto set = example(GENERATE(10, 600), 20);
  const detail::DenseDesign<double> design(set.features.view());
  detail::Square out;
  const auto stop = [] { throw std::runtime_error("stop"); };
  CHECK_THROWS_AS(detail::row_gram<double>(design.block(set.data()), nullptr,
                                           std::vector<double>(20, 1), 2, stop, out),
                  std::runtime_error);
}

TEMPLATE_TEST_CASE("weighted products and moments are right, with the same bits on any threads", "",
                   float, double) {
  using T = TestType;
  using Accumulator = detail::GramAccumulator<T>;
  const auto [rows, columns] = GENERATE(Extents{9, 127}, Extents{1100, 128}, Extents{600, 414},
                                        Extents{4200, 401}, Extents{9001, 11});
  const auto extent = GENERATE(Accumulator::Extent::products, Accumulator::Extent::moments);
  CAPTURE(rows, columns);
  auto set = example<T>(rows, columns, Squared{}, true);
  Random random(1);
  const auto centres = normals<T>(random, detail::padded<T>(columns));
  std::fill_n(set.features.column(7), rows, centres[7]);
  const Arranged<T> arranged(set.data(), GENERATE(Layout::column_major, Layout::row_major));
  const detail::DenseDesign<T> design(arranged.data().features);

  Accumulator alone(extent, rows, columns, 1);
  Accumulator shared(extent, rows, columns, 5);
  const detail::Frame<T> frame{centres.data(), {.index = 0, .target_centre = 2}};
  for (Accumulator* gram : {&alone, &shared}) gram->add(design.block(arranged.data()), frame);
  REQUIRE(std::ranges::equal(alone.sums(), shared.sums()));

  const auto value = [&](size_t i, size_t j) -> Exact {
    if (j == alone.ones()) return 1;
    return j == alone.target() ? Exact{set.targets[i]} - 2 : Exact{set.features(i, j)} - centres[j];
  };
  for (size_t j = 0; j < columns + 2; ++j) {
    REQUIRE(shared.varied(j) == (j != 7));
    const size_t other = extent == Accumulator::Extent::products ? random.below(columns) : j;
    for (const size_t k : {j, other, alone.ones(), alone.target()}) {
      ExactSum<T> sum;
      for (size_t i = 0; i < rows; ++i) sum.add(set.weights[i] * value(i, j) * value(i, k));
      sum.require("a product", alone.product(std::max(j, k), std::min(j, k)));
    }
  }
}

}  // namespace
}  // namespace descent::test
