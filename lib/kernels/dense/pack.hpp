#pragma once

#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

// Packing turns raw rows into contiguous, standardised ones. A row without weight becomes zeros,
// so that whatever it holds counts for nothing.

namespace descent::detail {
namespace {

/// Stores one vector of a packed row. Rows narrower than a vector spill into the next, which is
/// written later; only those near `end` must not.
template <class T>
DESCENT_INLINE void store_packed(T* to, const T* end, Vec<T> v) {
  const auto room = static_cast<size_t>(end - to);
  if (room >= lanes<T>) return store(to, v);
  Part<T>(room).write(to, v);
}

template <class T>
DESCENT_INLINE Vec<T> standardize(const Packing<T>& packing, size_t at, Vec<T> raw) {
  return (raw - load(packing.centres + at)) * load(packing.factors + at);
}

/// The larger of two norms, or a NaN if there is one.
template <class T>
DESCENT_INLINE T larger(T most, T norm) {
  return __builtin_isnan(most) || most > norm ? most : norm;
}

template <class T>
[[gnu::flatten, gnu::noinline]] T pack_columns(const DenseBlock<T> block, size_t count,
                                               const Packing<T> packing, T* out) {
  constexpr size_t tile = 128;  // Rows whose open cache lines fit the first-level cache.
  const size_t columns = block.columns;
  const T* end = out + count * packing.stride;
  T most = 0;
  for (size_t first = 0; first < count; first += tile) {
    const size_t rows = smaller(tile, count - first);
    T norms[tile] = {};
    for (size_t column = 0; column < packing.stride; column += lanes<T>) {
      // Most squares hold only features, of rows without weights, and need no tests.
      const auto add_square = [&](size_t at, auto access, bool plain) {
        const size_t row = first + at;
        const Vec<T> weight = plain || block.weights == nullptr
                                  ? access.keep(splat(T{1}))
                                  : access.read(block.weights + row) * splat(packing.weight_scale);
        Vec<T> norm = load(norms + at);
        Vec<T> square[lanes<T>];
#pragma GCC unroll 16
        for (size_t lane = 0; lane < lanes<T>; ++lane) {
          const size_t j = column + lane;
          Vec<T> value = j == columns + 2 ? weight : zero<T>();
          if (plain || j < columns) {
            value = access.read(block.x + j * block.stride + row);
            prefetch(block.x + j * block.stride + row + tile);
          }
          if (plain || j <= columns)
            value = (value - splat(packing.centres[j])) * splat(packing.factors[j]);
          if (!plain && j == columns + 1)
            value = access.read(block.targets + row) - splat(packing.target_centre);
          square[lane] = plain ? value : xsimd::select(weight > zero<T>(), value, zero<T>());
          if (plain || j <= columns) norm = xsimd::fma(square[lane] * weight, square[lane], norm);
        }
        store(norms + at, norm);
        transpose(square);
        for (size_t i = 0; i < lanes<T>; ++i) {
          T* to = out + (row + i) * packing.stride + column;
          if (access.has(i)) plain ? store(to, square[i]) : store_packed(to, end, square[i]);
        }
      };
      size_t at = 0;
      if (block.weights == nullptr && column + lanes<T> <= columns) {
        for (; at + lanes<T> <= rows; at += lanes<T>) add_square(at, Whole<T>{}, true);
      }
      for (; at < rows; at += lanes<T>)
        add_square(at, Part<T>(smaller(lanes<T>, rows - at)), false);
    }
    for (size_t i = 0; i < rows; ++i) most = larger(most, norms[i]);
  }
  return most;
}

/// Packs one row, and returns its weighted squared norm if `Measure`. Otherwise it requests as much
/// from `wanted` as it reads.
template <bool Measure, class T>
DESCENT_INLINE T pack_row(const DenseBlock<T>& block, size_t row, const Packing<T>& packing, T* out,
                          const T* end, const T* wanted = nullptr) {
  const size_t columns = block.columns;
  const size_t whole = columns - columns % lanes<T>;
  const T* x = block.x + row * block.stride;
  const T weight = block.weights == nullptr ? 1 : block.weights[row] * packing.weight_scale;
  if (!(weight > 0)) {
    for (size_t at = 0; at < packing.stride; at += lanes<T>) store_packed(out + at, end, zero<T>());
    return 0;
  }

  const Vec<T> last = standardize(packing, whole, Part<T>(columns - whole).read(x + whole));
  Vec<T> norm = last * last;
  for (size_t at = 0; at < whole; at += lanes<T>) {
    const Vec<T> value = standardize(packing, at, load(x + at));
    store(out + at, value);
    if constexpr (Measure) norm = xsimd::fma(value, value, norm);
    if constexpr (!Measure) prefetch(wanted + at);
  }
  store_packed(out + whole, end, last);
  out[columns + 1] = block.targets[row] - packing.target_centre;
  if (block.weights != nullptr) out[columns + 2] = weight;
  return Measure ? weight * sum(norm) : 0;
}

template <class T>
[[gnu::flatten, gnu::noinline]] void gather_rows(const DenseBlock<T> block, const Selection rows,
                                                 const Packing<T> packing, T* out) {
  const size_t ahead = rows_ahead((block.columns + 1) * sizeof(T) + 2 * line_bytes);
  const T* end = out + rows.count * packing.stride;
  for (size_t i = 0; i < rows.count; ++i) {
    const size_t next = rows.order[i + ahead < rows.prefetchable ? i + ahead : i];
    const T* wanted = block.x + next * block.stride;
    const size_t whole = block.columns - block.columns % lanes<T>;
    prefetch_vector(wanted + whole);
    prefetch(block.targets + next);
    if (block.weights != nullptr) prefetch(block.weights + next);
    pack_row<false>(block, rows.order[i], packing, out + i * packing.stride, end, wanted);
  }
}

template <class T>
[[gnu::noinline]] void add_offsets(const DenseBlock<T>& block, const Selection& rows,
                                   const Packing<T>& packing, T* out) {
  for (size_t i = 0; i < rows.count; ++i) {
    const size_t row = rows.order == nullptr ? i : rows.order[i];
    const bool counts = block.weights == nullptr || block.weights[row] * packing.weight_scale > 0;
    out[i * packing.stride + block.columns + 3] =
        block.offsets != nullptr && counts ? block.offsets[row] : 0;
  }
}

template <class T>
[[gnu::flatten]] T pack(const DenseBlock<T>& block, const Selection& rows,
                        const Packing<T>& packing, T* out) {
  T most = block.row_major ? 0 : pack_columns(block, rows.count, packing, out);
  if (rows.order != nullptr) gather_rows(block, rows, packing, out);
  for (size_t i = 0; block.row_major && rows.order == nullptr && i < rows.count; ++i) {
    most = larger(most, pack_row<true>(block, i, packing, out + i * packing.stride,
                                       out + rows.count * packing.stride));
  }
  if (packing.offsets) add_offsets(block, rows, packing, out);
  return most;
}

template <class T>
[[gnu::flatten]] T packed_dot(const T* row, size_t columns, const Packing<T>& packing,
                              const T* theta) {
  const size_t whole = columns - columns % lanes<T>;
  Vec<T> sums =
      standardize(packing, whole, Part<T>(columns - whole).read(row + whole)) * load(theta + whole);
  for (size_t at = 0; at < whole; at += lanes<T>) {
    sums = xsimd::fma(standardize(packing, at, load(row + at)), load(theta + at), sums);
  }
  return sum(sums);
}

}  // namespace
}  // namespace descent::detail
