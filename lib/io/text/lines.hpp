#pragma once

#include <cstddef>
#include <descent/error.hpp>
#include <string>
#include <string_view>

#include "io/block.hpp"
#include "io/file.hpp"

// Lines as an editor shows them: each ends with LF, CR LF or CR, inside quotes or not.

namespace descent::io {

/// The line ends in `text` that have something before them on their line.
std::size_t count_filled_lines(std::string_view text);

/// The first start of a line in `range`, which must not begin the file; else its limit.
Position first_line_start(const File& file, Range range);

/// The start of the line that lies `count` lines below `from`; else the end of the file.
Position skip_lines(const File& file, Position from, std::size_t count);

/// "data.csv, line 7", found by reading the file up to `position`.
std::string describe_line(const File& file, Position position);

Error line_too_long(const File& file, Position position);

}  // namespace descent::io
