#pragma once

#include <cstddef>
#include <span>

#include "objective/problem.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

/// Passes through whole columns, for wide data. A tile of such rows is too large for any cache, so
/// a sweep by rows reads X twice. With the margins known beforehand, one reading gives the gradient
/// and also the margins of a `chosen` vector, such as the next θ or a direction, whose entries each
/// follow from their own slope.
template <Real T>
class ColumnSweep {
 public:
  /// Writes the chosen entries from `first` on, given the loss's gradient in them. It is called
  /// on many threads, and `first` is a multiple of the lanes.
  using Choose = FunctionRef<void(std::size_t first, ConstSpan gradient, Span entries)>;

  [[nodiscard]] static bool suits(const Problem<T>& problem);

  /// Allocates all that passes need. The problem must outlive it.
  explicit ColumnSweep(Problem<T>& problem);

  /// The mean loss at these margins. The gradient and the curvatures are then theirs.
  double loss_at(std::span<const T> margins);

  /// The mean loss at θ. It takes a pass unless θ was chosen last, or has no coefficients.
  double loss(ConstSpan theta);

  /// The intercept's part of the gradient, which is known before the pass, and may be changed.
  [[nodiscard]] double& intercept_slope() { return gradient_.back(); }

  /// The loss's first two derivatives along these changes in the margins.
  [[nodiscard]] double slope_along(std::span<const T> changes) const;
  [[nodiscard]] double curvature_along(std::span<const T> changes) const;

  /// One pass. It finds the gradient, and chooses anew.
  void run(Choose choose);

  [[nodiscard]] const Vector& gradient() const { return gradient_; }
  [[nodiscard]] const Vector& chosen() const { return chosen_; }
  [[nodiscard]] std::span<const T> margins() const { return margins_; }  ///< Of that.

 private:
  Problem<T>& problem_;
  const RowBlock<T>& rows_;
  double share_;  ///< Of a unit of weight.
  Slices slices_;
  Vector gradient_;
  Vector chosen_;
  Buffer<T> coefficients_;  ///< The chosen ones, in the user's units.
  Buffer<T> margins_;
  Buffer<T> partial_margins_;  ///< Of each slice of the columns.
  Buffer<T> slopes_;
  Buffer<T> curvatures_;
};

}  // namespace descent::detail
