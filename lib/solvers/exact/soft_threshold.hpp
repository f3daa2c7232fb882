#pragma once

#include <algorithm>

namespace descent::detail {

/// A number as the part that an L1 penalty holds back and the part that is left. They are kept
/// apart, since on a column with a far value what is left is below the other's last digit.
struct Thresholded {
  double held = 0;
  double left = 0;

  [[nodiscard]] Thresholded plus(double change, double threshold) const {
    if ((left + change) * left > 0) return {held, left + change};
    const double total = held + (left + change);
    const double now_held = std::clamp(total, -threshold, threshold);
    return {now_held, total - now_held};
  }
};

}  // namespace descent::detail
