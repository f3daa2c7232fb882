#include <descent/error.hpp>
#include <descent/sparse.hpp>

#include "runtime/require.hpp"

namespace descent {

std::size_t detail::compressed_extent(std::size_t offsets, std::size_t indices,
                                      std::size_t values) {
  if (offsets == 0) throw Error("there are no offsets; even an empty matrix has one");
  require_size("the container of values", values, indices);
  return offsets - 1;
}

template <Real T>
T detail::sparse_element(const MatrixView<T>& x, std::size_t row, std::size_t column) noexcept {
  const Compressed<T>& sparse = x.sparse;
  for (std::size_t k = 0; k < sparse.dense_columns; ++k) {
    if (sparse.dense_place(k) == column) return x.data[x.offset(row, k)];
  }
  std::size_t line = sparse.first_row + row;
  std::size_t index = column;
  if (sparse.layout == Layout::column_major) std::swap(line, index);
  for (std::size_t at = sparse.offsets[line]; at < sparse.offsets[line + 1]; ++at) {
    if (sparse.indices[at] == index) return sparse.values == nullptr ? 1 : sparse.values[at];
  }
  return 0;
}

template <Real T>
MatrixView<T> with_dense_columns(const MatrixView<T>& sparse, const MatrixView<T>& dense,
                                 std::span<const std::size_t> places) {
  if (!sparse.is_sparse() || dense.is_sparse())
    throw Error("with_dense_columns takes a sparse matrix and then a dense one");
  detail::require_size("a dense column", dense.rows, sparse.rows);
  if (!places.empty()) detail::require_size("the list of places", places.size(), dense.columns);
  MatrixView<T> both = dense;
  both.columns = sparse.columns;
  both.sparse = sparse.sparse;
  both.sparse.dense_columns = dense.columns;
  both.sparse.dense_places = places.empty() ? nullptr : places.data();
  return both;
}

template float detail::sparse_element(const MatrixView<float>&, std::size_t, std::size_t) noexcept;
template double detail::sparse_element(const MatrixView<double>&, std::size_t,
                                       std::size_t) noexcept;
template MatrixView<float> with_dense_columns(const MatrixView<float>&, const MatrixView<float>&,
                                              std::span<const std::size_t>);
template MatrixView<double> with_dense_columns(const MatrixView<double>&, const MatrixView<double>&,
                                               std::span<const std::size_t>);

}  // namespace descent
