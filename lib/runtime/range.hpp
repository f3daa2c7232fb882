#pragma once

#include <cmath>
#include <limits>
#include <string_view>

namespace descent::detail {

/// The values that an option, a constant or a target may take. It never holds a NaN.
struct Range {
  double least = std::numeric_limits<double>::lowest();
  double most = std::numeric_limits<double>::max();
  std::string_view words = "finite";  ///< What follows "it must be".
  bool whole = false;

  bool operator==(const Range&) const = default;

  [[nodiscard]] bool contains(double value) const {
    return value >= least && value <= most && (!whole || value == std::trunc(value));
  }
};

inline constexpr Range any_number{};
inline constexpr Range not_negative{.least = 0, .words = "finite and not negative"};
inline constexpr Range positive{.least = std::numeric_limits<double>::denorm_min(),
                                .words = "finite and positive"};
inline constexpr Range fraction{0, 1, "from 0 to 1"};
inline constexpr Range between_0_and_1{positive.least, 1 - 0x1p-53, "above 0 and below 1"};
inline constexpr Range below_one{0, 1 - 0x1p-53, "at least 0 and below 1"};
inline constexpr Range at_least_one{.least = 1, .words = "at least 1"};

}  // namespace descent::detail
