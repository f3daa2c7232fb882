#pragma once

#include <fast_float/fast_float.h>

#include <bit>
#include <cstdint>
#include <limits>

#include "io/text/cell.hpp"

namespace descent::io {

/// Reads the nearest double to the number at `at`, and returns what follows it, or null if
/// there is none. Beyond the range of a double, that is infinity or zero.
[[gnu::always_inline]] inline const char* parse_double(const char* at, const char* end, char mark,
                                                       double& value) {
  // A digit cannot follow the last digit, so as the mark it allows no fraction.
  const fast_float::parse_options options(fast_float::chars_format::general,
                                          mark == unknown_mark ? '0' : mark);
  const auto parsed = fast_float::from_chars_advanced(at, end, value, options);
  return parsed.ec == std::errc::invalid_argument ? nullptr : parsed.ptr;
}

/// Reads a finite number at `at`, which must be before `end`. Returns what follows it, or null.
[[gnu::always_inline]] inline const char* parse_finite(const char* at, const char* end, char mark,
                                                       double& value) {
  // Signs in a table are unpredictable, and fast_float would branch on each.
  const std::uint64_t negative = *at == '-' ? 1 : 0;
  double magnitude = 0;
  const char* after = parse_double(at + negative, end, mark, magnitude);
  const auto bits = std::bit_cast<std::uint64_t>(magnitude);
  value = std::bit_cast<double>(bits | negative << 63);
  // NaN, and a number with a second minus sign, have greater bits than infinity.
  constexpr auto infinite = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity());
  return bits < infinite ? after : nullptr;
}

}  // namespace descent::io
