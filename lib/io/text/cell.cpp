#include "io/text/cell.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "io/text/number.hpp"

namespace descent::io {
namespace {

using namespace std::string_view_literals;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::string_view minus_sign = "\u2212";

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> lower_case_words) {
  return std::ranges::any_of(lower_case_words, [&](std::string_view word) {
    return std::ranges::equal(
        cell, word, [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a + 32 : a) == b; });
  });
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::size_t leading_digits(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

std::optional<double> read_plain(std::string_view digits) {
  double value = 0;
  const char* end = digits.data() + digits.size();
  if (parse_double(digits.data(), end, '.', value) != end) return std::nullopt;
  return value;
}

// Moves the groups of three that follow the first digits from `rest` to `plain`. Returns the
// separator, or nothing if there are no groups.
std::string_view take_groups(std::string_view& rest, std::string& plain, char mark) {
  if (plain.empty() || plain.size() > 3 || plain.front() == '0') return {};
  for (const std::string_view separator : {mark == '.' ? ","sv : "."sv, " "sv, "'"sv, "\u00a0"sv,
                                           "\u202f"sv, "\u2009"sv, "\u2019"sv}) {
    bool found = false;
    while (rest.starts_with(separator) && leading_digits(rest.substr(separator.size())) == 3) {
      plain += rest.substr(separator.size(), 3);
      rest.remove_prefix(separator.size() + 3);
      found = true;
    }
    if (found) return separator;
  }
  return {};
}

std::optional<CellValue> read_number(std::string_view rest, char mark) {
  const bool negative = consume(rest, "-") || consume(rest, minus_sign);
  if (!negative) consume(rest, "+");
  if (rest.empty()) return std::nullopt;
  if (!is_digit(rest.front()) && rest.front() != mark) {
    if (!is_one_of(rest, {"inf", "infinity", "\u221e"})) return std::nullopt;
    return CellValue{CellType::infinite, infinity};
  }

  std::string plain(rest.substr(0, leading_digits(rest)));
  rest.remove_prefix(plain.size());
  const std::string_view separator = take_groups(rest, plain, mark);
  CellType type = separator.empty() ? CellType::number : CellType::grouped;
  if ((separator == "," || separator == ".") && plain.size() <= 6 && rest.empty()) {
    type = CellType::doubtful;
  }
  if (rest.starts_with(mark)) {
    plain += '.';
    rest.remove_prefix(1);
  } else if (!rest.empty() && rest.front() != 'e' && rest.front() != 'E') {
    return std::nullopt;
  }

  const std::optional<double> value = read_plain(plain.append(rest));
  if (!value) return std::nullopt;
  return CellValue{std::isinf(*value) ? CellType::infinite : type, negative ? -*value : *value};
}

// Negative to an accountant, and a label or a footnote to others.
bool is_accounting(std::string_view cell) {
  if (cell.starts_with('(') && cell.ends_with(')')) {
    cell = cell.substr(1, cell.size() - 2);
  } else if (cell.ends_with('-')) {
    cell.remove_suffix(1);
  } else {
    return false;
  }
  return read_number(cell, '.') || read_number(cell, ',');
}

// Most text is settled by its first letter: only "inf" and the missing values start with i or n.
bool is_plain_word(std::string_view cell) {
  if (cell.empty()) return false;
  const int letter = cell.front() | 0x20;
  if (letter == 'n') return cell.size() > 4;
  return letter >= 'a' && letter <= 'z' && letter != 'i';
}

}  // namespace

bool is_missing(std::string_view cell) {
  return is_one_of(cell, {"", "na", "n/a", "nan", "null", "?", "#n/a", "-nan", "<na>"}) &&
         cell != "Na";  // Sodium.
}

CellValue read_cell(std::string_view cell, char mark) {
  if (is_plain_word(cell)) return {CellType::text};
  if (is_missing(cell)) return {CellType::missing, std::numeric_limits<double>::quiet_NaN()};
  const std::optional<CellValue> ours = read_number(cell, mark == ',' ? ',' : '.');
  if (ours && mark != unknown_mark) return *ours;

  const std::optional<CellValue> other = read_number(cell, mark == ',' ? '.' : ',');
  if (!ours && !other) return {is_accounting(cell) ? CellType::foreign : CellType::text};
  if (mark != unknown_mark) return {CellType::foreign};
  if (!other) return {CellType::needs_point};
  if (!ours) return {CellType::needs_comma};
  return ours->value == other->value ? *ours : CellValue{CellType::needs_either};
}

}  // namespace descent::io
