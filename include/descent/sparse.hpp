#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/matrix.hpp>
#include <span>
#include <vector>

// Views of sparse matrices. Indices count from 0, may come in any order within their row or
// column, and must not repeat there. The functions that take a view check it.

namespace descent {

/// The most columns that a sparse matrix may have.
inline constexpr std::size_t most_sparse_columns = (std::size_t{1} << 31) - 1;

/// Views compressed rows (CSR): row i has the entries from offsets[i] up to offsets[i + 1], of the
/// `entries` that there are. Null values stand for ones, and T must then be named.
template <Real T>
[[nodiscard]] MatrixView<T> compressed_rows(Indices offsets, Indices indices, const T* values,
                                            std::size_t entries, std::size_t rows,
                                            std::size_t columns) noexcept {
  return {.rows = rows,
          .columns = columns,
          .sparse = {.offsets = offsets,
                     .indices = indices,
                     .values = values,
                     .entries = entries,
                     .stored_rows = rows}};
}

/// The same for compressed columns (CSC).
template <Real T>
[[nodiscard]] MatrixView<T> compressed_columns(Indices offsets, Indices indices, const T* values,
                                               std::size_t entries, std::size_t rows,
                                               std::size_t columns) noexcept {
  MatrixView<T> view = compressed_rows(offsets, indices, values, entries, rows, columns);
  view.sparse.layout = Layout::column_major;
  return view;
}

namespace detail {

/// The rows, or columns, that offsets describe. Throws Error if the sizes cannot be right.
std::size_t compressed_extent(std::size_t offsets, std::size_t indices, std::size_t values);

}  // namespace detail

/// Views containers as compressed rows. Throws Error if their sizes do not match.
template <Borrowed Offsets, Borrowed Places, Borrowed Range>
[[nodiscard]] auto compressed_rows(Offsets&& offsets, Places&& indices, Range&& values,
                                   std::size_t columns) {
  using std::ranges::data;
  using std::ranges::size;
  const std::size_t rows = detail::compressed_extent(size(offsets), size(indices), size(values));
  return compressed_rows(data(offsets), data(indices), data(values), size(indices), rows, columns);
}

/// The same where every entry is 1.
template <Real T, Borrowed Offsets, Borrowed Places>
[[nodiscard]] MatrixView<T> compressed_rows(Offsets&& offsets, Places&& indices,
                                            std::size_t columns) {
  using std::ranges::data;
  using std::ranges::size;
  const std::size_t rows = detail::compressed_extent(size(offsets), size(indices), size(indices));
  return compressed_rows<T>(data(offsets), data(indices), nullptr, size(indices), rows, columns);
}

/// Views containers as compressed columns. Throws Error if their sizes do not match.
template <Borrowed Offsets, Borrowed Places, Borrowed Range>
[[nodiscard]] auto compressed_columns(Offsets&& offsets, Places&& indices, Range&& values,
                                      std::size_t rows) {
  const auto turned = compressed_rows(offsets, indices, values, rows);
  const auto& parts = turned.sparse;
  return compressed_columns(parts.offsets, parts.indices, parts.values, parts.entries, rows,
                            turned.rows);
}

/// The same where every entry is 1.
template <Real T, Borrowed Offsets, Borrowed Places>
[[nodiscard]] MatrixView<T> compressed_columns(Offsets&& offsets, Places&& indices,
                                               std::size_t rows) {
  const MatrixView<T> turned = compressed_rows<T>(offsets, indices, rows);
  const Compressed<T>& parts = turned.sparse;
  return compressed_columns(parts.offsets, parts.indices, parts.values, parts.entries, rows,
                            turned.rows);
}

/// A table of numbers and categories as one matrix: `sparse`, with the columns at `places` taken
/// from `dense`. Those must rise, and have no entries in `sparse`. With no places they are the
/// first columns. Throws Error if the sizes do not match.
template <Real T>
[[nodiscard]] MatrixView<T> with_dense_columns(const MatrixView<T>& sparse,
                                               const MatrixView<T>& dense,
                                               std::span<const std::size_t> places = {});

/// Compressed rows that own their memory.
template <Real T>
struct SparseMatrix {
  std::size_t columns = 0;               ///< Any dense ones included.
  std::vector<std::uint64_t> offsets{};  ///< One more than the rows.
  std::vector<std::uint32_t> indices{};
  std::vector<T> values{};                  ///< Empty if every entry is 1.
  std::vector<std::size_t> dense_places{};  ///< Columns that are held elsewhere, rising.

  /// A view that lasts as long as the matrix, which must have no dense places.
  [[nodiscard]] MatrixView<T> view() const& noexcept { return beside({}); }
  void view() const&& = delete;

  /// The same, with the columns that belong at the dense places. Their size is not checked.
  [[nodiscard]] MatrixView<T> beside(const MatrixView<T>& dense) const& noexcept {
    MatrixView<T> all =
        compressed_rows(offsets.data(), indices.data(), values.empty() ? nullptr : values.data(),
                        indices.size(), offsets.empty() ? 0 : offsets.size() - 1, columns);
    all.data = dense.data;
    all.stride = dense.stride;
    all.layout = dense.layout;
    all.sparse.dense_columns = dense_places.size();
    all.sparse.dense_places = dense_places.data();
    return all;
  }
};

}  // namespace descent
