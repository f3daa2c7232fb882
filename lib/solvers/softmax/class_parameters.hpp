#pragma once

#include <cstdint>
#include <vector>

#include "solvers/softmax/class_curvature.hpp"

namespace descent::detail {

/// The largest dense matrix that is factored: two of them take about 128 MiB.
inline constexpr std::size_t most_factored = 2900;

/// Which of a softmax model's parameters may move, and how. The loss does not change when one
/// number is added to all of a feature's coefficients.
class ClassParameters {
 public:
  /// `mean_squares` are the columns'. Both it and the penalty must outlive this.
  ClassParameters(ParameterShape shape, const Penalty& penalty, const Vector& mean_squares);

  [[nodiscard]] ParameterShape shape() const { return shape_; }
  [[nodiscard]] const Penalty& penalty() const { return penalty_; }
  [[nodiscard]] double mean_square(std::size_t feature) const { return mean_squares_[feature]; }

  /// Whether a feature, or the intercept, has no L1 and no bounds. Its coefficients then sum to 0.
  [[nodiscard]] bool levelled(std::size_t feature) const {
    return penalty_.l1()[feature] == 0 && !penalty_.bounds(feature);
  }
  [[nodiscard]] bool unpenalised(std::size_t feature) const {
    return penalty_.l1()[feature] == 0 && penalty_.l2()[feature] == 0;
  }
  /// Whether it is constant or redundant, and so stays at 0.
  [[nodiscard]] bool fixed(std::size_t feature) const { return fixed_[feature] != 0; }

  /// Makes each levelled feature's values sum to 0, and each fixed one's 0.
  void level(Span x) const;

  /// Brings the sum of each bounded feature with no penalty as near 0 as its bounds allow. Nothing
  /// else keeps it from drifting until it swamps the differences. It also confines θ.
  void level_within_bounds(Span theta) const;

  /// Writes the least subgradient, given the gradient of all that is smooth.
  void find_residuals(ConstSpan theta, ConstSpan gradient, Span out) const;

  /// Whether the penalty holds θ[j] where it is, given that residual.
  [[nodiscard]] bool held(std::size_t j, double theta, double residual) const {
    return residual == 0 && penalty_.has_corners() && penalty_.at_corner(j, theta);
  }

  /// Drops the parts of a step that would leave a corner against its residual.
  void keep_to_orthant(ConstSpan theta, ConstSpan residuals, Span step) const;

  /// Fixes each feature with no penalty that earlier such ones explain, to `least` of its mean
  /// square. One pass. Returns whether there is any.
  bool fix_redundant(ClassCurvature& curvature, double least);
  void release(std::size_t feature) { fixed_[feature] = 0; }

 private:
  ParameterShape shape_;
  const Penalty& penalty_;
  const Vector& mean_squares_;
  std::vector<std::uint8_t> fixed_;
};

}  // namespace descent::detail
