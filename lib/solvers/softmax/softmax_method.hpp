#pragma once

#include <memory>

#include "objective/problem.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {

/// Auto for many classes: L-BFGS, then Newton's method if that is slow or has no proof.
/// docs/softmax.md explains it. The problem must outlive it, and have no implied centres.
template <Real T>
std::unique_ptr<Method> make_softmax_method(Problem<T>& problem, Vector start, Goal goal);

}  // namespace descent::detail
