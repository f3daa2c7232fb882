#pragma once

#include <cstring>
#include <string>
#include <string_view>

// The syntax of delimited text. Every function here reads text that ends with a line end, and so
// needs no bounds check outside quotes.

namespace descent::io {

constexpr bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

/// The start of the line after the line end at `at`.
inline const char* next_line(const char* at, const char* end) {
  return at + (at[0] == '\r' && at + 1 != end && at[1] == '\n' ? 2 : 1);
}

/// Up to the last line end.
inline std::string_view whole_lines(std::string_view text) {
  while (!text.empty() && !is_line_end(text.back())) text.remove_suffix(1);
  return text;
}

/// Without the spaces, tabs and no-break spaces around it.
inline std::string_view trim(std::string_view text) {
  constexpr std::string_view no_break = "\u00a0";
  for (;;) {
    if (text.starts_with(' ') || text.starts_with('\t')) {
      text.remove_prefix(1);
    } else if (text.ends_with(' ') || text.ends_with('\t')) {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break)) {
      text.remove_prefix(no_break.size());
    } else if (text.ends_with(no_break)) {
      text.remove_suffix(no_break.size());
    } else {
      return text;
    }
  }
}

struct Token {
  enum class Kind {
    bare,
    quoted,
    escaped,   ///< Quoted, with doubled quotes inside.
    unclosed,  ///< The text ended inside the quotes.
    trailing,  ///< Something follows the closing quote.
  };

  Kind kind = Kind::bare;
  std::string_view text{};  ///< Trimmed, and without the outer quotes.

  [[nodiscard]] bool broken() const { return kind == Kind::unclosed || kind == Kind::trailing; }

  /// The text with each doubled quote made single.
  [[nodiscard]] std::string unescaped() const {
    if (kind != Kind::escaped) return std::string(text);
    std::string plain;
    for (std::size_t i = 0; i < text.size(); i += text[i] == '"' ? 2 : 1) plain += text[i];
    return plain;
  }
};

/// Cuts records into cells, by RFC 4180. A quote inside a bare cell is an ordinary character.
struct Tokenizer {
  char delimiter = ',';  ///< ' ' means runs of spaces and tabs.
  const char* end = nullptr;

  [[nodiscard]] bool ends_cell(char byte) const {
    return byte == delimiter || is_line_end(byte) || (delimiter == ' ' && byte == '\t');
  }

  void skip_padding(const char*& at) const {
    while (*at == ' ' || (*at == '\t' && delimiter != '\t')) ++at;
  }

  /// Reads the cell at `at`, and leaves `at` on what ends it.
  Token take(const char*& at) const {
    skip_padding(at);
    if (*at == '"') return take_quoted(at);
    const char* first = at;
    while (!ends_cell(*at)) ++at;
    return {Token::Kind::bare, trim({first, at})};
  }

  /// Moves from the end of a cell to the next one. At the end of the record, returns false.
  bool advance(const char*& at) const {
    if (delimiter == ' ') skip_padding(at);
    if (is_line_end(*at)) return false;
    if (delimiter != ' ') ++at;
    return true;
  }

 private:
  Token take_quoted(const char*& at) const {
    const char* first = ++at;
    Token::Kind kind = Token::Kind::quoted;
    for (;; at += 2, kind = Token::Kind::escaped) {
      at = static_cast<const char*>(std::memchr(at, '"', static_cast<std::size_t>(end - at)));
      if (at == nullptr) return {Token::Kind::unclosed};
      if (at[1] != '"') break;
    }
    const std::string_view text = trim({first, at++});
    if (delimiter != ' ') skip_padding(at);
    return {ends_cell(*at) ? kind : Token::Kind::trailing, text};
  }
};

}  // namespace descent::io
