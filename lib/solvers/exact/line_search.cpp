#include "solvers/exact/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace descent::detail {

double search_line(FunctionRef<Trial(double)> attempt, const SearchLimits& limits) {
  constexpr int most_trials = 60;
  constexpr int patient_trials = 4;
  constexpr double wide = 100;  // A ratio of lengths that is better halved in the logarithm.
  const double level = limits.level;

  // The minimum lies between these lengths. Their slopes are fractions of the first, negated.
  struct End {
    double length;
    double slope;
  };
  End near{0, -1};
  End far{HUGE_VAL, HUGE_VAL};

  double length = 1;
  double too_short = 0;  // The longest step that was lost to rounding.
  for (int i = 0; i < most_trials; ++i) {
    const Trial trial = attempt(length);
    if (trial.slope_before == 0) {
      if (far.length == HUGE_VAL || far.length < wide * length) break;
      too_short = length;
      length = std::sqrt(length) * std::sqrt(far.length);
      continue;
    }

    const bool valid = trial.slope_before < 0 && std::isfinite(trial.change + trial.slope_after);
    const double slope = valid ? trial.slope_after / -trial.slope_before : HUGE_VAL;
    const bool lower = slope <= 0 || trial.change <= 1e-4 * trial.slope_before + limits.noise;
    if (lower && slope <= level && (slope >= -level || length >= limits.longest)) return length;

    (slope < 0 ? near : far) = {length, slope};
    if (far.length == HUGE_VAL) {
      length = std::min(limits.longest,
                        length * std::clamp(1 / (1 + std::max(slope, -0.999)), 2.0, 100.0));
    } else if (const double low = std::max(near.length, too_short);
               i >= patient_trials && far.length > wide * low) {
      // Where a loss has flattened out, Newton's step can be too long by any factor.
      length = low == 0 ? far.length * std::clamp(far.length, 1e-30, 0.1)
                        : std::sqrt(low) * std::sqrt(far.length);
    } else {
      const double crossing = near.slope / (near.slope - far.slope);
      // A far row makes a wall, and slopes say nothing about where that stands.
      const bool wall = i >= patient_trials && crossing < 0.1;
      length =
          near.length + (far.length - near.length) * (wall ? 0.5 : std::clamp(crossing, 0.1, 0.9));
    }
  }
  if (near.length != 0) attempt(near.length);
  return near.length;
}

double first_rise(FunctionRef<double(double)> slope) {
  if (slope(1) <= 0) return 1;
  double far = 1;
  while (far > 1e-100 && slope(far / 16) > 0) far /= 16;
  double near = far / 16;
  while (far - near > 1e-3 * far) {
    const double middle = (near + far) / 2;
    (slope(middle) > 0 ? far : near) = middle;
  }
  return far;
}

}  // namespace descent::detail
