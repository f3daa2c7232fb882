#pragma once

#include <cstddef>

#include "linalg/square.hpp"
#include "linalg/vectors.hpp"
#include "runtime/function_ref.hpp"

namespace descent::detail {

/// A = L Lᵀ for a symmetric matrix that may be singular.
class Cholesky {
 public:
  /// Given a column, its diagonal entry and what earlier columns leave of that, returns the pivot
  /// to use, or 0 to leave the column out.
  using ChoosePivot = FunctionRef<double(std::size_t column, double diagonal, double remainder)>;

  Cholesky() = default;
  explicit Cholesky(std::size_t capacity);

  /// Where to put A's lower triangle.
  [[nodiscard]] Square& matrix() { return matrix_; }

  /// Factors the leading `size` rows in place.
  void factor(std::size_t size, std::size_t threads, ChoosePivot choose);

  /// The same, with no pivot below `least` times its diagonal entry. Zero columns are left out.
  /// Returns the least such ratio.
  double factor_damped(std::size_t size, std::size_t threads, double least);

  /// x = A⁻¹ x, with 0 for the columns left out.
  void solve(Span x) const;

  /// The least-squares coefficients of a column on those kept before it.
  [[nodiscard]] Vector regression(std::size_t column) const;

 private:
  void back_substitute(Span x) const;

  Square matrix_;
  Vector inverses_;  ///< Of L's diagonal.
  Buffer<double> slab_room_;
};

}  // namespace descent::detail
