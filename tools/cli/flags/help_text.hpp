#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime/constant.hpp"

namespace descent::cli {

/// The room for a flag's help, beside its name.
inline constexpr std::size_t help_width = 52;

/// A value as it would be typed. Empty if it is unset or a list.
[[nodiscard]] std::string as_typed(detail::ValuePointer value);

/// "a, b or c".
[[nodiscard]] std::string either(const std::vector<std::string>& names);

/// Breaks lines at spaces, to fit the width.
[[nodiscard]] std::string wrapped(std::string_view text);

}  // namespace descent::cli
