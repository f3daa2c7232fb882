#include "kernels/rig.hpp"

namespace descent::test {
namespace {

template <class T>
detail::LinearPredictor<T> draw_predictor(Rig<T>& rig, size_t columns, bool centred) {
  const std::span<T> slopes = rig.draw(columns, 1 / std::sqrt(columns + 1.0));
  const bool sparse = rig.random.below(3) == 0;
  for (T& slope : slopes) slope = sparse && rig.random.below(2) == 0 ? 0 : slope;
  return {slopes.data(),
          centred ? rig.padded(normals<T>(rig.random, columns + 1, 0.5)).data() : nullptr, T{0.25},
          sparse};
}

template <class T>
Exact centred_value(const MatrixView<T>& x, const detail::LinearPredictor<T>& predictor, size_t i,
                    size_t j) {
  return Exact{x(i, j)} - (predictor.centres == nullptr ? 0 : predictor.centres[j]);
}

template <class T>
ExactSum<T> exact_margin(const MatrixView<T>& x, const detail::LinearPredictor<T>& predictor,
                         size_t i) {
  ExactSum<T> z;
  z.add(predictor.bias);
  for (size_t j = 0; j < x.columns; ++j)
    z.add(predictor.slopes[j] * centred_value(x, predictor, i, j));
  return z;
}

template <class T>
detail::Tiling draw_tiling(Rig<T>& rig, const Shape& shape) {
  return {shape.tile, rig.random.below(2) == 0, 256 * rig.random.below(3), 8 * rig.random.below(2),
          rig.random.below(2) == 0};
}

template <class T>
void check_products(Rig<T>& rig) {
  for (const Shape& shape : shapes(144)) {  // A strip of eight vectors, and one more.
    for (const Layout layout : both_layouts) {
      CAPTURE(shape.rows, shape.columns, layout);
      const detail::Tiling tiling = draw_tiling(rig, shape);
      const Data<T> data = rig.draw_rows(shape.rows, shape.columns, layout);
      const auto predictor = draw_predictor(rig, shape.columns, rig.random.below(2) == 0);
      const auto residuals = rig.blank(shape.rows);
      const auto sums = rig.place(std::vector<double>(shape.columns, 1));
      rig.kernels.margins(detail::to_block(data), predictor, tiling, residuals.data());
      rig.kernels.transposed_product(detail::to_block(data), predictor.centres, tiling,
                                     sums.data());

      for (size_t i = 0; i < shape.rows; ++i) {
        ExactSum<T> residual = exact_margin(data.features, predictor, i);
        residual.add(-data.targets[i]);
        residual.require("a residual", residuals[i]);
      }
      for (size_t j = 0; j < shape.columns; ++j) {
        ExactSum<T> sum;
        sum.add(1);
        for (size_t i = 0; i < shape.rows; ++i)
          sum.add(centred_value(data.features, predictor, i, j) * data.targets[i]);
        sum.require("a product", sums[j]);
      }
      rig.finish();
    }
  }
}
KERNEL_TEST("residuals and transposed_product", check_products)

template <class T>
void check_relay(Rig<T>& rig) {
  std::vector<Shape> all = shapes(16);
  all.push_back({detail::max_tile_rows + 11, 9, 0});
  for (const Shape& shape : all) {
    const size_t cut =
        rig.random.below(2) == 0 ? shape.columns / 2 : rig.random.below(shape.columns + 1);
    CAPTURE(shape.rows, shape.columns, cut);
    const MatrixView<T> x = rig.draw_rows(shape.rows, shape.columns, Layout::column_major).features;
    const auto predictor = draw_predictor(rig, shape.columns, rig.random.below(2) == 0);
    const auto r = rig.padded(normals<T>(rig.random, shape.rows));
    const auto z = rig.padded(std::vector<T>(shape.rows, predictor.bias));
    const auto sums = rig.place(std::vector<double>(shape.columns - cut, 1));
    rig.kernels.relay_columns({shape.rows, x.stride, x.data, cut, predictor.centres,
                               predictor.slopes, z.data(), x.data + cut * x.stride,
                               shape.columns - cut, r.data(), sums.data()});

    for (size_t i = 0; i < shape.rows; ++i)
      exact_margin(column_major(x.data, x.rows, cut, x.stride), predictor, i)
          .require("a margin", z[i]);
    for (size_t j = cut; j < shape.columns; ++j) {
      ExactSum<T> sum;
      sum.add(1);
      for (size_t i = 0; i < shape.rows; ++i) sum.add(centred_value(x, predictor, i, j) * r[i]);
      sum.require("a product", sums[j - cut]);
    }
    rig.finish();
  }
}
KERNEL_TEST("relay_columns", check_relay)

template <class T>
void check_sweep_once(Rig<T>& rig, const Shape& shape, Layout layout, const Loss& loss,
                      bool centred, bool weighted) {
  const Data<T> data = rig.draw_rows(shape.rows, shape.columns, layout, loss, weighted);
  const auto predictor = draw_predictor(rig, shape.columns, centred);
  const bool poisson = std::holds_alternative<Poisson>(loss);
  auto spec = detail::to_spec<T>(loss);
  if (centred && !poisson && !std::holds_alternative<Logistic>(loss)) spec.target_centre = 0.5;
  if (weighted) spec.weight_scale = 0.75;

  const detail::Tiling tiling = draw_tiling(rig, shape);
  const auto means = rig.blank(shape.rows);
  const auto gradient = rig.place(std::vector<double>(shape.columns + 1, 1));
  const auto curvatures = rig.blank(rig.whole_vectors(shape.rows));
  const auto gradient_alone = rig.place(std::vector<double>(shape.columns + 1, 1));
  double value = 1;
  double value_alone = 1;
  rig.kernels.margins(detail::to_block(data.features), predictor, tiling, means.data());
  rig.kernels.means(spec, means.data(), shape.rows);
  rig.kernels.sweep(detail::to_block(data), predictor, spec, tiling,
                    {&value, gradient.data(), curvatures.data()});
  rig.kernels.sweep(detail::to_block(data), predictor, spec, tiling,
                    {&value_alone, nullptr, nullptr});
  rig.kernels.sweep(detail::to_block(data), predictor, spec, tiling,
                    {nullptr, gradient_alone.data(), nullptr});

  std::vector<ExactSum<T>> sums(shape.columns + 2);  // The gradient, then the loss.
  for (ExactSum<T>& sum : sums) sum.add(1);
  for (size_t i = 0; i < shape.rows; ++i) {
    const ExactSum<T> z = exact_margin(data.features, predictor, i);
    const Exact y = Exact{data.targets[i]} - spec.target_centre;
    const Exact s = weighted ? Exact{data.weights[i]} * spec.weight_scale : 1;
    const LossTerms terms = loss_terms(loss, z.value(), y);
    // An error in z or y reaches each term through its derivative, which `steepness` bounds.
    const Exact shift = z.error() + 4 * epsilon<T> * (1 + std::abs(y) + std::abs(z.value()));
    const Exact steepness = poisson ? terms.mean + y : 1;

    require_near("a mean", means[i], terms.mean, steepness * shift);
    sums.back().add(s * (terms.value - terms.perfect),
                    s * (std::abs(terms.slope) + steepness) * shift);
    for (size_t j = 0; j <= shape.columns; ++j) {
      const Exact x = j < shape.columns ? centred_value(data.features, predictor, i, j) : 1;
      sums[j].add(s * terms.slope * x, s * steepness * shift * std::abs(x));
    }
    // Huber's curvature jumps at delta, and outliers keep a trace of it.
    const bool huber = std::holds_alternative<Huber>(loss);
    if (huber && std::abs(std::abs(z.value() - y) - spec.constant) <= shift) continue;
    require_near("a curvature", curvatures[i], s * terms.curvature,
                 s * (huber && terms.curvature == 0 ? 1e-3L : steepness * shift));
  }
  for (size_t j = 0; j <= shape.columns; ++j) {
    sums[j].require("the gradient", gradient[j]);
    sums[j].require("the gradient alone", gradient_alone[j]);
  }
  sums.back().require("the loss", value);
  sums.back().require("the loss alone", value_alone);
  rig.finish();
}

template <class T>
void check_sweep(Rig<T>& rig) {
  for (const Shape& shape : shapes(32)) {
    for (const Layout layout : both_layouts) {
      for (const Loss& loss : every_loss()) {
        // Every shape sees each choice of centres and weights, which take turns among the losses.
        const size_t turn = shape.rows + shape.columns + loss.index();
        const bool centred = turn % 2 != 0;
        const bool weighted = turn % 4 >= 2;
        CAPTURE(shape.rows, shape.columns, layout, loss.index(), centred, weighted);
        check_sweep_once(rig, shape, layout, loss, centred, weighted);
      }
    }
  }
}
KERNEL_TEST("sweep and predict for every loss", check_sweep)

template <class T>
void check_weightless_rows(Rig<T>& rig) {
  const T huge = std::numeric_limits<T>::max() / 4;
  const auto x = rig.place(std::vector<T>{1, huge, 2});
  const auto y = rig.place(std::vector<T>{1, 1, 0});
  const auto weights = rig.place(std::vector<T>{1, 0, 1});
  const T slope = 8;
  for (const Loss& loss : every_loss()) {
    CAPTURE(loss.index());
    double value = 0;
    std::array<double, 2> gradient{};
    rig.kernels.sweep({x.data(), 3, 1, 3, false, y.data(), weights.data()}, {&slope, nullptr, -12},
                      detail::to_spec<T>(loss), {16, false}, {&value, gradient.data(), nullptr});
    const LossTerms a = loss_terms(loss, -4, 1);
    const LossTerms b = loss_terms(loss, 4, 0);
    require_close(
        std::array{value, gradient[0], gradient[1]},
        std::array{a.value - a.perfect + b.value, a.slope + 2 * b.slope, a.slope + b.slope},
        16 * epsilon<T>);
  }
}
KERNEL_TEST("a row without weight counts for nothing even if it overflows", check_weightless_rows)

}  // namespace
}  // namespace descent::test
