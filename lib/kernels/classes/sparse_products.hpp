#pragma once

#include "kernels/simd.hpp"
#include "kernels/table.hpp"

// A column's classes lie side by side, so an entry costs a few vectors from one place in memory.

namespace descent::detail {
namespace {

/// Covers a table's width by calls of body(start, Size<N>) for N vectors.
template <class Body>
DESCENT_INLINE void for_each_table_band(size_t width, Body body) {
  for (size_t first = 0; first < width; first += 3 * lanes<double>) {
    const size_t left = (width - first) / lanes<double>;
    left >= 3   ? body(first, Size<3>{})
    : left == 2 ? body(first, Size<2>{})
                : body(first, Size<1>{});
  }
}

/// Calls body(place in the table, value) for each entry.
template <class T, class Body>
DESCENT_INLINE void for_each_table_entry(const TableRow<T> row, Body body) {
  const T one = 1;
  const T* value = row.values == nullptr ? &one : row.values;
  const size_t step = row.values == nullptr ? 0 : 1;
#pragma GCC unroll 1
  for (size_t k = 0; k < row.count; ++k, value += step)
    body(row.columns[k] * row.width, splat(double{*value}));
}

template <class T>
[[gnu::flatten]] void gather_classes(const TableRow<T>& row, const double* table,
                                     const double* start, double* out) {
  for_each_table_band(row.width, [&](size_t first, auto vectors) {
    Vec<double> sums[vectors];
    for (size_t v = 0; v < vectors; ++v) sums[v] = load(start + first + v * lanes<double>);
    for_each_table_entry(row, [&](size_t place, Vec<double> value) {
      for (size_t v = 0; v < vectors; ++v)
        sums[v] = xsimd::fma(value, load(table + first + place + v * lanes<double>), sums[v]);
    });
    for (size_t v = 0; v < vectors; ++v) store(out + first + v * lanes<double>, sums[v]);
  });
}

template <class T>
[[gnu::flatten]] void scatter_classes(const TableRow<T>& row, const double* r, double* table) {
  for_each_table_band(row.width, [&](size_t first, auto vectors) {
    Vec<double> slopes[vectors];
    for (size_t v = 0; v < vectors; ++v) slopes[v] = load(r + first + v * lanes<double>);
    for_each_table_entry(row, [&](size_t place, Vec<double> value) {
      for (size_t v = 0; v < vectors; ++v) {
        double* sums = table + first + place + v * lanes<double>;
        store(sums, xsimd::fma(value, slopes[v], load(sums)));
      }
    });
  });
}

}  // namespace
}  // namespace descent::detail
