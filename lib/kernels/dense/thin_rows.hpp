#pragma once

#include "kernels/simd.hpp"
#include "kernels/table.hpp"

// Rows of a few values would each leave most of a vector empty. Shuffles turn whole vectors of them
// into columns.

namespace descent::detail {
namespace {

inline constexpr size_t most_thin_stride = 3;  // With four, the shuffles cost what they save.

template <class T>
DESCENT_INLINE bool is_thin(const DenseBlock<T>& block) {
  return block.row_major && block.columns != 0 && block.stride <= most_thin_stride;
}

/// The even (Half 0) or odd (Half 1) lanes of a followed by b.
template <size_t Half, class T>
DESCENT_INLINE Vec<T> unzip(Vec<T> a, Vec<T> b) {
  struct Source {
    static constexpr size_t of(size_t lane) { return 2 * lane + Half; }
  };
  return permute<Source>(a, b, std::make_index_sequence<lanes<T>>{});
}

/// In rows of three, a column's values all lie in different lanes. This takes those of one vector.
template <size_t Column, size_t Vector, class T>
DESCENT_INLINE Vec<T> with_thirds(Vec<T> others, Vec<T> v) {
  struct Source {
    static constexpr size_t of(size_t lane) {
      return (Vector * lanes<T> + lane) % 3 == Column ? lanes<T> + lane : lane;
    }
  };
  return permute<Source>(others, v, std::make_index_sequence<lanes<T>>{});
}

/// One column of the rows that fill `Stride` vectors.
template <size_t Column, size_t Stride, class T>
DESCENT_INLINE Vec<T> thin_column(const Vec<T> (&v)[Stride]) {
  if constexpr (Stride == 1) {
    return v[0];
  } else if constexpr (Stride == 2) {
    return unzip<Column>(v[0], v[1]);

  } else {
    struct Source {
      static constexpr size_t of(size_t lane) { return (3 * lane + Column) % lanes<T>; }
    };
    const Vec<T> mixed = with_thirds<Column, 2>(with_thirds<Column, 1>(v[0], v[1]), v[2]);
    return permute<Source>(mixed, mixed, std::make_index_sequence<lanes<T>>{});
  }
}

/// Calls take(row, column, values) for the whole vectors of a thin block's rows. Returns how many
/// rows those were.
template <size_t Stride = most_thin_stride, class T, class Take>
DESCENT_INLINE size_t for_each_thin_vector(const DenseBlock<T> block, Take take) {
  if constexpr (Stride > 1) {
    if (block.stride != Stride) return for_each_thin_vector<Stride - 1>(block, take);
  }
  const size_t gap = block.columns < Stride ? 1 : 0;  // The last row's may not exist.
  size_t row = 0;
  for (; row + lanes<T> + gap <= block.rows; row += lanes<T>) {
    Vec<T> v[Stride];
    for (size_t i = 0; i < Stride; ++i) v[i] = load(block.x + row * Stride + i * lanes<T>);
    [&]<size_t... Column>(std::index_sequence<Column...>) {
      ((Column < block.columns ? take(row, Column, thin_column<Column>(v)) : void()), ...);
    }(std::make_index_sequence<Stride>{});
  }
  return row;
}

}  // namespace
}  // namespace descent::detail
