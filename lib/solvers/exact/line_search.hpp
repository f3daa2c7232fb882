#pragma once

#include "runtime/function_ref.hpp"

namespace descent::detail {

/// What a trial step found. Slopes are derivatives along the step, times its length.
struct Trial {
  double change;  ///< In the objective.
  double slope_before;
  double slope_after;
};

struct SearchLimits {
  double noise;        ///< A change this small may be rounding.
  double longest;      ///< As a multiple of the first step.
  double level = 0.8;  ///< The share of the first slope that may be left.
};

/// Looks for a step that lowers a convex objective and roughly levels it out, trying length 1
/// first. Returns the length, which was the last one tried, or 0 if there is none.
///
/// Slopes stay accurate long after changes in value are lost to rounding, so they do the steering.
double search_line(FunctionRef<Trial(double length)> attempt, const SearchLimits& limits);

/// The shortest length up to 1 at which a rising slope is no longer negative, to a thousandth.
double first_rise(FunctionRef<double(double length)> slope);

}  // namespace descent::detail
