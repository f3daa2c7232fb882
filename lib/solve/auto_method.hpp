#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <memory>
#include <optional>

#include "train/method.hpp"
#include "train/problem.hpp"

namespace descent::detail {

/// Whether Auto wants XᵀX from the survey. `rows` is unknown for chunks and across ranks.
bool wants_products(const Options& options, std::size_t columns, std::optional<std::size_t> rows);

/// Auto's method, which ends within `tolerance` of the minimum, or at rounding level if that is 0.
/// The problem and the options must outlive it.
std::unique_ptr<Method> make_auto(Problem<double>& problem, const Options& options,
                                  const Vector& start, double tolerance);
std::unique_ptr<Method> make_auto(Problem<float>& problem, const Options& options,
                                  const Vector& start, double tolerance);

}  // namespace descent::detail
