#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace descent::io {

/// A user's text inside a message: printable, in quotes, and shortened if long.
std::string quote(std::string_view text);

/// "1 row", "2 rows".
std::string counted(std::size_t count, std::string_view noun);

/// In lower case, for Latin-1, Greek and Cyrillic letters.
std::string fold_case(std::string_view text);

bool is_utf8(std::string_view text);

}  // namespace descent::io
