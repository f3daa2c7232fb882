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

// Three columns against four: twelve sums and their operands fill sixteen registers.
inline constexpr size_t product_rows = registers == 16 ? 3 : 4;
inline constexpr size_t product_columns = 4;

/// Adds the products of the M columns from i with the N columns from j.
template <size_t M, size_t N, class T>
DESCENT_INLINE void add_product_block(const Panel<T>& panel, size_t i, size_t j,
                                      const Triangle& out, Prefetcher& prefetcher) {
  Vec<T> sums[M][N];
  for (auto& row : sums) {
    for (Vec<T>& sum : row) sum = zero<T>();
  }
  const T* left = panel.values + i * panel.stride;
  const T* right = panel.values + j * panel.stride;
  const T* wanted[2] = {prefetcher.take(panel.height, left), prefetcher.take(panel.height, left)};
  for (size_t at = 0; at < panel.height; at += lanes<T>) {
    Vec<T> values[M];
    for (size_t a = 0; a < M; ++a) values[a] = load(left + a * panel.stride + at);
    for (size_t b = 0; b < N; ++b) {
      const Vec<T> other = load(right + b * panel.stride + at);
      for (size_t a = 0; a < M; ++a) sums[a][b] = xsimd::fma(values[a], other, sums[a][b]);
    }
    for (const T* run : wanted) prefetch(run + at);
  }
  for (size_t a = 0; a < M; ++a)
    add_sums<N>(sums[a], out.sums + (i + a) * out.stride + j, out.sign);
}

/// Adds the products of columns [first, last) with those of [start, stop) that are not after them.
template <class T>
DESCENT_INLINE void add_product_band(const Panel<T>& panel, size_t first, size_t last, size_t start,
                                     size_t stop, const Triangle& out, Prefetcher& prefetcher) {
  for (size_t j = start; j < smaller(stop, last); j += product_columns) {
    // From the long rows up, so that a short group of rows is the cheapest one.
    for_each_group<product_rows>(0, last - (first > j ? first : j), [&](size_t done, auto rows) {
      const size_t end = last - done;
      for_each_group<product_columns>(
          j, smaller(j + product_columns, end), [&](size_t from, auto columns) {
            add_product_block<rows, columns>(panel, end - rows, from, out, prefetcher);
          });
    });
  }
}

template <class T>
[[gnu::flatten]] void cross_products(const Panel<T>& panel, const Triangle& out,
                                     const Upcoming& upcoming) {
  constexpr size_t near_columns = 3 * product_rows;  // They stay in the first-level cache,
  constexpr size_t far_columns = 96;                 // and these in the second.
  Prefetcher prefetcher(upcoming);
  for (size_t start = 0; start < out.last; start += far_columns) {
    for (size_t end = out.last; end > out.first && end > start;) {
      const size_t first = end - smaller(near_columns, end - out.first);
      add_product_band(panel, first, end, start, start + far_columns, out, prefetcher);
      end = first;
    }
  }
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
