#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <utility>

namespace descent {

/// The two types that the library computes in.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// Contiguous numbers that outlive the expression naming them: no temporary containers.
template <class Range>
concept Borrowed = std::ranges::contiguous_range<Range> && std::ranges::borrowed_range<Range>;

enum class Layout { column_major, row_major };

/// Integers of 32 or 64 bits, signed or not, in the caller's memory.
struct Indices {
  const void* data = nullptr;
  bool wide = false;  ///< Whether they have 64 bits.

  Indices() = default;

  template <std::integral Integer>
    requires(sizeof(Integer) == 4 || sizeof(Integer) == 8)
  Indices(const Integer* first) noexcept : data(first), wide(sizeof(Integer) == 8) {}

  /// Unchecked. A negative one comes back too large for any matrix.
  [[nodiscard]] std::size_t operator[](std::size_t at) const noexcept {
    return wide ? static_cast<const std::uint64_t*>(data)[at]
                : static_cast<const std::uint32_t*>(data)[at];
  }
};

/// The entries of a sparse matrix. The functions in sparse.hpp fill it in.
template <Real T>
struct Compressed {
  Indices offsets{};  ///< Where each row's entries start, and the last one's end. Null if dense.
  Indices indices{};  ///< Each entry's column.
  const T* values = nullptr;          ///< Null if every entry is 1.
  std::size_t entries = 0;            ///< The length of `indices`.
  Layout layout = Layout::row_major;  ///< If column-major, rows and columns change roles above.
  std::size_t first_row = 0;          ///< Of the view, among the stored rows.
  std::size_t stored_rows = 0;
  std::size_t dense_columns = 0;              ///< Columns that the view's `data` holds instead.
  const std::size_t* dense_places = nullptr;  ///< Which they are, rising. Null for the first ones.

  [[nodiscard]] std::size_t dense_place(std::size_t k) const noexcept {
    return dense_places == nullptr ? k : dense_places[k];
  }
};

template <Real T>
struct MatrixView;

namespace detail {

void require_elements(std::size_t held, std::size_t rows, std::size_t columns);

template <Real T>
T sparse_element(const MatrixView<T>& x, std::size_t row, std::size_t column) noexcept;

}  // namespace detail

/// A matrix in the caller's memory, at any alignment. A column is one feature. It is dense, or
/// sparse with perhaps some dense columns.
template <Real T>
struct MatrixView {
  const T* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;  ///< Elements from one column to the next, or one row if row-major.
  Layout layout = Layout::column_major;
  Compressed<T> sparse{};

  [[nodiscard]] bool is_sparse() const noexcept { return sparse.offsets.data != nullptr; }

  /// The columns that `data` holds.
  [[nodiscard]] std::size_t dense_columns() const noexcept {
    return is_sparse() ? sparse.dense_columns : columns;
  }

  /// Where an element of those lies in `data`.
  [[nodiscard]] std::size_t offset(std::size_t row, std::size_t column) const noexcept {
    return layout == Layout::column_major ? column * stride + row : row * stride + column;
  }

  /// One element, unchecked. In a sparse matrix it is a search.
  [[nodiscard]] T operator()(std::size_t row, std::size_t column) const noexcept {
    return is_sparse() ? detail::sparse_element(*this, row, column) : data[offset(row, column)];
  }

  /// `count` rows from `first`, unchecked and without a copy.
  [[nodiscard]] MatrixView slice(std::size_t first, std::size_t count) const noexcept {
    MatrixView part = *this;
    if (dense_columns() != 0) part.data += offset(first, 0);
    part.rows = count;
    part.sparse.first_row += first;
    return part;
  }
};

/// Views columns that start `stride` elements apart; 0 means no gaps.
template <Real T>
[[nodiscard]] MatrixView<T> column_major(const T* data, std::size_t rows, std::size_t columns,
                                         std::size_t stride = 0) noexcept {
  return {data, rows, columns, stride == 0 ? rows : stride, Layout::column_major};
}

/// Views rows that start `stride` elements apart; 0 means no gaps.
template <Real T>
[[nodiscard]] MatrixView<T> row_major(const T* data, std::size_t rows, std::size_t columns,
                                      std::size_t stride = 0) noexcept {
  return {data, rows, columns, stride == 0 ? columns : stride, Layout::row_major};
}

/// Views a container as columns. Throws Error unless it holds rows × columns values.
template <Borrowed Range>
[[nodiscard]] auto column_major(Range&& values, std::size_t rows, std::size_t columns) {
  detail::require_elements(std::ranges::size(values), rows, columns);
  return column_major(std::ranges::data(values), rows, columns);
}

/// Views a container as rows. Throws Error unless it holds rows × columns values.
template <Borrowed Range>
[[nodiscard]] auto row_major(Range&& values, std::size_t rows, std::size_t columns) {
  detail::require_elements(std::ranges::size(values), rows, columns);
  return row_major(std::ranges::data(values), rows, columns);
}

namespace detail {

/// Frees a block of zeroed, cache-line-aligned memory.
struct Release {
  std::size_t bytes = 0;
  void operator()(void* block) const noexcept;
};

}  // namespace detail

/// An owning column-major matrix, laid out as the kernels like it: columns start on cache lines,
/// never a multiple of 4 KiB apart, and on huge pages when large. It moves and does not copy.
template <Real T>
class Matrix {
 public:
  Matrix() = default;

  /// Zeros; a large matrix takes memory as it is written. Throws Error if the size overflows.
  Matrix(std::size_t rows, std::size_t columns);

  /// A dense copy of `source`, in O(rows × columns).
  explicit Matrix(const MatrixView<T>& source);

  /// A matrix that was moved from is empty.
  Matrix(Matrix&& other) noexcept { *this = std::move(other); }
  Matrix& operator=(Matrix&& other) noexcept {
    rows_ = std::exchange(other.rows_, 0);
    columns_ = std::exchange(other.columns_, 0);
    stride_ = std::exchange(other.stride_, 0);
    values_ = std::move(other.values_);
    return *this;
  }
  ~Matrix() = default;

  [[nodiscard]] std::size_t rows() const noexcept { return rows_; }
  [[nodiscard]] std::size_t columns() const noexcept { return columns_; }
  [[nodiscard]] std::size_t stride() const noexcept { return stride_; }

  /// The first of a column's rows() values, unchecked.
  [[nodiscard]] T* column(std::size_t index) noexcept { return values_.get() + index * stride_; }
  [[nodiscard]] const T* column(std::size_t index) const noexcept {
    return values_.get() + index * stride_;
  }

  /// One element, unchecked.
  T& operator()(std::size_t row, std::size_t index) noexcept { return column(index)[row]; }
  T operator()(std::size_t row, std::size_t index) const noexcept { return column(index)[row]; }

  /// Forgets the rows past `rows`, in O(1).
  void truncate(std::size_t rows) noexcept { rows_ = rows < rows_ ? rows : rows_; }

  /// A view that lasts as long as the matrix, moves included.
  [[nodiscard]] MatrixView<T> view() const& noexcept {
    return {values_.get(), rows_, columns_, stride_, Layout::column_major};
  }
  void view() const&& = delete;

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t stride_ = 0;
  std::unique_ptr<T, detail::Release> values_;
};

}  // namespace descent
