#include "data/sparse_checks.hpp"

#include <descent/error.hpp>
#include <limits>
#include <numeric>
#include <string>

#include "runtime/require.hpp"

namespace descent::detail {
namespace {

Place place_of(Layout layout, std::size_t line) {
  return layout == Layout::row_major ? Place{.row = line} : Place{.column = line};
}

/// As its owner would write it, if the type is signed.
std::string index_text(const Indices& indices, std::size_t at) {
  return std::to_string(indices.wide ? static_cast<std::int64_t>(indices[at])
                                     : static_cast<std::int32_t>(indices[at]));
}

[[noreturn]] void reject_index(const Place& place, const Indices& indices, std::size_t at,
                               std::size_t limit, const char* things) {
  throw Error(place, "an index is " + index_text(indices, at) + "; there are " +
                         std::to_string(limit) + " " + things + ", counted from 0");
}

/// For `count` rows or columns from `first`.
void check_offsets(const Indices& offsets, std::size_t first, std::size_t count,
                   std::size_t entries, Layout layout) {
  for (std::size_t line = first; line < first + count; ++line) {
    if (offsets[line] <= offsets[line + 1] && offsets[line + 1] <= entries) continue;
    throw Error(place_of(layout, line - first), "its offsets are " + index_text(offsets, line) +
                                                    " and " + index_text(offsets, line + 1) +
                                                    "; they must not fall, nor pass the " +
                                                    std::to_string(entries) + " entries");
  }
}

/// Whether the indices are in range and rise within each row. One loop over them all is much
/// quicker than one for each row, so it counts every fall, and then takes off those between rows.
template <class Index>
bool sorted_in_range(const Index* indices, const Indices& offsets, std::size_t first_row,
                     std::size_t rows, std::size_t columns) {
  constexpr std::size_t run = 1 << 12;  // Counts as narrow as the indices vectorise.
  const std::size_t first = offsets[first_row];
  const std::size_t last = offsets[first_row + rows];
  std::size_t falls = 0;
  for (std::size_t from = first + 1; from < last; from += run) {
    Index own = 0;
    for (std::size_t at = from, end = std::min(last, from + run); at < end; ++at)
      own += indices[at] <= indices[at - 1] ? 1 : 0;
    falls += own;
  }
  for (std::size_t row = first_row; row < first_row + rows; ++row) {
    const std::size_t end = offsets[row + 1];
    if (end == offsets[row]) continue;
    if (indices[end - 1] >= columns) return false;
    falls -= end < last && indices[end] <= indices[end - 1] ? 1 : 0;
  }
  return falls == 0;
}

}  // namespace

template <Real T>
MatrixView<T> SparseChecker<T>::checked_rows(const MatrixView<T>& x) {
  const Compressed<T>& sparse = x.sparse;
  require(x.columns <= most_sparse_columns, "the number of sparse columns",
          static_cast<double>(x.columns), "below 2^31");
  if (sparse.entries != 0 && sparse.indices.data == nullptr)
    throw Error("the indices are a null pointer");
  for (std::size_t k = 0; k < sparse.dense_columns; ++k) {
    const std::size_t place = sparse.dense_place(k);
    require(place < x.columns && (k == 0 || place > sparse.dense_place(k - 1)),
            "a dense column's place", static_cast<double>(place),
            "above the one before it, and below the number of columns");
  }
  const MatrixView<T> rows = sparse.layout == Layout::row_major ? x : turn_to_rows(x);
  check_offsets(rows.sparse.offsets, rows.sparse.first_row, rows.rows, rows.sparse.entries,
                Layout::row_major);
  if (rows.rows != 0) check_indices(rows);
  return rows;
}

template <Real T>
MatrixView<T> SparseChecker<T>::turn_to_rows(const MatrixView<T>& x) {
  const Compressed<T>& sparse = x.sparse;
  check_offsets(sparse.offsets, 0, x.columns, sparse.entries, Layout::column_major);
  const auto for_each_entry = [&](auto visit) {
    for (std::size_t j = 0; j < x.columns; ++j) {
      for (std::size_t at = sparse.offsets[j], end = sparse.offsets[j + 1]; at < end; ++at) {
        const std::size_t row = sparse.indices[at];
        if (row >= sparse.stored_rows)
          reject_index({.column = j}, sparse.indices, at, sparse.stored_rows, "rows");
        if (row - sparse.first_row < x.rows) visit(row - sparse.first_row, j, at);
      }
    }
  };
  // Each row's count goes two places on, so that filling it leaves its end one place on.
  std::vector<std::uint64_t>& offsets = turned_.offsets;
  offsets.assign(x.rows + 2, 0);
  for_each_entry([&](std::size_t row, auto, auto) { ++offsets[row + 2]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  turned_.indices.resize(offsets.back());
  turned_.values.resize(sparse.values == nullptr ? 0 : offsets.back());
  for_each_entry([&](std::size_t row, std::size_t column, std::size_t at) {
    const std::size_t to = offsets[row + 1]++;
    turned_.indices[to] = static_cast<std::uint32_t>(column);
    if (sparse.values != nullptr) turned_.values[to] = sparse.values[at];
  });
  offsets.pop_back();

  MatrixView<T> rows = x;
  rows.sparse = turned_.view().sparse;
  rows.sparse.dense_columns = sparse.dense_columns;
  rows.sparse.dense_places = sparse.dense_places;
  return rows;
}

template <Real T>
void SparseChecker<T>::check_indices(const MatrixView<T>& x) {
  const Compressed<T>& sparse = x.sparse;
  const Indices indices = sparse.indices;
  const auto sorted = [&]<class Index>(Index) {
    return sorted_in_range(static_cast<const Index*>(indices.data), sparse.offsets,
                           sparse.first_row, x.rows, x.columns);
  };
  if (sparse.dense_columns == 0 &&
      (indices.wide ? sorted(std::uint64_t{}) : sorted(std::uint32_t{})))
    return;

  taken_.assign(x.columns, false);
  for (std::size_t k = 0; k < sparse.dense_columns; ++k) taken_[sparse.dense_place(k)] = true;
  for (std::size_t row = 0; row < x.rows; ++row) {
    const std::size_t first = sparse.offsets[sparse.first_row + row];
    const std::size_t last = sparse.offsets[sparse.first_row + row + 1];
    for (std::size_t at = first; at < last; ++at) {
      const std::size_t column = indices[at];
      if (column >= x.columns) reject_index({.row = row}, indices, at, x.columns, "columns");
      if (taken_[column]) throw Error({row, column}, "the index is repeated; it must come once");
      taken_[column] = true;
    }
    for (std::size_t at = first; at < last; ++at) taken_[indices[at]] = false;
  }
}

template class SparseChecker<float>;
template class SparseChecker<double>;

}  // namespace descent::detail
