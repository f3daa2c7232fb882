#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "objective/problem.hpp"

// The proofs that a fit ends on. docs/auto.md derives them.

namespace descent::detail {

/// A bound on J − J* from a point's loss and smooth gradient, by duality. It is infinite unless the
/// penalty makes it finite. `gradient_noise` is the error in a scaled column's slope.
template <Real T>
double duality_gap(const Problem<T>& problem, ConstSpan theta, ConstSpan gradient, double value,
                   double gradient_noise);

/// The least error to expect in the slope of a column whose mean square is 1.
template <Real T>
double gradient_noise(const Problem<T>& problem, double value);

/// A bound on any row's margin, with no pass. It is infinite if the rows have weights.
template <Real T>
double margin_bound(const Problem<T>& problem, ConstSpan theta);

/// Newton's step at θ, from a Hessian that may have been measured elsewhere.
struct NewtonStep {
  ConstSpan measured_at;
  ConstSpan theta;
  ConstSpan step;
  double decrement;
  double conditioning = HUGE_VAL;  ///< As in Hessian, if it is known.
};

/// Whether the gap is at most `allowed`, given how far the rows' curvatures can have fallen since
/// they were measured, and would fall over the step. It may cost a pass.
template <Real T>
bool decrement_proves(Problem<T>& problem, const NewtonStep& newton, double allowed);

/// How far a kinked loss's J may be above its minimum, at the minimiser of its rounded form. One
/// pass.
template <Real T>
double rounding_gap(Problem<T>& rounded, ConstSpan theta);

/// Whether a row's loss ends at a margin, past which it is flat.
bool is_hinged(const Family& family);

/// Whether some row is at most so far from that margin. One pass.
template <Real T>
bool hangs_on_hinge(Problem<T>& problem, ConstSpan theta, double most_depth);

/// Whether the loss has rows that only infinity would fit, for some targets.
bool has_escapes(const Family& family);

/// Whether nothing holds some coefficient back from following them.
template <Real T>
bool may_run_away(const Problem<T>& problem) {
  return (!problem.penalty().any() || problem.penalty().free_features() != 0) &&
         has_escapes(problem.family());
}

/// Whether a fit counts as separable when such rows have this share of the weight.
bool is_separable(const Family& family, double share);

/// Whether θ puts every row with weight on the side of its class. One pass.
template <Real T>
bool classifies_every_row(Problem<T>& problem, ConstSpan theta);

/// A direction along which some rows come to fit perfectly, and no other row's margin changes.
struct Recession {
  std::vector<std::size_t> features;  ///< Those that run away.
  double share = 0;                   ///< Of the weight, in those rows.
};

/// The part of x in the span of some vectors, which may be cut short, in order of length.
Vector projection(ConstSpan x, std::vector<Vector> vectors);

/// Tries `wanted`, θ's part in the Hessian's null space, less what the penalty holds back. If it is
/// such a direction, θ moves along it to where J is its infimum to rounding. One pass.
template <Real T>
std::optional<Recession> follow_recession(Problem<T>& problem, ConstSpan wanted, Span theta);

/// The same for θ's part in the columns that have no curvature left, given the Hessian's diagonal.
/// It takes no pass if there are none.
template <Real T>
std::optional<Recession> follow_flat_columns(Problem<T>& problem, ConstSpan diagonal, Span theta);

}  // namespace descent::detail
