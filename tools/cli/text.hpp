#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Numbers and tables for a person to read.

namespace descent::cli {

/// The nearest double, if all of `text` is a number. Beyond the range, that is infinity or zero.
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

/// Rounded to `digits` significant ones, with an exponent only below 0.0001 and from a million.
[[nodiscard]] std::string plain_number(double value, int digits = 6);

/// As "1.25 ms".
[[nodiscard]] std::string duration_text(double seconds);

/// As "2.5 GB".
[[nodiscard]] std::string size_text(double bytes);

/// As "1 row" or "2 rows".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);

/// The code points in UTF-8 text.
[[nodiscard]] std::size_t character_count(std::string_view text);

/// At most `most` code points, the last an ellipsis if some were cut.
[[nodiscard]] std::string abbreviated(std::string_view text, std::size_t most);

using TextRow = std::vector<std::string>;

/// Printable, aligned columns: the first to the left, and the others to the right.
[[nodiscard]] std::string aligned(std::vector<TextRow> rows);

}  // namespace descent::cli
