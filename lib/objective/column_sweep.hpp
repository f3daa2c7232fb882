#pragma once

#include <cstddef>
#include <span>

#include "objective/problem.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

/// Passes through whole columns, for wide data. A tile of such rows is too large for any cache, so
/// a sweep by rows reads X twice. With the margins known beforehand, one reading gives the gradient
/// and also the margins of a vector whose entries each follow from their own slope.
template <Real T>
class ColumnSweep {
 public:
  /// Writes the vector's entries from `first` on, given the loss's gradient in them. It is called
  /// on many threads, and `first` is a multiple of the lanes.
  using Choose = FunctionRef<void(std::size_t first, ConstSpan gradient, Span entries)>;

  [[nodiscard]] static bool suits(const Problem<T>& problem);

  /// Allocates all that passes need. The problem must outlive it.
  explicit ColumnSweep(Problem<T>& problem);

  /// The mean loss at these margins. The gradient and the curvatures are then theirs.
  double loss_at(std::span<const T> margins);

  /// The mean loss at θ. It takes a pass unless θ is the last vector, or has no coefficients.
  double loss(ConstSpan theta);

  /// The intercept's part of the gradient, which needs no pass.
  [[nodiscard]] double& intercept_slope() { return gradient_.back(); }

  /// The loss's first two derivatives along these changes in the margins.
  [[nodiscard]] double slope_along(std::span<const T> changes) const;
  [[nodiscard]] double curvature_along(std::span<const T> changes) const;

  /// One pass. It finds the gradient, and makes a new vector.
  void run(Choose choose);

  [[nodiscard]] const Vector& gradient() const { return gradient_; }
  [[nodiscard]] const Vector& vector() const { return vector_; }
  [[nodiscard]] std::span<const T> margins() const { return margins_; }  ///< The vector's.

 private:
  Problem<T>& problem_;
  const RowBlock<T>& rows_;
  double share_;  ///< Of a unit of weight.
  Slices slices_;
  Vector gradient_;
  Vector vector_;
  Buffer<T> coefficients_;  ///< The vector, in the user's units.
  Buffer<T> margins_;
  Buffer<T> partial_margins_;  ///< Of each slice of the columns.
  Buffer<T> slopes_;
  Buffer<T> curvatures_;
};

}  // namespace descent::detail
