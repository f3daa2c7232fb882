#pragma once

#include <cstddef>
#include <vector>

#include "linalg/vectors.hpp"

namespace descent::detail {

/// A = Q R for columns that come and go, each in time proportional to A's size.
class UpdatableQr {
 public:
  explicit UpdatableQr(std::size_t height) : height_(height) {}

  /// Adds a last column, which may stop short of the height. One that depends on the others gets a
  /// diagonal entry the size of its rounding.
  void append(ConstSpan column);
  void erase(std::size_t index);

  /// x = R⁻¹ x, and x = R⁻ᵀ x.
  void solve(Span x) const;
  void solve_transposed(Span x) const;

  /// y += factor Q x.
  void add_product(double factor, ConstSpan x, Span y) const;

 private:
  std::size_t height_;
  std::vector<Vector> q_;  ///< Both by columns.
  std::vector<Vector> r_;
};

}  // namespace descent::detail
