#pragma once

#include <cstddef>
#include <optional>

namespace descent::io {

/// Limits on input. A file past one is refused as soon as that shows.
inline constexpr std::size_t max_columns = 1'000'000;
inline constexpr std::size_t max_line_bytes = std::size_t{32} << 20;
inline constexpr std::size_t max_npy_header_bytes = std::size_t{64} << 10;
inline constexpr std::size_t max_levels = 1'000'000;   ///< Of a column named as categorical.
inline constexpr std::size_t max_index = 100'000'000;  ///< In a LIBSVM file.
inline constexpr std::size_t max_classes = 10'000;     ///< In a target.

/// A text column with more values than this is left out, unless it is named as categorical.
inline constexpr std::size_t max_categories = 64;

/// How delimited text is written. What is unset is worked out from the file; where that is
/// ambiguous, the error names the command-line flag for the field. A .npy file needs none of it.
/// Text with a `delimiter` or a `header` is never taken for LIBSVM.
struct Format {
  std::optional<char> delimiter{};    ///< ' ' means runs of spaces and tabs.
  std::optional<char> decimal{};      ///< '.' or ','. The other one may then group thousands.
  std::optional<bool> header{};       ///< Whether the table's first line names the columns.
  std::optional<std::size_t> skip{};  ///< Lines above the table, blank ones included.
};

}  // namespace descent::io
