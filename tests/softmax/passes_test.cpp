#include <descent/objective.hpp>

#include "kernels/rig.hpp"
#include "objective/problem.hpp"
#include "softmax/classes.hpp"

namespace descent::test {
namespace {

/// A problem's loss and gradient, in its centred and scaled coordinates.
template <class T>
void require_exact_pass(const Data<T>& stored, const Data<T>& dense, size_t classes) {
  const Options options{.loss = Softmax{classes}};
  detail::PreparedData<T> data({stored, nullptr}, *detail::make_family(options.loss), false, 0);
  detail::Problem<T> problem(data, options, detail::Spread::size);
  const size_t columns = dense.columns();
  Random random(classes);
  const auto theta = normals<double>(random, problem.size(), 1 / std::sqrt(columns + 1.0));
  Model<double> model{.intercepts = std::vector<double>(classes)};
  for (size_t k = 0; k < classes; ++k) {
    model.intercepts[k] = theta[problem.shape().intercept(k)];
    for (size_t j = 0; j < columns; ++j) {
      const auto [centre, factor] = problem.scaling().axis(j);
      model.coefficients.push_back(theta[problem.shape().index(j, k)] * factor);
      model.intercepts[k] -= model.coefficients.back() * centre;
    }
  }
  RowTerms wanted = mean_terms(model, dense);
  for (size_t k = 0; k < classes; ++k) {
    for (size_t j = 0; j < columns; ++j) {
      const auto [centre, factor] = problem.scaling().axis(j);
      Exact& slope = wanted.slopes[problem.shape().index(j, k)];
      slope = (slope - centre * wanted.slopes[problem.shape().intercept(k)]) * factor;
    }
  }
  std::vector<double> gradient(problem.size());
  const double loss = problem.loss(theta, gradient);
  require_near("the loss", loss, wanted.loss, 64 * epsilon<T> * wanted.loss);
  require_close(gradient, wanted.slopes, 64 * epsilon<T>);
  REQUIRE(problem.loss(theta) == loss);
}

TEMPLATE_TEST_CASE("a pass over dense rows gives softmax loss and its gradient", "", float,
                   double) {
  struct Shape {
    size_t rows, columns, classes;
  };
  const auto [rows, columns, classes] =
      GENERATE(Shape{7, 1, 2}, Shape{33, 3, 3}, Shape{301, 25, 7}, Shape{35, 261, 4},
               Shape{19, 801, 5}, Shape{150, 2, 131});
  CAPTURE(rows, columns, classes);
  const auto set = class_example<TestType>(rows, columns, classes, GENERATE(false, true));
  for (const Layout layout : both_layouts)
    require_exact_pass(Arranged(set.data(), layout).data(), set.data(), classes);
}

TEMPLATE_TEST_CASE("a pass over sparse rows gives the same", "", float, double) {
  const size_t classes = GENERATE(2, 5, 11, 27);
  auto set = class_example<TestType>(150, 9, classes, classes == 5, 0.3);
  for (size_t i = 1; classes == 11 && i < 150; ++i) set.features(i, 3) += 20;  // It gets a centre.
  const Sparsened sparse(set.data(), storage_number(GENERATE(0, 3, 12)));
  require_exact_pass(sparse.data(), set.data(), classes);
}

TEST_CASE("a pass takes the most classes that there may be") {
  const auto set = class_example(3, 1, 3);
  const Options options{.loss = Softmax{detail::most_classes}};
  detail::PreparedData<double> data({set.data(), nullptr}, *detail::make_family(options.loss),
                                    false, 0);
  detail::Problem<double> problem(data, options, detail::Spread::size);
  std::vector<double> gradient(problem.size());
  const double loss = problem.loss(problem.start({}), gradient);
  require_near("the loss", loss, std::log(65536.0L), 1e-14);
  require_near("a slope", gradient.back(), 1 / 65536.0L, 1e-19);
}

TEMPLATE_TEST_CASE("softmax's gradient matches finite differences", "", float, double) {
  using T = TestType;
  const auto set = class_example<T>(40, 3, 4, true);
  Objective<T> objective(set.data(), {.loss = Softmax{}, .l2 = 0.1});
  Random random(5);
  auto theta = normals<T>(random, objective.size());
  std::vector<T> gradient(theta.size());
  (void)objective.evaluate(theta, gradient);
  const T step = std::cbrt(std::numeric_limits<T>::epsilon());
  for (size_t j = 0; j < theta.size(); ++j) {
    const T middle = theta[j];
    theta[j] = middle + step;
    const double above = objective.evaluate(theta, {});
    theta[j] = middle - step;
    const double below = objective.evaluate(theta, {});
    theta[j] = middle;
    require_near("a slope", gradient[j], (above - below) / (2 * step), 16 * step * step);
  }
}

TEMPLATE_TEST_CASE("softmax keeps the digits of small losses, and is safe at any margin", "", float,
                   double) {
  using T = TestType;
  constexpr size_t classes = 3;
  constexpr size_t stride = 64;
  const Exact lost = 4 * std::exp(-Exact{detail::saturation<T>});
  for (const detail::KernelTable* table : detail::supported_tables()) {
    Rig<T> rig(*table, Placement::before_guard);
    for (size_t rows = 1; rows <= 2 * rig.kernels.lanes + 1; ++rows) {
      for (const double scale : {1.0, 15.0, 1e3, 1e30}) {
        CAPTURE(table->name, rows, scale);
        std::vector<T> labels(rows);
        std::vector<T> weights(rows);
        const auto z = rig.draw(classes * stride, scale);
        std::vector<RowTerms> wanted;
        Exact loss = 0;
        for (size_t i = 0; i < rows; ++i) {
          const std::vector<Exact> own{z[i], z[stride + i], z[2 * stride + i]};
          const auto best = static_cast<size_t>(std::ranges::max_element(own) - own.begin());
          const size_t label = rows % 2 == 0 ? best : i % classes;
          labels[i] = static_cast<T>(label);
          weights[i] = static_cast<T>((i + 1) % 4);
          loss += weights[i] * wanted.emplace_back(softmax_terms(own, label)).loss;
          if (weights[i] == 0) z[i] = infinity<T>;
        }
        // Rounding a difference of margins costs its exponential that many units.
        const Exact units = epsilon<T> * (16 + std::min<Exact>(4 * scale, detail::saturation<T>));
        const double got = rig.kernels.softmax_slopes(
            {z.data(), rows, classes, stride},
            {rig.place(labels).data(), rig.place(weights).data(), 1}, detail::saturation<T>);
        require_near("the loss", got, loss, units * loss + rows * lost);
        for (size_t at = 0; at < rows * classes; ++at) {
          const Exact slope = weights[at % rows] * wanted[at % rows].slopes[at / rows];
          require_near("a slope", z[at / rows * stride + at % rows], slope,
                       units * std::abs(slope) + lost);
        }
        rig.finish();
      }
    }
  }
}

template <class T>
void require_thin_products(Rig<T>& rig, Layout layout, size_t rows, size_t columns,
                           size_t classes) {
  const size_t stride = detail::round_up(rows, 2 * rig.kernels.lanes);
  const MatrixView<T> x = rig.draw_rows(rows, columns, layout).features;
  const T* centres = classes % 2 == 0 ? nullptr : rig.draw(columns).data();
  const auto slopes = rig.draw(classes * columns);
  std::vector<detail::LinearPredictor<T>> predictors(classes);
  for (size_t k = 0; k < classes; ++k)
    predictors[k] = {&slopes[k * columns], nullptr, static_cast<T>(k)};
  const auto z = rig.blank(classes * stride);
  const detail::ClassTile<T> tile{z.data(), rows, classes, stride};
  rig.kernels.class_margins(detail::to_block(x), centres, predictors.data(), tile);
  for (size_t k = 0; k < classes; ++k)
    std::ranges::fill(z.subspan(k * stride + rows, stride - rows), 0);
  const auto sums = rig.place(std::vector<double>(classes * (columns + 1)));
  rig.kernels.class_products(detail::to_block(x), centres, tile, true, sums.data());

  for (size_t k = 0; k < classes; ++k) {
    std::vector<ExactSum<T>> products(columns + 1);
    for (size_t i = 0; i < rows; ++i) {
      ExactSum<T> margin;
      margin.add(k);
      for (size_t j = 0; j < columns; ++j) {
        const Exact value = Exact{x(i, j)} - (centres == nullptr ? 0 : centres[j]);
        margin.add(value * slopes[k * columns + j]);
        products[j].add(value * z[k * stride + i]);
      }
      products.back().add(z[k * stride + i]);
      margin.require("a margin", z[k * stride + i]);
    }
    for (size_t j = 0; j <= columns; ++j)
      products[j].require("a product", sums[k * (columns + 1) + j]);
  }
  rig.finish();
}

TEMPLATE_TEST_CASE("thin products are exact at lengths around the vector width", "", float,
                   double) {
  for (const detail::KernelTable* table : detail::supported_tables()) {
    Rig<TestType> rig(*table, GENERATE(Placement::misaligned, Placement::before_guard));
    const size_t pair = 2 * rig.kernels.lanes;
    for (size_t extra = 0; extra <= pair + 1; ++extra) {
      CAPTURE(table->name, extra);
      require_thin_products(rig, Layout::row_major, 1 + extra % 5, pair + extra, 2 + extra % 8);
      require_thin_products(rig, Layout::column_major, pair, 1 + extra, 2 + extra % 8);
    }
  }
}

}  // namespace
}  // namespace descent::test
