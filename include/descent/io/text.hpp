#pragma once

#include <string>
#include <string_view>

// Users' text, made safe for where it is going. Each function is linear in its input.

namespace descent::io {

/// For a terminal, or as a first step for JSON or XML: valid UTF-8 on one line. Control
/// characters, direction overrides and stray bytes become escapes such as \x1b.
[[nodiscard]] std::string printable(std::string_view text);

/// For XML text or an attribute: printable(), with markup characters as entities.
[[nodiscard]] std::string xml_text(std::string_view text);

/// One CSV cell, quoted if need be. Text that a spreadsheet would run as a formula gets a leading
/// apostrophe; a plain number such as -1 does not. Control characters other than tabs and line
/// ends are escaped as by printable(), since CSV also goes to terminals.
[[nodiscard]] std::string csv_cell(std::string_view text);

/// Appends the shortest text that reads back as `value`.
void append_number(std::string& text, double value);
void append_number(std::string& text, float value);

}  // namespace descent::io
