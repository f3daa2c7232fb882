#include "data/dense_design.hpp"
#include "objective/family.hpp"
#include "support/examples.hpp"

namespace descent::test {
namespace {

TEMPLATE_TEST_CASE("a design's margins and products have the shape features × outputs", "", float,
                   double) {
  using T = TestType;
  constexpr size_t columns = 5;
  constexpr size_t outputs = 3;
  constexpr size_t stride = 48;
  constexpr detail::RowRange rows{9, 37};
  const auto set = example<T>(60, columns);
  const Arranged<T> arranged(set.data(), GENERATE(Layout::column_major, Layout::row_major));
  const detail::DenseDesign<T> design(arranged.data().features);

  Random random(1);
  const auto slopes = normals<T>(random, outputs * columns);
  const auto centres = normals<T>(random, detail::padded<T>(columns));
  std::vector<detail::LinearPredictor<T>> predictors;
  predictors.reserve(outputs);
  for (size_t k = 0; k < outputs; ++k) {
    predictors.push_back({&slopes[k * columns], centres.data(), static_cast<T>(k)});
  }
  std::vector<T> z(outputs * stride);
  std::vector<double> sums(outputs * (columns + 1));
  design.margins(rows, predictors, z.data(), stride);
  design.add_products(rows, predictors, z.data(), stride, sums.data());

  for (size_t k = 0; k < outputs; ++k) {
    std::vector<ExactSum<T>> products(columns);
    for (size_t i = 0; i < rows.count; ++i) {
      ExactSum<T> margin;
      margin.add(k);
      for (size_t j = 0; j < columns; ++j) {
        const Exact x = Exact{set.features(rows.first + i, j)} - centres[j];
        margin.add(x * slopes[k * columns + j]);
        products[j].add(x * z[k * stride + i]);
      }
      margin.require("a margin", z[k * stride + i]);
    }
    for (size_t j = 0; j < columns; ++j)
      products[j].require("a product", sums[k * (columns + 1) + j]);
  }
}

TEST_CASE("a design that fuses nothing sweeps to the same sums") {
  constexpr size_t rows = 2500;  // More than a tile.
  for (const Loss& loss : every_loss()) {
    CAPTURE(name(loss));
    const auto set = example(rows, 3, loss, true);
    const detail::DenseDesign<double> design(set.features.view());
    const std::array slopes{0.3, -0.2, 0.1};
    const detail::LinearPredictor<double> predictor{slopes.data(), nullptr, 0.4};
    const detail::Labels<double> labels = design.block(set.data()).labels();
    const auto spec = detail::to_spec<double>(loss);

    std::vector<double> fused(5 + detail::padded<double>(rows));
    std::vector<double> apart = fused;
    design.sweep({0, rows}, labels, {&predictor, 1}, spec, {&fused[4], fused.data(), &fused[5]});
    design.Design::sweep({0, rows}, labels, {&predictor, 1}, spec,
                         {&apart[4], apart.data(), &apart[5]});
    require_close(apart, fused, rows * epsilon<double>);
  }
}

}  // namespace
}  // namespace descent::test
