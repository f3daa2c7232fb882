#pragma once

#include <array>
#include <charconv>
#include <cstdint>

#include "io/spelling.hpp"

namespace descent::io {

/// Bytes past the text that must be readable.
inline constexpr std::size_t quick_number_overread = 32;

/// Reads the commonest spellings of a number at `at`, correctly rounded, from text that ends with
/// a line end at `end`. Returns what follows the number, or null to leave the cell to read_cell().
inline const char* quick_number(const char* at, const char* end, char mark, double& value) {
  // A mantissa and a power of ten that are both exact give a correctly rounded quotient.
  static constexpr std::array<double, 16> powers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const char* first = at;
  const bool negative = *at == '-';
  at += negative ? 1 : 0;
  std::uint64_t mantissa = 0;
  const auto take_digits = [&] {
    const char* from = at;
    for (; is_digit(*at); ++at) mantissa = mantissa * 10 + static_cast<std::uint64_t>(*at - '0');
    return static_cast<std::size_t>(at - from);
  };
  const std::size_t whole = take_digits();
  std::size_t decimals = 0;
  const bool marked = *at == mark && mark != unknown_mark;
  if (marked) {
    ++at;
    decimals = take_digits();
  }
  if (whole + decimals == 0) return nullptr;
  if (whole + decimals < powers.size() && (*at | 0x20) != 'e') {
    const double size = static_cast<double>(static_cast<std::int64_t>(mantissa)) / powers[decimals];
    value = negative ? -size : size;
    return at;
  }
  if (mark != '.') return nullptr;
  const auto parsed = std::from_chars(first, end, value);
  return parsed.ec == std::errc{} ? parsed.ptr : nullptr;
}

}  // namespace descent::io
