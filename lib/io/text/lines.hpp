#pragma once

#include <cstddef>
#include <descent/error.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "io/block.hpp"
#include "io/file.hpp"

// Lines as an editor shows them: each ends with LF, CR LF or CR, inside quotes or not.

namespace descent::io {

/// A block's text and the numbers made from it both fit in a level-2 cache.
inline constexpr Position text_block_bytes = Position{256} << 10;

/// Thrown by a parser for a record that cannot be read.
struct BadRecord {
  Position position;
  std::string cause;
};

/// The line ends in `text` that have something before them on their line.
std::size_t count_filled_lines(std::string_view text);

/// Counts a row for each filled line in `range`, and an entry for each `mark` if there is one.
Capacity measure_lines(const File& file, Range range, std::optional<char> mark,
                       std::size_t threads);

/// The first start of a line in `range`, which must not begin the file; else its limit.
Position first_line_start(const File& file, Range range);

/// The start of the line that lies `count` lines below `from`; else the end of the file.
Position skip_lines(const File& file, Position from, std::size_t count);

/// "data.csv, line 7", found by reading the file up to `position`.
std::string describe_line(const File& file, Position position);

Error line_too_long(const File& file, Position position);

}  // namespace descent::io
