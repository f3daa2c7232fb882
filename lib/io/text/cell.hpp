#pragma once

#include <cstdint>
#include <string_view>

namespace descent::io {

/// The decimal mark of a table in which none has been seen yet.
inline constexpr char unknown_mark = '\0';

/// What a cell holds.
enum class CellType : std::uint8_t {
  number,
  missing,
  text,
  infinite,
  foreign,   ///< A number that we will not guess at: the other decimal mark, "(5)" or "5-".
  grouped,   ///< A number with thousands separators that can be nothing else: 1,234.5.
  doubtful,  ///< The same, if the decimal mark is right: 1,234.

  subtotal,  ///< Only in a profile: text with which a spreadsheet labels its sums.

  // Only while the mark is unknown; these have no value.
  needs_point,
  needs_comma,
  needs_either,

  not_positive,  ///< Only in a profile: an exposure that has no logarithm.
};

struct CellValue {
  CellType type = CellType::text;
  double value = 0;  ///< NaN if missing.
};

bool is_missing(std::string_view cell);

/// Reads a trimmed cell, given the decimal mark.
CellValue read_cell(std::string_view cell, char mark);

constexpr bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }

}  // namespace descent::io
