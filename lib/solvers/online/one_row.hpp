#pragma once

#include <algorithm>
#include <cstddef>
#include <descent/data.hpp>
#include <span>

#include "data/compressed_rows.hpp"

// One row of a checked view, in the form that a learner works in.

namespace descent::detail {

/// A value that is not zero.
struct Entry {
  std::size_t column;
  double value;
};

template <Real T>
T weight_of(const Data<T>& chunk, std::size_t row) {
  return chunk.weights.empty() ? T{1} : chunk.weights[row];
}

template <Real T>
T offset_of(const Data<T>& chunk, std::size_t row) {
  return chunk.offsets.empty() ? T{0} : chunk.offsets[row];
}

/// Calls visit(column, value) for each value that the row stores.
template <Real T>
void for_each_stored(const MatrixView<T>& x, std::size_t row, auto visit) {
  if (x.is_sparse()) return CompressedRows<T>(x).visit(row, {}, visit);
  for (std::size_t j = 0; j < x.columns; ++j) visit(j, x.data[x.offset(row, j)]);
}

/// The row's values side by side: in place if they lie so, and otherwise in `room`.
template <Real T>
const T* dense_row(const MatrixView<T>& x, std::size_t row, T* room) {
  if (x.is_sparse()) {
    std::fill_n(room, x.columns, T{0});
  } else if (x.layout == Layout::row_major && x.columns != 0) {
    return x.data + row * x.stride;
  }
  for_each_stored(x, row, [&](std::size_t column, T value) { room[column] = value; });
  return room;
}

/// Its entries, at the start of `room`. A zero is none, stored or not.
template <Real T>
std::span<Entry> sparse_row(const MatrixView<T>& x, std::size_t row, std::span<Entry> room) {
  std::size_t count = 0;
  for_each_stored(x, row, [&](std::size_t column, T value) {
    if (value != 0) room[count++] = {column, value};
  });
  return room.first(count);
}

}  // namespace descent::detail
