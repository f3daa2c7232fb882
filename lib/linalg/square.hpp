#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "runtime/memory.hpp"

namespace descent::detail {

/// A square matrix of doubles, stored by rows that start on cache lines.
class Square {
 public:
  Square() = default;
  explicit Square(std::size_t size)
      : size_(size),
        stride_(spread_stride<double>(size)),
        values_(checked_product(size, stride_)) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  [[nodiscard]] std::span<double> values() { return values_; }
  double* operator[](std::size_t row) { return values_.data() + row * stride_; }
  const double* operator[](std::size_t row) const { return values_.data() + row * stride_; }

  /// Copies the lower triangle into the upper.
  void mirror() {
    constexpr std::size_t band = 32;  // Rows whose lines stay in cache while they are read across.
    for (std::size_t first = 0; first < size_; first += band) {
      for (std::size_t j = 0; j < std::min(size_, first + band); ++j) {
        for (std::size_t i = std::max(first, j + 1); i < std::min(size_, first + band); ++i) {
          (*this)[j][i] = (*this)[i][j];
        }
      }
    }
  }

 private:
  std::size_t size_ = 0;
  std::size_t stride_ = 0;
  Buffer<double> values_;
};

}  // namespace descent::detail
