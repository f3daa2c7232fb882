#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <descent/sparse.hpp>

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

/// The stored entries of one row.
template <class Index, Real T>
struct Entries {
  const Index* columns;
  const T* values;  ///< Null stands for ones.
  std::size_t count;

  [[nodiscard]] T value(std::size_t k) const { return values == nullptr ? T{1} : values[k]; }
};

/// Σ term(k) for k below `count`.
template <class Term>
auto sum_terms(std::size_t count, Term term) {
  std::array<decltype(term(0)), 4> sums{};  // Apart, so that no addition waits for the last.
  std::size_t k = 0;
  for (; k + 4 <= count; k += 4) {
    sums[0] += term(k);
    sums[1] += term(k + 1);
    sums[2] += term(k + 2);
    sums[3] += term(k + 3);
  }
  for (; k < count; ++k) sums[0] += term(k);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// Σ value × vector[column].
template <class Index, Real T>
[[gnu::flatten]] inline T dot(const Entries<Index, T> row, const T* vector) {
  if (row.values == nullptr)
    return sum_terms(row.count, [&](std::size_t k) { return vector[row.columns[k]]; });
  return sum_terms(row.count,
                   [&](std::size_t k) { return row.values[k] * vector[row.columns[k]]; });
}

/// vector[column] += a × value.
template <class Index, Real T, class Number>
void axpy(Number a, const Entries<Index, T> row, Number* vector) {
  if (row.values == nullptr) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < row.count; ++k) vector[row.columns[k]] += a;
  } else {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < row.count; ++k) vector[row.columns[k]] += a * row.values[k];
  }
}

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

  /// Calls body(Index{}) with that type.
  void with_index(auto body) const {
    x_.sparse.indices.wide ? body(std::uint64_t{}) : body(std::uint32_t{});
  }

  /// These ask memory for a row that is wanted soon. The second reads its offset.
  void request_offset(std::size_t row) const {
    __builtin_prefetch(address(x_.sparse.offsets, x_.sparse.first_row + row));
  }

  void request_entries(std::size_t row) const {
    const Compressed<T>& sparse = x_.sparse;
    const std::size_t first = start(row);
    const std::size_t last = std::min(start(row + 1), first + 256);  // Hardware follows from there.
    request(address(sparse.indices, first), address(sparse.indices, last));
    if (sparse.values != nullptr) request(sparse.values + first, sparse.values + last);
    for (std::size_t k = 0; k < sparse.dense_columns; ++k)
      __builtin_prefetch(x_.data + x_.offset(row, k));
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
    const auto* last = static_cast<const std::byte*>(end);
    for (const auto* line = static_cast<const std::byte*>(first); line < last; line += cache_line)
      __builtin_prefetch(line);
    __builtin_prefetch(last);
  }

  std::size_t copy(std::size_t row, const Centring<T>& centring, std::uint32_t* columns,
                   T* values) const;
  void walk(std::size_t row, const Centring<T>& centring, auto&& visit) const;
  void visit_centred_zeros(std::size_t row, const Centring<T>& centring, Visit visit) const;

  MatrixView<T> x_;
};

}  // namespace descent::detail
