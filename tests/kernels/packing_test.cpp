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
  auto packing = draw_packing(rig, shape.columns, weighted);
  auto block = detail::to_block(data);
  packing.offsets = rig.random.below(3) == 0;
  if (packing.offsets) packing.stride = rig.packed_stride(shape.columns + 2, true);
  if (packing.offsets && rig.random.below(4) != 0) block.offsets = rig.draw(shape.rows).data();
  const bool ordered = layout == Layout::row_major && rig.random.below(2) == 0;
  std::vector<size_t> order(shape.rows);
  for (size_t i = 0; i < shape.rows; ++i) order[i] = ordered ? rig.random.below(shape.rows) : i;
  const auto out = rig.blank(shape.rows * packing.stride);
  const T largest = rig.kernels.pack(
      block, {ordered ? rig.place(order).data() : nullptr, shape.rows, ordered ? shape.rows : 0},
      packing, out.data());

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
    if (packing.offsets)
      require_entry(shape.columns + 3, block.offsets == nullptr ? 0 : block.offsets[order[i]]);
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

  for (size_t j = 0; j < shape.columns; ++j) {
    const T* column = panel.values + j * height;
    for (size_t i = 0; i < height; ++i) {
      const Exact value = i < shape.rows ? (Exact{x(i, j)} - centres[j]) * roots[i] : 0;
      require_near("a value", column[i], value, 2 * epsilon<T> * std::abs(value));
    }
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
KERNEL_TEST("load_panel", check_panels)

/// Some rows with a framing, and the exact values of its columns u.
template <class T>
struct Framed {
  Framed(Rig<T>& rig, size_t rows, size_t columns, Layout layout, bool weighted)
      : data(rig.draw_rows(rows, columns, layout)),
        framing{
            rig.draw(columns).data(), 2,
            rig.padded(weighted ? normals<T>(rig.random, rows) : std::vector<T>(rows, 1)).data(),
            weighted} {}

  [[nodiscard]] Exact value(size_t i, size_t j) const {
    const Exact raw = j < data.columns()    ? Exact{data.features(i, j)} - framing.centres[j]
                      : j == data.columns() ? 1
                                            : Exact{data.targets[i]} - framing.target_centre;
    return raw * framing.roots[i];
  }

  /// Checks a product that was added to 1.
  void require_product(size_t j, size_t k, double found) const {
    ExactSum<T> sum;
    sum.add(1);
    for (size_t i = 0; i < data.rows(); ++i) sum.add(value(i, j) * value(i, k));
    sum.require("a product", found);
  }

  Data<T> data;
  detail::Framing<T> framing;
};

template <class T>
void check_column_moments(Rig<T>& rig) {
  for (const Shape& shape : shapes(16)) {
    for (const bool weighted : {false, true}) {
      const size_t columns = shape.columns;
      CAPTURE(shape.rows, columns, weighted);
      const Framed<T> u(rig, shape.rows, columns, Layout::column_major, weighted);
      std::vector<T> targets(shape.rows);
      for (size_t i = 0; i < shape.rows; ++i) targets[i] = static_cast<T>(u.value(i, columns + 1));
      const auto sums = rig.place(std::vector<double>(3 * columns, 1));
      rig.kernels.column_moments(detail::to_block(u.data.features, rig.padded(targets).data()),
                                 u.framing,
                                 {sums.data(), sums.data() + columns, sums.data() + 2 * columns},
                                 {u.data.features.data, 2, 256, 4096});
      for (size_t j = 0; j < columns; ++j) {
        u.require_product(j, columns, sums[j]);
        u.require_product(j, j, sums[columns + j]);
        u.require_product(j, columns + 1, sums[2 * columns + j]);
      }
      rig.finish();
    }
  }
}
KERNEL_TEST("column_moments", check_column_moments)

template <class T>
void check_narrow_products(Rig<T>& rig) {
  constexpr size_t strip = detail::narrow_strip_bytes / sizeof(T);
  for (const size_t columns : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 21, 42}) {
    for (const Layout layout : both_layouts) {
      const size_t size = columns + 2;
      const size_t rows = columns % 3 * strip + columns * 5 % strip;
      const bool weighted = rig.random.below(2) == 0;
      CAPTURE(rows, columns, layout, weighted);
      const Framed<T> u(rig, rows, columns, layout, weighted);
      std::vector<T> fresh(size * strip, not_a_number<T>);
      fresh.resize(fresh.size() + size * (size + 1) / 2 * rig.kernels.lanes);
      const auto room = rig.place(fresh);
      const auto sums = rig.place(std::vector<double>(size * size, 1));
      rig.kernels.narrow_products(detail::to_block(u.data), u.framing, strip, room.data(),
                                  {sums.data(), size, 0, size, 1});
      for (size_t j = 0; j < size; ++j) {
        for (size_t k = 0; k <= j; ++k) u.require_product(j, k, sums[j * size + k]);
        for (size_t k = j + 1; k < size; ++k) REQUIRE(sums[j * size + k] == 1);
      }
      REQUIRE(std::ranges::all_of(room.subspan(size * strip), [](T sum) { return sum == 0; }));
      rig.finish();
    }
  }
}
KERNEL_TEST("narrow_products", check_narrow_products)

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
