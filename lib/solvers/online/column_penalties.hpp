#pragma once

#include <algorithm>
#include <cmath>
#include <descent/options.hpp>

#include "objective/penalty.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

/// A stream's penalty factors and bounds, in the user's units. Each array is empty if it would say
/// nothing, so that a wide stream pays for none that it lacks.
struct ColumnPenalties {
  Buffer<double> factors;
  Buffer<double> lower;
  Buffer<double> upper;

  /// Throws Error if the options do not suit so many columns.
  ColumnPenalties(const Options& options, std::size_t columns) {
    if (options.penalty_factors.empty() && options.lower.empty() && options.upper.empty()) return;
    const Penalty penalty(options, {columns});
    factors = Buffer<double>(options.penalty_factors.size());
    std::ranges::copy(options.penalty_factors, factors.begin());
    lower = Buffer<double>(penalty.has_bounds() ? columns : 0);
    upper = Buffer<double>(lower.size());
    for (std::size_t j = 0; j < lower.size(); ++j) {
      lower[j] = penalty.lower(j);
      upper[j] = penalty.upper(j);
    }
  }

  [[nodiscard]] bool bounded() const { return !lower.empty(); }
  [[nodiscard]] double factor(std::size_t j) const { return factors.empty() ? 1 : factors[j]; }
  [[nodiscard]] double confined(std::size_t j, double coefficient) const {
    return bounded() ? std::clamp(coefficient, lower[j], upper[j]) : coefficient;
  }
};

}  // namespace descent::detail
