#pragma once

#include "kernels/dense/rows.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

namespace descent::detail {
namespace {

/// The end of a packed row: the lanes past it may be read, are finite, and meet zeros in θ.
template <class T>
struct PaddedPart : Part<T> {
  using Part<T>::Part;
  DESCENT_INLINE Vec<T> read(const T* from) const { return load(from); }
};

/// Rows narrower than a vector lie side by side, so they are read through a mask.
template <class T, size_t Vectors>
using PackedWidth = Width<T, Vectors, std::conditional_t<(Vectors > 1), PaddedPart<T>, Part<T>>>;

/// Hands out packed rows in order, and requests those to come.
template <class T, size_t Vectors = 0>
class RowCursor {
 public:
  DESCENT_INLINE explicit RowCursor(const PackedRows<T>& rows)
      : values_(rows.values),
        stride_(rows.stride),
        parameters_(rows.parameters),
        order_(rows.visit.order),
        left_(rows.visit.count),
        prefetchable_(rows.visit.prefetchable),
        ahead_(prefetchable_ == 0 ? 0 : rows_ahead(stride_ * sizeof(T))) {}

  [[nodiscard]] DESCENT_INLINE size_t left() const { return left_; }
  [[nodiscard]] DESCENT_INLINE T target(const T* row) const { return row[parameters_]; }
  [[nodiscard]] DESCENT_INLINE T weight(const T* row) const { return row[parameters_ + 1]; }
  [[nodiscard]] DESCENT_INLINE T offset(const T* row) const { return row[parameters_ + 2]; }

  /// Lanes that add up to −gain × the target. A dot that starts from them, with a gain of 1, is the
  /// row's residual as soon as it is summed.
  [[nodiscard]] DESCENT_INLINE Vec<T> less_target(const T* row, T gain = 1) const {
    return splat(target(row)) * splat(-gain / lanes<T>);
  }

  /// Returns the order of N rows that are to come, for the caller to request, or null.
  template <size_t N>
  DESCENT_INLINE const size_t* take(const T** out) {
    left_ -= N;
    if (order_ == nullptr) {
      for (size_t i = 0; i < N; ++i, values_ += stride_) out[i] = values_;
      return nullptr;
    }
    const size_t* coming = ahead_ + N <= prefetchable_ ? order_ + ahead_ : nullptr;
    prefetchable_ -= smaller(N, prefetchable_);
    for (size_t i = 0; i < N; ++i) out[i] = row_at(order_[i]);
    order_ += N;
    return coming;
  }

  [[nodiscard]] DESCENT_INLINE const T* row_at(size_t index) const {
    return values_ + index * stride_;
  }

  /// Requests rows [first, last) of those coming. Many at once would stall, and then leave memory
  /// idle.
  DESCENT_INLINE void request(const size_t* coming, size_t first, size_t last) const {
    for (size_t i = first; coming != nullptr && i < last; ++i) request(row_at(coming[i]));
  }

 private:
  DESCENT_INLINE void request(const T* row) const {
    if constexpr (Vectors == 0) {
      constexpr size_t most_head_bytes = 1024;  // After this the hardware takes over.
      prefetch_bytes(row, smaller(stride_ * sizeof(T), most_head_bytes));
    } else if (Vectors == 1 && stride_ < lanes<T>) {
      prefetch_vector(row);
    } else {
      // Rows start on a vector, so these touch every line.
      constexpr size_t step = line_bytes / sizeof(T);
      for (size_t at = 0; at + lanes<T> < Vectors * lanes<T>; at += step) prefetch(row + at);
      prefetch(row + stride_ - 1);
    }
  }

  const T* values_;
  size_t stride_;
  size_t parameters_;
  const size_t* order_;
  size_t left_;
  size_t prefetchable_;
  size_t ahead_;
};

}  // namespace
}  // namespace descent::detail
