#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <descent/sparse.hpp>

#include "data/entries.hpp"
#include "kernels/table.hpp"
#include "runtime/function_ref.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

/// What is subtracted from the columns. A zero that is centred is no longer zero, so a sparse
/// column has a centre only if it needs one to keep its digits.
template <Real T>
struct Centring {
  const T* centres = nullptr;  ///< Null stands for zeros.
  CentredColumns listed{};     ///< Exactly those whose centre is not zero.
};

/// A checked view of compressed rows, and perhaps of dense columns among them.
template <Real T>
class CompressedRows {
 public:
  using Visit = FunctionRef<void(std::size_t column, T value)>;
  using VisitRun = FunctionRef<void(const MatrixView<T>& columns, std::size_t place)>;

  CompressedRows() = default;
  explicit CompressedRows(const MatrixView<T>& x) : x_(x) {}

  [[nodiscard]] const MatrixView<T>& view() const { return x_; }

  /// Where a row's entries start, among those of the whole stored matrix.
  [[nodiscard]] std::size_t start(std::size_t row) const {
    return x_.sparse.offsets[x_.sparse.first_row + row];
  }

  /// The values that so many rows hold, the dense ones included.
  [[nodiscard]] std::size_t values_in(std::size_t first, std::size_t count) const {
    return start(first + count) - start(first) + count * x_.sparse.dense_columns;
  }

  /// `Index` must be as wide as the indices are.
  template <class Index>
  [[nodiscard]] Entries<Index, T> entries(std::size_t row) const {
    const Compressed<T>& sparse = x_.sparse;
    const std::size_t first = start(row);
    return {static_cast<const Index*>(sparse.indices.data) + first,
            sparse.values == nullptr ? nullptr : sparse.values + first, start(row + 1) - first};
  }

  /// Calls body(i, entries) for so many rows, with i from 0. Short rows leave no time for anything
  /// but their entries, so all else is looked up once.
  [[gnu::flatten]] void for_each_row(std::size_t first, std::size_t count, auto body) const {
    const Indices offsets = x_.sparse.offsets;
    const std::size_t next = x_.sparse.first_row + first + 1;
    const auto loop = [&]<class Index>(const Index* indices, const T* values) {
      for (std::size_t i = 0, at = offsets[next - 1]; i < count; ++i) {
        const std::size_t end = offsets[next + i];
        body(i, Entries<Index, T>{indices + at, advanced(values, at), end - at});
        at = end;
      }
    };
    const auto on = [&](const auto* indices) {
      x_.sparse.values == nullptr ? loop(indices, nullptr) : loop(indices, x_.sparse.values);
    };
    x_.sparse.indices.wide ? on(static_cast<const std::uint64_t*>(x_.sparse.indices.data))
                           : on(static_cast<const std::uint32_t*>(x_.sparse.indices.data));
  }

  /// These ask memory for a row that is wanted soon, and once. The others read its offset.
  void request_offset(std::size_t row) const {
    prefetch(address(x_.sparse.offsets, x_.sparse.first_row + row));
  }

  void request_indices(std::size_t row) const {
    request(address(x_.sparse.indices, start(row)), address(x_.sparse.indices, start(row + 1)));
  }

  void request_values(std::size_t row) const {
    const Compressed<T>& sparse = x_.sparse;
    if (sparse.values != nullptr)
      request(sparse.values + start(row), sparse.values + start(row + 1));
    for (std::size_t k = 0; k < sparse.dense_columns; ++k) prefetch(x_.data, x_.offset(row, k));
  }

  /// Asks for the elements of a vector that a row will need. It reads the row's indices.
  void request_elements(std::size_t row, const auto* vector) const {
    for_each_row(row, 1, [=](std::size_t, auto own) {
      for (std::size_t k = 0; k < own.count; ++k) prefetch(vector, own.columns[k]);
    });
  }

  /// Whether only dense columns are centred, so that the entries serve as they are stored.
  [[nodiscard]] bool keeps_zeros(const Centring<T>& centring) const;

  /// Visits a row's centred values: the dense ones, the stored ones, and the centred zeros.
  void visit(std::size_t row, const Centring<T>& centring, Visit visit) const;

  /// The same as arrays. Unless they are stored so, they go into room for a whole row.
  Entries<std::uint32_t, T> unpack(std::size_t row, const Centring<T>& centring,
                                   std::uint32_t* columns, T* values) const {
    if (!x_.sparse.indices.wide && x_.sparse.dense_columns == 0 && centring.listed.count == 0)
      return entries<std::uint32_t>(row);
    return {columns, values, copy(row, centring, columns, values)};
  }

  /// Visits the dense columns of some rows in runs of neighbours, which the dense kernels can take.
  void for_each_dense_run(std::size_t first_row, std::size_t rows, VisitRun visit) const;

  /// Adds to each column's count of values.
  void count_entries(std::size_t first, std::size_t count, double* counts) const;

  /// Appends a row to a matrix with no dense places.
  void append_to(SparseMatrix<T>& matrix, std::size_t row) const;

 private:
  static const std::byte* address(const Indices& indices, std::size_t at) {
    return static_cast<const std::byte*>(indices.data) + at * (indices.wide ? 8 : 4);
  }

  static void request(const void* first, const void* end) {
    constexpr std::size_t most_bytes = 2048;  // Hardware follows from there.
    const auto* from = static_cast<const std::byte*>(first);
    const std::size_t bytes =
        std::min<std::size_t>(static_cast<const std::byte*>(end) - from, most_bytes);
    for (std::size_t at = 0; at < bytes; at += cache_line) prefetch<true>(from, at);
    prefetch<true>(from, bytes);
  }

  std::size_t copy(std::size_t row, const Centring<T>& centring, std::uint32_t* columns,
                   T* values) const;
  void walk(std::size_t row, const Centring<T>& centring, auto&& visit) const;
  void visit_centred_zeros(std::size_t row, const Centring<T>& centring, Visit visit) const;

  MatrixView<T> x_;
};

}  // namespace descent::detail
