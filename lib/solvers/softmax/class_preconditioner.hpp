#pragma once

#include <vector>

#include "solvers/softmax/class_parameters.hpp"

namespace descent::detail {

/// A rough inverse of softmax's Hessian that treats each class alone. It starts as a diagonal, and
/// buys a better form once as much has been spent on passes as that costs.
class ClassPreconditioner {
 public:
  /// It starts as the diagonal with no coefficients. Both must outlive it.
  ClassPreconditioner(const ClassParameters& parameters, ClassCurvature& curvature);

  /// Counts passes that it has served, at a point with this value, and measures again if that is
  /// due. No form is bought that costs more than the passes that seem to be left.
  void review(ConstSpan theta, double value, double passes, double passes_left);

  /// Two passes.
  void measure_diagonal(ClassPoint at);

  /// Allows for so many times each column's mean square on the diagonal. Returns all that is then
  /// added to the loss's own, L2 included.
  Vector damp(double damping);

  /// Goes back to the diagonal, for when the centres have moved.
  void forget() { blocks_.clear(); }

  /// The loss's own, as last measured.
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }
  [[nodiscard]] const Vector& with_intercept() const { return with_intercept_; }

  /// x = M⁻¹ x, on the parameters that are not held at this point with these residuals.
  void solve(ConstSpan theta, ConstSpan residuals, Span x) const;

 private:
  /// Of so many blocks: none, one for all the classes, or one for each. Infinite if they are
  /// barred.
  [[nodiscard]] double cost_of(std::size_t blocks) const;
  void measure(ConstSpan theta, std::size_t blocks);
  [[nodiscard]] Vector additions(double damping) const;
  void invert_diagonal(ConstSpan added);

  const ClassParameters& parameters_;
  ClassCurvature& curvature_;
  ParameterShape shape_;
  Vector diagonal_;
  Vector with_intercept_;
  Vector means_;    ///< Of each column under each class's curvature.
  Vector factors_;  ///< The inverse of the diagonal about those means, or a shared block's scales.
  std::vector<Cholesky> blocks_;
  double passes_ = 0;
  double measured_after_ = 0;
  double measured_value_ = HUGE_VAL;
};

}  // namespace descent::detail
