#pragma once

#include <optional>
#include "objective/problem.hpp"
#include "solvers/exact/continuation.hpp"
#include "solvers/exact/convergence.hpp"
#include "solvers/exact/line_search.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {

/// The point that a method stands at, and the moves that all methods make from it.
template <Real T>
class Iterate {
 public:
  /// As Problem::loss. A method may measure something of its own in the same pass.
  using Pass = FunctionRef<double(ConstSpan theta, Span gradient)>;

  struct Point {
    Vector theta;
    Vector gradient;  ///< Of all but the L1 penalty.
    double value = 0;
  };

  Iterate(Problem<T>& problem, Vector start, Goal goal);
  Iterate(const Iterate&) = delete;
  Iterate& operator=(const Iterate&) = delete;
  ~Iterate() { restore_corner(); }

  /// Whoever changes θ through this must evaluate again.
  [[nodiscard]] Point& here() { return here_; }
  [[nodiscard]] const Point& here() const { return here_; }
  [[nodiscard]] const Point& before() const { return other_; }       ///< After a move.
  [[nodiscard]] double step_length() const { return step_length_; }  ///< Or a trial's.

  void evaluate(Pass pass) { evaluate(here_, pass); }
  void evaluate();

  /// After the first evaluation, goes back to no coefficients if the value is more than `most`
  /// times theirs, since so far out a link's curvature says nothing about the way back. Then starts
  /// the stages of a loss with a corner. Returns whether it must be evaluated again.
  bool settle(double most);

  /// Moves along the step by a line search, and returns whether it could. With `in_orthant`,
  /// parameters with an L1 penalty stop at zero. All stop at their bounds.
  bool search(ConstSpan step, double longest, bool in_orthant, Pass pass);

  /// After a move on a quadratic, whose gradient is linear, goes to the minimum on that line with
  /// no pass. L-BFGS then takes the steps of conjugate gradients.
  void go_to_line_minimum();

  /// Newton's steps move a row that only infinity would fit by 1 each, for ever. This takes enough
  /// of them at once to saturate such rows, unless that harms the others. Returns the length or 0.
  double leap(ConstSpan step);

  /// A far row at the very end of its hinge has next to no slope, and yet its curvature holds its
  /// column still, so the decrement proves nothing. This stretches θ a little to let such rows go,
  /// and lends no curvature until the next search; rows that are needed come back. Returns the
  /// share that was added to θ, which must then be evaluated, or nothing if it is not due.
  std::optional<double> release_hinges();

  /// Takes a last step, whose effect on the value is too small to search by.
  void finish(ConstSpan step, double decrement);

  /// Goes on to the next stage if there is one and this one is done. It must then be evaluated.
  bool next_stage(double decrement, bool ended);
  [[nodiscard]] int stages_left() const { return stages_.left(); }

  /// The gap that a decrement may have missed, if its Hessian came from the last evaluation and so
  /// holds the curvature that was then lent to the rows past a corner.
  [[nodiscard]] double hidden_gap(double decrement, GapScale scale) const;

  /// Lends less from now on, as the gap closes.
  void observe_gap(double gap, GapScale scale);

  /// The value with the loss's own corner, which may cost a pass.
  double true_value();

  /// `curvatures` is the Hessian's diagonal, or a guess at it.
  [[nodiscard]] GapScale gap_scale(ConstSpan curvatures) const;

  /// Whether the problem needs more digits than T has, and double would give them.
  [[nodiscard]] bool needs_double(GapScale scale) const;

  /// Whether nothing but rounding is left of the targets. No value is negative, so that is a proof.
  [[nodiscard]] bool fits_exactly() const {
    return !problem_.penalty().any() && here_.value <= 1e3 * Gap<T>::none * problem_.null_loss();
  }

  /// Whether θ itself separates the classes. It looks only when the value suggests so.
  bool separates();

 private:
  void evaluate(Point& point, Pass pass);
  bool move_unless_worse(ConstSpan step, double length, double slack);
  void restore_corner();

  Problem<T>& problem_;
  Continuation stages_;
  Point here_;
  Point other_;
  double step_length_ = 1;
  double gradient_error_ = 1;  ///< Of one that was extrapolated, as a multiple of a measured one's.
  double suspicious_value_;
  double widest_corner_;
  bool released_ = false;
  int releases_ = 0;
  int leaps_left_ = 8;  ///< A far row that the others pull back would otherwise leap for ever.
};

}  // namespace descent::detail
