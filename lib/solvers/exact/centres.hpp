#pragma once

#include "objective/problem.hpp"

// One far value drags a column's mean away from all its others, and subtracting that mean then
// costs them their digits. These find centres and sizes that belong to the rows that matter.

namespace descent::detail {

/// Centres the columns on their means under the rows' curvatures, if some column is so far from its
/// own that the Hessian has lost digits. `means` are in θ's coordinates. Returns whether any moved.
template <Real T>
bool centre_on(Problem<T>& problem, ConstSpan means, Span theta);

/// Whether a column's mean is over 30 deviations from its centre, given the Hessian's entries.
inline bool off_centre(double square, double with_intercept, double intercept) {
  return square > 0 && with_intercept / square * (with_intercept / intercept) > 0.999;
}

/// The median size of each column's nonzero values in a few rows, or 0. It is the greatest of any
/// rank's.
template <Real T>
Vector typical_sizes(Problem<T>& problem);

}  // namespace descent::detail
