#pragma once

#include "objective/column_sweep.hpp"

namespace descent::detail {

template <Real T>
bool takes_conjugate_steps(const Problem<T>& problem) {
  return ColumnSweep<T>::suits(problem) && !problem.penalty().has_corners() &&
         !problem.properties().piecewise;
}

/// Preconditioned conjugate gradients, after Polak and Ribière, for a smooth objective on wide
/// columns. It carries the margins along, so that a step reads X only once, and its line search
/// not at all.
template <Real T>
class ConjugateSteps {
 public:
  /// `diagonal` is the preconditioner. Both must outlive it.
  ConjugateSteps(Problem<T>& problem, const Vector& diagonal);

  /// The loss at the first point.
  double start_at(ConstSpan theta);

  /// As Problem::loss, for the θ that lies `length` along the planned step.
  double loss(ConstSpan theta, double length, Span gradient);

  /// Moves to the last θ, whose smooth gradient is given, and writes the next step.
  void plan(ConstSpan gradient, Span step);

  /// Whether the steps have cancelled so much that the carried margins have fewer digits than a
  /// pass would give them.
  [[nodiscard]] bool drifted(ConstSpan theta) const;

 private:
  double loss_along(double multiple);
  double best_multiple(double slope);
  [[nodiscard]] double size_of(ConstSpan vector) const;

  Problem<T>& problem_;
  const Vector& diagonal_;
  ColumnSweep<T> sweep_;
  Vector direction_;
  Vector gradient_;  ///< Where the direction was chosen.
  Buffer<T> margins_;
  Buffer<T> trial_margins_;
  Buffer<T> direction_margins_;
  double loss_ = 0;            ///< At the last θ.
  double steepest_slope_ = 0;  ///< At that θ, along the preconditioned gradient.
  double planned_ = 0;         ///< The step, as a multiple of the direction.
  double taken_ = 0;           ///< Likewise, the last trial.
  double travelled_ = 0;       ///< The sizes of the first point and of all steps.
};

}  // namespace descent::detail
