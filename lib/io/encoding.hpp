#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/data.hpp>
#include <span>
#include <vector>

#include "io/block.hpp"

// From a block's cells and pairs to features and side columns.

namespace descent::io {

/// Where the dense features go, and the side columns that the plan has.
template <Real T>
struct Destination {
  T* features = nullptr;
  std::size_t stride = 0;
  T* targets = nullptr;
  T* weights = nullptr;
  T* offsets = nullptr;
};

/// Writes those of some of a block's rows, in column-major order.
template <Real T>
void encode_dense(const Plan& plan, const Block& block, std::span<const std::uint32_t> rows,
                  const Destination<T>& into);

/// Sizes a sparse plan's matrix for so many rows and entries.
template <Real T>
void resize_sparse(const Plan& plan, SparseMatrix<T>& matrix, std::size_t rows,
                   std::size_t entries);

/// Writes the rows' entries from `first_row` and `first_entry` on. Pairs keep the file's indices.
template <Real T>
void encode_sparse(const Plan& plan, const Block& block, std::span<const std::uint32_t> rows,
                   SparseMatrix<T>& into, std::size_t first_row, std::size_t first_entry);

/// Cuts the matrix down to `rows`, and gives it its columns, counted from 0. For pairs, those are
/// known only when all have been read.
template <Real T>
void finish_sparse(const Plan& plan, SparseMatrix<T>& matrix, std::size_t rows);

/// A chunk of encoded rows. Its memory is reused.
template <Real T>
struct EncodedRows {
  std::size_t rows = 0;
  std::vector<T> dense{};  ///< Column after column: features, then the side columns.
  SparseMatrix<T> sparse{};

  void resize(const Plan& plan, std::size_t count, std::size_t entries);
  void encode(const Plan& plan, const Block& block, std::span<const std::uint32_t> chosen);

  /// To be called once for each filling.
  Data<T> finish(const Plan& plan);
};

/// How many rows of this many bytes make a chunk for a RowSource.
constexpr std::size_t rows_per_chunk(std::size_t row_bytes) {
  constexpr std::size_t chunk_bytes = std::size_t{1} << 20;
  return row_bytes >= chunk_bytes ? 1 : chunk_bytes / (row_bytes == 0 ? 1 : row_bytes);
}

}  // namespace descent::io
