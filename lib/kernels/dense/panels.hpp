#pragma once

#include "kernels/dense/thin_rows.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

// A panel is a tile's columns, centred and weighted.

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
                                   const Panel<T> panel) {
  const auto take = [&](size_t row, size_t j, Vec<T> values) {
    values -= splat(centres[j]);
    store(panel.values + j * panel.stride + row,
          roots == nullptr ? values : values * load(roots + row));
  };
  const size_t done = is_thin(block) ? for_each_thin_vector(block, take) : 0;
  for_each_vector<T>(block.rows - done, [&](size_t at, auto down) {
    const size_t row = done + at;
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
[[gnu::flatten, gnu::noinline]] void load_panel(const DenseBlock<T>& block, const T* centres,
                                                const T* roots, const Panel<T>& panel) {
  if (block.row_major) return load_from_rows(block, centres, roots, panel);
  load_from_columns(block, centres, roots, panel);
}

template <class T>
[[gnu::flatten]] void column_moments(const DenseBlock<T>& block, const Framing<T>& framing,
                                     const ColumnMoments& out, const Upcoming& upcoming) {
  constexpr size_t run = product_tile_bytes / sizeof(T);
  Prefetcher prefetcher(upcoming);
  for_each_group<4>(0, block.columns, [&](size_t first, auto count) {
    const T* x = block.x + first * block.stride;
    Vec<T> centres[count];
    for (size_t j = 0; j < count; ++j) centres[j] = splat(framing.centres[first + j]);
    for (size_t top = 0; top < block.rows; top += run) {
      Vec<T> linear[count];
      Vec<T> square[count];
      Vec<T> mixed[count];
      for (size_t j = 0; j < count; ++j) linear[j] = square[j] = mixed[j] = zero<T>();
      for_each_vector<T>(smaller(run, block.rows - top), [&](size_t at, auto access) {
        const Vec<T> root = load(framing.roots + top + at);
        const Vec<T> target = load(block.targets + top + at);
        for (size_t j = 0; j < count; ++j) {
          Vec<T> value = access.keep(access.read(x + j * block.stride + top + at) - centres[j]);
          if (framing.weighted) value *= root;
          linear[j] = xsimd::fma(value, root, linear[j]);
          square[j] = xsimd::fma(value, value, square[j]);
          mixed[j] = xsimd::fma(value, target, mixed[j]);
        }
        prefetcher.request((count * sizeof(Vec<T>) + line_bytes - 1) / line_bytes);
      });
      add_sums<count>(linear, out.sums + first);
      add_sums<count>(square, out.squares + first);
      add_sums<count>(mixed, out.with_target + first);
    }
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
