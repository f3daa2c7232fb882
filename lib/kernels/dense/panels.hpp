#pragma once

#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

// Column statistics and XᵀX both start from a panel: a tile's columns, centred and weighted.

namespace descent::detail {
namespace {

template <class T>
DESCENT_INLINE void load_from_columns(const DenseBlock<T>& block, const T* centres, const T* roots,
                                      const Panel<T>& panel) {
  for (size_t j = 0; j < block.columns; ++j) {
    const T* from = block.x + j * block.stride;
    T* to = panel.values + j * panel.stride;
    const Vec<T> centre = splat(centres[j]);
    for_each_vector<T>(block.rows, [&](size_t at, auto access) {
      const Vec<T> value = access.keep(access.read(from + at) - centre);
      store(to + at, roots == nullptr ? value : value * load(roots + at));
    });
  }
}

template <class T>
DESCENT_INLINE void load_from_rows(const DenseBlock<T>& block, const T* centres, const T* roots,
                                   const Panel<T>& panel) {
  for_each_vector<T>(block.rows, [&](size_t row, auto down) {
    const Vec<T> factor = roots == nullptr ? down.keep(splat(T{1})) : load(roots + row);
    for_each_vector<T>(block.columns, [&](size_t column, auto across) {
      const Vec<T> centre = across.read(centres + column);
      Vec<T> square[lanes<T>];
      for (size_t i = 0; i < lanes<T>; ++i) {
        square[i] = down.has(i) ? across.read(block.x + (row + i) * block.stride + column) - centre
                                : zero<T>();
      }
      transpose(square);
      for (size_t j = 0; j < lanes<T>; ++j) {
        if (across.has(j))
          store(panel.values + (column + j) * panel.stride + row, square[j] * factor);
      }
    });
  });
}

template <class T>
[[gnu::flatten]] void load_panel(const DenseBlock<T>& block, const T* centres, const T* roots,
                                 const Panel<T>& panel) {
  if (block.row_major) return load_from_rows(block, centres, roots, panel);
  load_from_columns(block, centres, roots, panel);
}

template <class T>
[[gnu::flatten]] void column_moments(const Panel<T>& panel, size_t columns, const T* roots,
                                     double* sums, double* squares, const Upcoming& upcoming) {
  Prefetcher prefetcher(upcoming);
  for_each_group<4>(0, columns, [&](size_t first, auto count) {
    Vec<T> linear[count];
    Vec<T> square[count];
    for (size_t j = 0; j < count; ++j) linear[j] = square[j] = zero<T>();
    for (size_t at = 0; at < panel.height; at += lanes<T>) {
      for (size_t j = 0; j < count; ++j) {
        const Vec<T> value = load(panel.values + (first + j) * panel.stride + at);
        linear[j] = xsimd::fma(value, load(roots + at), linear[j]);
        square[j] = xsimd::fma(value, value, square[j]);
      }
      prefetcher.request((count * sizeof(Vec<T>) + line_bytes - 1) / line_bytes);
    }
    add_sums<count>(linear, sums + first);
    add_sums<count>(square, squares + first);
  });
}

template <class T>
[[gnu::flatten]] void symmetric_product(const Panel<T>& lower, const T* x, T* out) {
  const size_t stride = lower.stride;
  for (size_t first = 0; first < lower.height; first += lanes<T>) {
    const T* rows = lower.values + first * stride;
    Vec<T> factors[lanes<T>];
    Vec<T> dots[lanes<T>];
    for (size_t i = 0; i < lanes<T>; ++i) {
      factors[i] = splat(x[first + i]);
      dots[i] = zero<T>();
    }
    store(out + first, zero<T>());
    for (size_t at = 0; at <= first; at += lanes<T>) {
      const Vec<T> values = load(x + at);
      Vec<T> halves[2] = {load(out + at), zero<T>()};
      for (size_t i = 0; i < lanes<T>; ++i) {
        const Vec<T> entries = load(rows + i * stride + at);
        dots[i] = xsimd::fma(entries, values, dots[i]);
        halves[i % 2] = xsimd::fma(entries, factors[i], halves[i % 2]);
      }
      store(out + at, halves[0] + halves[1]);
    }
    store(out + first, load(out + first) + sum_each<lanes<T>>(dots));
  }
}

}  // namespace
}  // namespace descent::detail
