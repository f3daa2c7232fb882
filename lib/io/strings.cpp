#include <algorithm>
#include <array>
#include <charconv>
#include <descent/io/text.hpp>

#include "io/strings.hpp"
#include "io/text/cell.hpp"

namespace descent::io {
namespace {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 1;
  bool valid = false;
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1, true};
  const std::size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < bytes) return {};
  char32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<char32_t, 5> least = {0, 0, 0x80, 0x800, 0x10000};
  if (code < least[bytes] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return {};
  return {code, bytes, true};
}

// Controls, line separators, direction overrides, and the two code points that XML forbids.
bool is_unsafe(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

char32_t to_lower(char32_t code) {
  if (code >= 0x400 && code <= 0x40f) return code + 0x50;
  const bool upper = (code >= 'A' && code <= 'Z') ||
                     (code >= 0xc0 && code <= 0xde && code != 0xd7) ||
                     (code >= 0x391 && code <= 0x3a9) || (code >= 0x410 && code <= 0x42f);
  return upper ? code + 0x20 : code;
}

// Tabs and line ends can be quoted, and stray bytes may be letters in another encoding.
std::string without_controls(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const Character next = first_character(text);
    const std::string_view bytes = text.substr(0, next.bytes);
    const bool keep = !next.valid || bytes == "\t" || bytes == "\r" || bytes == "\n";
    safe += keep ? std::string(bytes) : printable(bytes);
    text.remove_prefix(next.bytes);
  }
  return safe;
}

template <class Number>
void append_shortest(std::string& text, Number value) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const Character next = first_character(text);
    if (!next.valid) return false;
    text.remove_prefix(next.bytes);
  }
  return true;
}

std::string fold_case(std::string_view text) {
  std::string folded;
  while (!text.empty()) {
    const Character next = first_character(text);
    const char32_t lower = to_lower(next.code);
    if (lower == next.code) {
      folded += text.substr(0, next.bytes);
    } else if (next.bytes == 1) {
      folded += static_cast<char>(lower);
    } else {
      folded += {static_cast<char>(0xc0 | lower >> 6), static_cast<char>(0x80 | (lower & 0x3f))};
    }
    text.remove_prefix(next.bytes);
  }
  return folded;
}

std::string printable(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string safe;
  while (!text.empty()) {
    const Character next = first_character(text);
    for (const char byte : text.substr(0, next.bytes)) {
      if (next.valid && !is_unsafe(next.code)) {
        safe += byte;
      } else {
        safe += {'\\', 'x', hex[(byte >> 4) & 15], hex[byte & 15]};
      }
    }
    text.remove_prefix(next.bytes);
  }
  return safe;
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::size_t kept = 0;
  while (kept < std::min(text.size(), longest)) kept += first_character(text.substr(kept)).bytes;
  return '"' + printable(text.substr(0, kept)) + (kept < text.size() ? "...\"" : "\"");
}

std::string counted(std::size_t count, std::string_view noun) {
  return std::to_string(count) + ' ' + std::string(noun) + (count == 1 ? "" : "s");
}

std::string xml_text(std::string_view text) {
  constexpr std::string_view markup = "&<>\"'";
  constexpr std::array entities = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string safe;
  for (const char byte : printable(text)) {
    if (const std::size_t index = markup.find(byte); index != std::string_view::npos) {
      safe += entities[index];
    } else {
      safe += byte;
    }
  }
  return safe;
}

std::string csv_cell(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool formula = first != std::string_view::npos &&
                       std::string_view("=+-@").contains(text[first]) &&
                       read_cell(text, '.').type != CellType::number;
  // Semicolons and tabs too: a spreadsheet set to split on them would start a new cell there.
  const bool enclose = text.find_first_of(",;\t\"\r\n") != std::string_view::npos ||
                       text.starts_with(' ') || text.ends_with(' ');
  std::string cell = enclose ? "\"" : "";
  if (formula) cell += '\'';
  for (const char byte : without_controls(text)) cell.append(byte == '"' ? 2 : 1, byte);
  if (enclose) cell += '"';
  return cell;
}

void append_number(std::string& text, double value) { append_shortest(text, value); }
void append_number(std::string& text, float value) { append_shortest(text, value); }

}  // namespace descent::io
