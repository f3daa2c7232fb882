#include "kernels/rig.hpp"

namespace descent::test {
namespace {

template <class T>
detail::Slabs<T> place_slabs(Rig<T>& rig, size_t height, size_t columns) {
  return {rig.blank(height * detail::padded<T>(columns)).data(), height * rig.kernels.lanes,
          height};
}

template <class T>
T& entry(const Rig<T>& rig, const detail::Slabs<T>& slabs, size_t row, size_t column) {
  const size_t lanes = rig.kernels.lanes;
  return slabs.values[column / lanes * slabs.stride + row * lanes + column % lanes];
}

template <class T>
void check_loads_once(Rig<T>& rig, const Shape& shape, Layout layout) {
  const MatrixView<T> x = rig.draw_rows(shape.rows, shape.columns, layout).features;
  const auto centres = rig.draw(x.columns);
  const auto roots = rig.draw(x.rows);
  const auto scales = rig.draw(x.columns);
  const auto slabs = place_slabs(rig, x.rows, x.columns);
  const auto transposed = place_slabs(rig, x.columns, x.rows);
  rig.kernels.load_slabs(detail::to_block(x), centres.data(), roots.data(), slabs);
  const std::vector<T> finite(centres.begin(), centres.end());
  for (size_t j = 1; j < x.columns; j += 5) {
    scales[j] = 0;
    centres[j] = not_a_number<T>;
  }
  rig.kernels.load_transposed_slabs(detail::to_block(x), centres.data(), scales.data(), transposed);

  size_t wrong = 0;
  for (size_t i = 0; i < x.rows; ++i) {
    for (size_t j = 0; j < x.columns; ++j) {
      wrong += entry(rig, slabs, i, j) != (x(i, j) - finite[j]) * roots[i];
      wrong += entry(rig, transposed, j, i) != (x(i, j) - finite[j]) * scales[j];
    }
  }
  REQUIRE(wrong == 0);
  rig.finish();
}

template <class T>
void check_loads(Rig<T>& rig) {
  for (const Shape& shape : shapes(16)) {
    for (const Layout layout : both_layouts) {
      CAPTURE(shape.rows, shape.columns, layout);
      check_loads_once(rig, shape, layout);
    }
  }
}
KERNEL_TEST("load_slabs and load_transposed_slabs", check_loads)

template <class T>
void check_outer_products_once(Rig<T>& rig, size_t size, size_t height, size_t first) {
  const auto values = normals<T>(rig.random, size * height);
  const auto slabs = place_slabs(rig, height, size);
  for (size_t j = 0; j < size; ++j) {
    for (size_t k = 0; k < height; ++k) entry(rig, slabs, k, j) = values[j * height + k];
  }
  const auto sums = rig.place(std::vector<double>(size * size, 1));
  const double sign = first == 0 ? 1 : -1;
  rig.kernels.outer_products(slabs, {sums.data(), size, first, size, sign}, {});

  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < size; ++j) {
      ExactSum<T> sum;
      sum.add(1);
      for (size_t k = 0; i >= first && j <= i && k < height; ++k)
        sum.add(sign * Exact{values[i * height + k]} * values[j * height + k]);
      sum.require("a product", sums[i * size + j]);
    }
  }
  rig.finish();
}

template <class T>
void check_outer_products(Rig<T>& rig) {
  for (const size_t size : {1, 2, 3, 7, 8, 9, 15, 16, 17, 25, 33, 47, 48, 49, 65, 144, 155}) {
    for (const size_t first : {size_t{0}, size / 2}) {
      const size_t height = size < 40 ? 62 + 3 * size : size % 7;
      CAPTURE(size, height, first);
      check_outer_products_once(rig, size, height, first);
    }
  }
}
KERNEL_TEST("outer_products", check_outer_products)

void check_solve_rows(const detail::KernelTable& table, Rig<double>& rig, size_t size,
                      size_t count) {
  const auto lower = rig.draw(size * size, 0.1);
  for (size_t i = 0; i < size; ++i)
    std::fill_n(&lower[i * size + i], size - i, not_a_number<double>);
  const auto inverses = rig.draw(size);
  inverses[3] = 0;
  const auto rows = rig.draw(count * size);
  const std::vector<double> given(rows.begin(), rows.end());
  const auto slabs = place_slabs(rig, size, count);
  table.solve_rows({lower.data(), size, inverses.data()}, rows.data(), count, slabs);

  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j < size; ++j) {
      ExactSum<double> sum;
      sum.add(Exact{given[i * size + j]} * inverses[j]);
      for (size_t k = 0; k < j; ++k)
        sum.add(-Exact{lower[j * size + k]} * rows[i * size + k] * inverses[j]);
      sum.require("a solution", rows[i * size + j]);
      REQUIRE(entry(rig, slabs, j, i) == rows[i * size + j]);
    }
  }
  rig.finish();
}

void check_solve_rows(Placement placement) {
  for (const detail::KernelTable* table : detail::supported_tables()) {
    Rig<double> rig(*table, placement);
    for (size_t count = 0; count <= 42; ++count) {
      CAPTURE(table->name, placement, count);
      check_solve_rows(*table, rig, 8 * (1 + count % 3), count);
    }
  }
}

TEST_CASE("solve_rows") { check_solve_rows(Placement::misaligned); }

TEST_CASE("solve_rows against guard pages", "[guard]") {
  check_solve_rows(Placement::before_guard);
  check_solve_rows(Placement::after_guard);
}

}  // namespace
}  // namespace descent::test
