#include "flags/help_text.hpp"

#include "flags/values.hpp"
#include "runtime/overloaded.hpp"
#include "runtime/require.hpp"

namespace descent::cli {

std::string as_typed(detail::ValuePointer value) {
  return detail::match(
      value, [](bool* on) { return std::string(*on ? "true" : "false"); },
      [](double* number) { return detail::to_text(*number); },
      [](auto* count) { return std::to_string(*count); },
      []<class Number>(std::optional<Number>* number) {
        return *number ? as_typed(&**number) : std::string();
      },
      []<class Number>(std::vector<Number>* /*list*/) { return std::string(); });
}

std::string either(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    text.append(i == 0 ? "" : i + 1 == names.size() ? " or " : ", ").append(names[i]);
  }
  return text;
}

std::string wrapped(std::string_view text) {
  std::string lines;
  std::size_t line_start = 0;
  for (const std::string& word : pieces(text, ' ')) {
    if (!lines.empty()) {
      const bool fits = lines.size() - line_start + 1 + word.size() <= help_width;
      lines += fits ? ' ' : '\n';
      if (!fits) line_start = lines.size();
    }
    lines += word;
  }
  return lines;
}

}  // namespace descent::cli
