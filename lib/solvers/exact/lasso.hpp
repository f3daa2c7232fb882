#pragma once

#include "linalg/cholesky.hpp"
#include "linalg/square.hpp"
#include "objective/penalty.hpp"

namespace descent::detail {

/// The step d that minimises gradient·d + dᵀ hessian d / 2 + Σ l1 |θ + d|, with exact zeros in θ +
/// d. `hessian` has both triangles. `scratch` has room for it, and `least_pivot` is as in Cholesky.
void lasso_step(const Square& hessian, const Penalty& penalty, ConstSpan theta, ConstSpan gradient,
                Cholesky& scratch, double least_pivot, Span step);

}  // namespace descent::detail
