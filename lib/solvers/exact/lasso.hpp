#pragma once

#include <vector>

#include "linalg/square.hpp"
#include "objective/penalty.hpp"
#include "runtime/function_ref.hpp"

namespace descent::detail {

/// gradient·d + |Aᵀ d|² / 2 + Σ l1 |θ + d|, within any bounds. It takes the Hessian's root A, a
/// lower triangle, since the Hessian itself may have lost the digits that decide the answer.
struct LassoModel {
  const Square& root;
  const Penalty& penalty;
  const std::vector<bool>& held;  ///< Parameters that must not move.
  bool well_scaled;               ///< If not, coordinate descent cannot tell when it is done.
};

/// Writes the step d to the model's minimum, with exact zeros in θ + d, and returns how far the
/// model falls. `poll` is called now and then, and may throw.
double lasso_step(const LassoModel& model, ConstSpan theta, ConstSpan gradient, Span step,
                  FunctionRef<void()> poll);

}  // namespace descent::detail
