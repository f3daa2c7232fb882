#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <memory>
#include <optional>

#include "objective/problem.hpp"
#include "solvers/solver.hpp"

namespace descent::detail {

/// Whether Auto wants XᵀX from the statistics. `rows` is unknown for chunks and across ranks.
bool wants_products(const Options& options, std::size_t columns, std::optional<std::size_t> rows);

/// Auto's method, which ends within `tolerance` of the minimum, or at rounding level if that is 0.
/// The problem and the options must outlive it.
std::unique_ptr<Solver> make_auto(Problem<double>& problem, const Options& options,
                                  const Vector& start, double tolerance);
std::unique_ptr<Solver> make_auto(Problem<float>& problem, const Options& options,
                                  const Vector& start, double tolerance);

}  // namespace descent::detail
