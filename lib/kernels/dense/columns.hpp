#pragma once

#include "kernels/dense/centring.hpp"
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
  size_t ahead;  ///< From a value to the one to request while reading it, or 0.
  bool dealt;    ///< As in Tiling.
};

/// Two FMA ports with four cycles of latency need eight independent sums.
inline constexpr size_t strip_vectors = 8;

template <size_t N, class T>
DESCENT_INLINE void request_vectors(const T* x) {
  for (size_t at = 0; at < N * lanes<T>; at += line_bytes / sizeof(T)) prefetch(x + at);
}

/// Adds N vectors of column j, from `x` on, to the margins.
template <size_t N, class T, class Centring, class Access>
DESCENT_INLINE void add_column(const T* x, size_t j, const T* slopes, Centring centring,
                               Access access, Vec<T>* z) {
  const Vec<T> slope = splat(slopes[j]);
  const Vec<T> centre = centring.of_column(j);
  for (size_t i = 0; i < N; ++i) {
    z[i] = centring.add_product(slope, centring.apply(centre, access.read(x + i * lanes<T>)), z[i]);
  }
}

/// z = the line's margins, in whole vectors.
template <class T, class Centring>
[[gnu::flatten, gnu::noinline]] void column_margins(const ColumnTile<T> tile,
                                                    const LinearPredictor<T> predictor,
                                                    Centring centring, T* z) {
  constexpr size_t streams = 8;  // What hardware prefetchers follow with ease.
  const size_t groups = tile.columns < streams ? 1 : (tile.columns + streams / 2) / streams;
  const size_t apart = tile.dealt ? groups : 1;
  for (size_t group = 0; group < groups; ++group) {
    const size_t first = tile.dealt ? group : group * streams;
    const size_t last = tile.dealt || group + 1 == groups ? tile.columns : first + streams;
    const auto add_strip = [&](size_t row, auto count, auto access) {
      Vec<T> sums[count];
      for (size_t i = 0; i < count; ++i)
        sums[i] = first == 0 ? splat(predictor.bias) : load(z + row + i * lanes<T>);
      for (size_t j = first; j < last; j += apart) {
        const T* x = tile.x + j * tile.stride + row;
        add_column<count>(x, j, predictor.slopes, centring, access, sums);
        if (tile.ahead != 0) request_vectors<count>(x + tile.ahead);
      }
      for (size_t i = 0; i < count; ++i) store(z + row + i * lanes<T>, sums[i]);
    };
    for_each_group<strip_vectors>(0, tile.rows / lanes<T>, [&](size_t vector, auto count) {
      add_strip(vector * lanes<T>, count, Whole<T>{});
    });
    if (const size_t rest = tile.rows % lanes<T>; rest != 0)
      add_strip(tile.rows - rest, Size<1>{}, Part<T>(rest));
  }
}

/// As column_margins, reading only the columns that have a slope.
template <class T, class Centring>
[[gnu::flatten, gnu::noinline]] void sparse_column_margins(const ColumnTile<T> tile,
                                                           const LinearPredictor<T> predictor,
                                                           Centring centring, T* z) {
  for (size_t at = 0; at < tile.rows; at += lanes<T>) store(z + at, splat(predictor.bias));
  for (size_t j = 0; j < tile.columns; ++j) {
    if (predictor.slopes[j] == 0) continue;
    for_each_vector<T>(tile.rows, [&](size_t at, auto access) {
      Vec<T> sum = load(z + at);
      add_column<1>(tile.x + j * tile.stride + at, j, predictor.slopes, centring, access, &sum);
      store(z + at, sum);
    });
  }
}

/// sums += the products of N columns, so far `apart`, with r. That is zero past the tile's rows.
template <size_t N, class T, class Centring>
DESCENT_INLINE void add_column_dots(const ColumnTile<T>& tile, size_t first, size_t apart,
                                    Centring centring, const T* r, double* sums) {
  const T* x = tile.x + first * tile.stride;
  const size_t stride = apart * tile.stride;
  Vec<T> centres[N];
  Vec<T> even[N];
  Vec<T> odd[N];
  for (size_t j = 0; j < N; ++j) {
    centres[j] = centring.of_column(first + j * apart);
    even[j] = odd[j] = zero<T>();
  }
  const auto add = [&](size_t row, auto access, Vec<T>* into) {
    const Vec<T> factor = load(r + row);
    for (size_t j = 0; j < N; ++j) {
      const Vec<T> value = centring.apply(centres[j], access.read(x + j * stride + row));
      into[j] = centring.add_product(factor, value, into[j]);
    }
    for (size_t j = 0; tile.ahead != 0 && j < N; ++j) prefetch(x + j * stride + row - tile.ahead);
  };

  size_t row = 0;
  for (; row + 2 * lanes<T> <= tile.rows; row += 2 * lanes<T>) {
    add(row, Whole<T>{}, even);
    add(row + lanes<T>, Whole<T>{}, odd);
  }
  for_each_vector<T>(tile.rows - row, [&](size_t at, auto access) { add(row + at, access, even); });

  for (size_t j = 0; j < N; ++j) even[j] += odd[j];
  add_sums<N>(even, sums + first, apart);
}

/// sums += Xᵀ r.
template <class T, class Centring>
[[gnu::flatten, gnu::noinline]] void add_column_products(const ColumnTile<T> tile,
                                                         Centring centring, const T* r,
                                                         double* sums) {
  // Four columns, their centres and eight sums fit sixteen registers. Unless dealt, they go
  // backwards, since the margins have just left the last ones in the nearest cache.
  for_each_group<4>(0, tile.columns, [&](size_t done, auto count) {
    const bool dealt = tile.dealt && count == 4;
    const size_t first = dealt ? tile.columns % 4 + done / 4 : tile.columns - done - count;
    add_column_dots<count>(tile, first, dealt ? tile.columns / 4 : 1, centring, r, sums);
  });
}

}  // namespace
}  // namespace descent::detail
