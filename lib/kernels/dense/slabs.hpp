#pragma once

#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

// Copies into slabs, the layout in which wide matrices are multiplied.

namespace descent::detail {
namespace {

/// The vector that holds columns [column, column + lanes) of a row, or the place of one of them.
template <class T>
DESCENT_INLINE T* slab_entry(const Slabs<T>& slabs, size_t row, size_t column) {
  return slabs.values + column / lanes<T> * slabs.stride + row * lanes<T> + column % lanes<T>;
}

/// Stores adjust(row, column, access, values) for each row's values in each slab.
template <class T, class Adjust>
DESCENT_INLINE void copy_to_slabs(const DenseBlock<T> block, const Slabs<T> slabs, Adjust adjust) {
  // A few rows at a time, so that both the reads and the writes are runs that hardware foresees.
  constexpr size_t band = 8;
  for (size_t first = 0; block.row_major && first < block.rows; first += band) {
    for_each_vector<T>(block.columns, [&](size_t column, auto across) {
      for (size_t row = first; row < smaller(first + band, block.rows); ++row) {
        const Vec<T> values = across.read(block.x + row * block.stride + column);
        store(slab_entry(slabs, row, column), across.keep(adjust(row, column, across, values)));
      }
    });
  }
  if (block.row_major) return;
  for_each_vector<T>(block.columns, [&](size_t column, auto across) {
    for_each_vector<T>(block.rows, [&](size_t row, auto down) {
      Vec<T> square[lanes<T>];
      for (size_t j = 0; j < lanes<T>; ++j) {
        square[j] =
            across.has(j) ? down.read(block.x + (column + j) * block.stride + row) : zero<T>();
      }
      transpose(square);
      T* to = slab_entry(slabs, row, column);
#pragma GCC unroll 16
      for (size_t i = 0; i < lanes<T>; ++i) {
        if (down.has(i))
          store(to + i * lanes<T>, across.keep(adjust(row + i, column, across, square[i])));
      }
    });
  });
}

template <class T>
[[gnu::flatten]] void load_slabs(const DenseBlock<T>& block, const T* centres, const T* roots,
                                 const Slabs<T>& slabs) {
  copy_to_slabs(block, slabs, [=](size_t row, size_t column, auto across, Vec<T> values) {
    return (values - across.read(centres + column)) * splat(roots[row]);
  });
}

template <class T>
[[gnu::flatten]] void load_transposed_slabs(const DenseBlock<T>& block, const T* centres,
                                            const T* scales, const Slabs<T>& slabs) {
  const DenseBlock<T> transposed{block.x,          block.columns, block.rows, block.stride,
                                 !block.row_major, nullptr,       nullptr};
  copy_to_slabs(transposed, slabs, [=](size_t row, size_t, auto, Vec<T> values) {
    const Vec<T> scale = splat(scales[row]);
    return xsimd::select(scale == zero<T>(), zero<T>(), (values - splat(centres[row])) * scale);
  });
}

}  // namespace
}  // namespace descent::detail
