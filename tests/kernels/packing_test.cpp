#include "kernels/rig.hpp"

namespace descent::test {
namespace {

template <class T>
detail::Packing<T> draw_packing(Rig<T>& rig, size_t columns, bool weighted) {
  auto centres = normals<T>(rig.random, columns);
  auto factors = normals<T>(rig.random, columns);
  centres.push_back(-1);
  factors.push_back(static_cast<T>(rig.random.below(2)));  // With an intercept or without.
  return {rig.padded(centres).data(), rig.padded(factors).data(), T{0.5}, weighted ? T{0.75} : 1,
          rig.packed_stride(columns + 1, weighted)};
}

template <class T>
Exact packed_value(const MatrixView<T>& x, const detail::Packing<T>& packing, size_t i, size_t j) {
  return (Exact{j < x.columns ? x(i, j) : 0} - packing.centres[j]) * packing.factors[j];
}

template <class T>
void check_pack_once(Rig<T>& rig, const Shape& shape, Layout layout, bool weighted) {
  const Data<T> data = rig.draw_rows(shape.rows, shape.columns, layout, Squared{}, weighted);
  const auto packing = draw_packing(rig, shape.columns, weighted);
  const bool ordered = layout == Layout::row_major && rig.random.below(2) == 0;
  std::vector<size_t> order(shape.rows);
  for (size_t i = 0; i < shape.rows; ++i) order[i] = ordered ? rig.random.below(shape.rows) : i;
  const auto out = rig.blank(shape.rows * packing.stride);
  const T largest = rig.kernels.pack(
      detail::to_block(data),
      {ordered ? rig.place(order).data() : nullptr, shape.rows, ordered ? shape.rows : 0}, packing,
      out.data());

  Exact most = 0;
  for (size_t i = 0; i < shape.rows; ++i) {
    const Exact weight = weighted ? data.weights[order[i]] * 0.75L : 1;
    const auto require_entry = [&](size_t j, Exact value) {
      require_near("a packed value", out[i * packing.stride + j], weight > 0 ? value : 0,
                   2 * epsilon<T> * std::abs(value));
    };
    Exact norm = 0;
    for (size_t j = 0; j <= shape.columns; ++j) {
      const Exact value = packed_value(data.features, packing, order[i], j);
      require_entry(j, value);
      norm += weight * value * value;
    }
    require_entry(shape.columns + 1, data.targets[order[i]] - 0.5L);
    if (weighted) require_entry(shape.columns + 2, weight);
    most = std::max(most, norm);
  }
  if (ordered) most = 0;  // Only the first, sequential pass needs the norm.
  require_near("the largest norm", largest, most, (shape.columns + 8) * epsilon<T> * most);
  rig.finish();
}

template <class T>
void check_pack(Rig<T>& rig) {
  for (const Shape& shape : shapes(32)) {
    for (const Layout layout : both_layouts) {
      for (const bool weighted : {false, true}) {
        CAPTURE(shape.rows, shape.columns, layout, weighted);
        check_pack_once(rig, shape, layout, weighted);
      }
    }
  }
}
KERNEL_TEST("pack", check_pack)

template <class T>
void check_packed_dot(Rig<T>& rig) {
  for (size_t columns = 0; columns <= 130; ++columns) {
    CAPTURE(columns);
    const MatrixView<T> row = rig.draw_rows(1, columns, Layout::row_major).features;
    const auto packing = draw_packing(rig, columns, false);
    const auto theta = rig.padded(normals<T>(rig.random, columns + 1));
    ExactSum<T> z;
    for (size_t j = 0; j <= columns; ++j) z.add(theta[j] * packed_value(row, packing, 0, j));
    z.require("the margin", rig.kernels.packed_dot(row.data, columns, packing, theta.data()));
    rig.finish();
  }
}
KERNEL_TEST("packed_dot", check_packed_dot)

template <class T>
ExactSum<T> exact_dot(const T* a, const T* b, size_t count, Exact sign = 1) {
  ExactSum<T> sum;
  sum.add(1);  // What the kernel's output held before.
  for (size_t i = 0; i < count; ++i) sum.add(sign * a[i] * b[i]);
  return sum;
}

template <class T>
void check_panel_once(Rig<T>& rig, const Shape& shape, Layout layout, bool weighted) {
  const MatrixView<T> x = rig.draw_rows(shape.rows, shape.columns, layout).features;
  const auto centres = rig.draw(shape.columns);
  const auto roots =
      rig.padded(weighted ? normals<T>(rig.random, shape.rows) : std::vector<T>(shape.rows, 1));
  const size_t height = rig.whole_vectors(shape.rows);
  const detail::Panel<T> panel{rig.blank(shape.columns * height).data(), height, height};
  rig.kernels.load_panel(detail::to_block(x), centres.data(), weighted ? roots.data() : nullptr,
                         panel);

  const auto sums = rig.place(std::vector<double>(shape.columns, 1));
  const auto squares = rig.place(std::vector<double>(shape.columns, 1));
  rig.kernels.column_moments(panel, shape.columns, roots.data(), sums.data(), squares.data(),
                             {x.data, 2, 256, 4096});
  for (size_t j = 0; j < shape.columns; ++j) {
    const T* column = panel.values + j * height;
    for (size_t i = 0; i < height; ++i) {
      const Exact value = i < shape.rows ? (Exact{x(i, j)} - centres[j]) * roots[i] : 0;
      require_near("a value", column[i], value, 2 * epsilon<T> * std::abs(value));
    }
    exact_dot(column, roots.data(), height).require("a sum", sums[j]);
    exact_dot(column, column, height).require("a square", squares[j]);
  }
  rig.finish();
}

template <class T>
void check_panels(Rig<T>& rig) {
  for (const Shape& shape : shapes(16)) {
    for (const Layout layout : both_layouts) {
      for (const bool weighted : {false, true}) {
        CAPTURE(shape.rows, shape.columns, layout, weighted);
        check_panel_once(rig, shape, layout, weighted);
      }
    }
  }
}
KERNEL_TEST("load_panel and column_moments", check_panels)

template <class T>
void check_cross_products(Rig<T>& rig) {
  for (const size_t size : {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 25, 95, 96, 97, 103}) {
    for (const size_t first : {size_t{0}, size / 2}) {
      CAPTURE(size, first);
      const size_t height = rig.kernels.lanes * (1 + size % 3);
      const detail::Panel<T> panel{rig.draw(size * height).data(), height, height};
      const auto sums = rig.place(std::vector<double>(size * size, 1));
      const double sign = first == 0 ? 1 : -1;
      rig.kernels.cross_products(panel, {sums.data(), size, first, size, sign}, {});

      for (size_t i = 0; i < size; ++i) {
        for (size_t j = 0; j < size; ++j) {
          const size_t added = i >= first && j <= i ? height : 0;
          exact_dot(panel.values + i * height, panel.values + j * height, added, sign)
              .require("a product", sums[i * size + j]);
        }
      }
      rig.finish();
    }
  }
}
KERNEL_TEST("cross_products", check_cross_products)

template <class T>
void check_symmetric_product(Rig<T>& rig) {
  for (size_t size = 0; size <= 5 * rig.kernels.lanes; size += rig.kernels.lanes) {
    CAPTURE(size);
    const auto lower = rig.draw(size * size);
    for (size_t i = 0; i < size; ++i) std::fill_n(&lower[i * size] + i + 1, size - i - 1, T{0});
    const auto x = rig.draw(size);
    const auto out = rig.blank(size);
    rig.kernels.symmetric_product({lower.data(), size, size}, x.data(), out.data());
    for (size_t i = 0; i < size; ++i) {
      ExactSum<T> sum;
      for (size_t j = 0; j < size; ++j)
        sum.add((Exact{lower[i * size + j]} + lower[j * size + i]) * x[j]);
      sum.require("a product", out[i]);
    }
    rig.finish();
  }
}
KERNEL_TEST("symmetric_product", check_symmetric_product)

}  // namespace
}  // namespace descent::test
