#include "text.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <descent/io/text.hpp>
#include <initializer_list>

namespace descent::cli {
namespace {

template <class... Format>
std::string number_text(double value, Format... format) {
  std::array<char, 64> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format...).ptr};
}

// Each unit is a thousand of the one before.
std::string in_units(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return plain_number(value, 3) + ' ' + std::string(*unit);
}

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = fast_float::from_chars(text.data(), end, value);
  if (parsed.ec == std::errc::invalid_argument || parsed.ptr != end) return std::nullopt;
  return value;
}

std::string plain_number(double value, int digits) {
  if (value == 0) return "0";
  if (!std::isfinite(value)) return std::isnan(value) ? "nan" : number_text(value);
  const std::string rounded = number_text(value, std::chars_format::scientific, digits - 1);
  fast_float::from_chars(rounded.data(), rounded.data() + rounded.size(), value);
  if (std::abs(value) >= 1e-4 && std::abs(value) < 1e6) {
    return number_text(value, std::chars_format::fixed);
  }
  const std::size_t e = rounded.find('e');
  return rounded.substr(0, rounded.find_last_not_of("0.", e - 1) + 1) + 'e' +
         std::to_string(std::stoi(rounded.substr(e + 1)));
}

std::string duration_text(double seconds) {
  return in_units(seconds * 1e9, {"ns", "µs", "ms", "s"});
}

std::string size_text(double bytes) { return in_units(bytes, {"B", "kB", "MB", "GB", "TB"}); }

std::string counted(std::size_t count, std::string_view noun) {
  return std::to_string(count) + ' ' + std::string(noun) + (count == 1 ? "" : "s");
}

std::size_t character_count(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string abbreviated(std::string_view text, std::size_t most) {
  if (character_count(text) <= most) return std::string(text);
  std::string kept;
  std::size_t characters = 0;
  for (const char byte : text) {
    if (starts_character(byte) && ++characters >= most) break;
    kept += byte;
  }
  return kept + "…";
}

std::string aligned(std::vector<TextRow> rows) {
  constexpr std::size_t widest = 60;  // A longer cell pushes out its own row only.
  std::vector<std::size_t> widths;
  for (TextRow& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = io::printable(row[column]);
      widths[column] = std::max(widths[column], std::min(widest, character_count(row[column])));
    }
  }

  std::string text;
  for (const TextRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string gap(widths[column] - std::min(widest, character_count(row[column])), ' ');
      text += column == 0 ? row[column] + gap : "  " + gap + row[column];
    }
    text += '\n';
  }
  return text;
}

}  // namespace descent::cli
