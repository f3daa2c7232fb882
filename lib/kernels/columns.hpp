#pragma once

#include "kernels/centring.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

// The two products over a tile of column-major rows.

namespace descent::detail {
namespace {

template <class T>
struct ColumnTile {
  const T* x;
  size_t rows;
  size_t columns;
  size_t stride;
  size_t ahead;  // How many rows on the next tile starts; 0 for no prefetching.
};

/// Adds columns [first, last) to N vectors of z, which stay in registers meanwhile.
template <size_t N, class T, class Centring, class Access>
DESCENT_INLINE void add_strip(const ColumnTile<T>& tile, size_t row, size_t first, size_t last,
                              const Line<T>& line, Centring centring, Access access, T* z) {
  Vec<T> sums[N];
  for (size_t i = 0; i < N; ++i) {
    sums[i] = first == 0 ? splat(line.bias) : load(z + row + i * lanes<T>);
  }
  for (size_t j = first; j < last; ++j) {
    const T* column = tile.x + j * tile.stride + row;
    const Vec<T> slope = splat(line.slopes[j]);
    const Vec<T> centre = centring.of_column(j);
    for (size_t i = 0; i < N; ++i) {
      const Vec<T> x = centring.apply(centre, access.read(column + i * lanes<T>));
      sums[i] = centring.add_product(slope, x, sums[i]);
    }
  }
  for (size_t i = 0; i < N; ++i) store(z + row + i * lanes<T>, sums[i]);
}

/// z = the line's margins, in whole vectors.
template <class T, class Centring>
[[gnu::flatten, gnu::noinline]] void column_margins(const ColumnTile<T>& tile, const Line<T>& line,
                                                    Centring centring, T* z) {
  constexpr size_t chains = 8;   // Two FMA ports with four cycles of latency.
  constexpr size_t streams = 8;  // What hardware prefetchers follow with ease.
  const size_t vectors = tile.rows / lanes<T>;
  size_t first = 0;
  do {
    const size_t last = tile.columns - first < 3 * streams / 2 ? tile.columns : first + streams;
    for_each_group<chains>(0, vectors, [&](size_t vector, auto count) {
      add_strip<count>(tile, vector * lanes<T>, first, last, line, centring, Whole<T>{}, z);
    });
    if (const size_t rest = tile.rows % lanes<T>; rest != 0) {
      add_strip<1>(tile, tile.rows - rest, first, last, line, centring, Part<T>(rest), z);
    }
    first = last;
  } while (first < tile.columns);
}

/// sums += the products of N columns with r, which is zero past the tile's rows.
template <size_t N, class T, class Centring>
DESCENT_INLINE void add_column_dots(const ColumnTile<T>& tile, size_t first, Centring centring,
                                    const T* r, double* sums) {
  const T* x = tile.x + first * tile.stride;
  Vec<T> centres[N];
  Vec<T> even[N];
  Vec<T> odd[N];
  for (size_t j = 0; j < N; ++j) {
    centres[j] = centring.of_column(first + j);
    even[j] = odd[j] = zero<T>();
  }
  const auto add = [&](size_t row, auto access, Vec<T>* into) {
    const Vec<T> factor = load(r + row);
    for (size_t j = 0; j < N; ++j) {
      const Vec<T> value = centring.apply(centres[j], access.read(x + j * tile.stride + row));
      into[j] = centring.add_product(factor, value, into[j]);
    }
  };

  size_t row = 0;
  for (; row + 2 * lanes<T> <= tile.rows; row += 2 * lanes<T>) {
    add(row, Whole<T>{}, even);
    add(row + lanes<T>, Whole<T>{}, odd);
    if (tile.ahead == 0) continue;
    for (size_t j = 0; j < N; ++j) {
      for (size_t at = 0; at < 2 * lanes<T>; at += line_bytes / sizeof(T)) {
        prefetch(x + j * tile.stride + row + tile.ahead + at);
      }
    }
  }
  for_each_vector<T>(tile.rows - row, [&](size_t at, auto access) { add(row + at, access, even); });

  for (size_t j = 0; j < N; ++j) even[j] += odd[j];
  add_sums<N>(even, sums + first);
}

/// sums += Xᵀ r.
template <class T, class Centring>
[[gnu::flatten, gnu::noinline]] void add_column_products(const ColumnTile<T>& tile,
                                                         Centring centring, const T* r,
                                                         double* sums) {
  // Four columns, their centres and eight sums fit sixteen registers.
  for_each_group<4>(0, tile.columns, [&](size_t first, auto count) {
    add_column_dots<count>(tile, first, centring, r, sums);
  });
}

}  // namespace
}  // namespace descent::detail
