#pragma once

#include <cmath>
#include <cstddef>
#include <descent/error.hpp>
#include <string>
#include <string_view>

namespace descent::detail {

/// The shortest text that reads back as `value`.
std::string to_text(double value);

/// Throws "<field> is <value>; it must be <rule>".
[[noreturn]] void reject(std::string_view field, double value, std::string_view rule);
[[noreturn]] void reject_size(std::string_view field, std::size_t size, std::size_t expected);

inline void require(bool holds, std::string_view field, double value, std::string_view rule) {
  if (!holds) reject(field, value, rule);
}

inline void require_size(std::string_view field, std::size_t size, std::size_t expected) {
  if (size != expected) reject_size(field, size, expected);
}

inline void require_not_negative(std::string_view field, double value) {
  require(std::isfinite(value) && value >= 0, field, value, "finite and not negative");
}

inline void require_positive(std::string_view field, double value) {
  require(std::isfinite(value) && value > 0, field, value, "finite and positive");
}

}  // namespace descent::detail
