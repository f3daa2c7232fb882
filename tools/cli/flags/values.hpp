#pragma once

#include <algorithm>
#include <charconv>
#include <concepts>
#include <descent/error.hpp>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text.hpp"

namespace descent::cli {

/// The pieces between separators, without the spaces around them. Empty ones are left out.
[[nodiscard]] inline std::vector<std::string> pieces(std::string_view text, char separator) {
  std::vector<std::string> found;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), piece.size() + 1));
    const std::size_t first = piece.find_first_not_of(' ');
    if (first == std::string_view::npos) continue;
    found.emplace_back(piece.substr(first, piece.find_last_not_of(' ') + 1 - first));
  }
  return found;
}

/// What the user typed for a flag. Each reading throws Error, naming the flag, if it does not fit.
struct FlagValue {
  std::string flag;
  std::string text;

  [[noreturn]] void reject(const std::string& rule) const {
    throw Error(flag + " is '" + text + "'; it must be " + rule);
  }

  /// Whether the number is in range for its purpose is for the library to say.
  template <std::integral Number>
  void read(Number& number) const {
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, number);
    if (parsed.ec == std::errc{} && parsed.ptr == end) return;
    reject("a whole number, 0 or more, in digits");
  }

  void read(double& number) const {
    const auto parsed = parse_number(text);
    if (!parsed) reject("a number");
    number = *parsed;
  }

  void read(bool& on) const { on = choose<bool>({{"true", true}, {"false", false}}); }
  void read(std::string& words) const { words = text; }

  template <class Value>
  void read(std::optional<Value>& value) const {
    value = as<Value>();
  }

  /// Values separated by commas.
  template <class Value>
  void read(std::vector<Value>& values) const {
    values.clear();
    for (const std::string& piece : pieces(text, ','))
      values.push_back(FlagValue{flag, piece}.as<Value>());
  }

  /// The text, which must be one of `names`.
  [[nodiscard]] std::string_view among(const std::vector<std::string_view>& names) const {
    std::string listed;
    for (const std::string_view name : names) {
      if (name == text) return name;
      listed.append(listed.empty() ? "" : ", ").append(name);
    }
    reject("one of " + listed);
  }

  template <class Value>
  [[nodiscard]] Value as() const {
    Value value{};
    read(value);
    return value;
  }

  template <class Value>
  [[nodiscard]] Value choose(
      std::initializer_list<std::pair<std::string_view, Value>> choices) const {
    std::string names;
    for (const auto& choice : choices) {
      if (choice.first == text) return choice.second;
      names += (names.empty() ? "" : ", ") + std::string(choice.first);
    }
    reject("one of " + names);
  }
};

/// "name=value" as its two halves. A name alone turns something on.
[[nodiscard]] inline std::pair<std::string, std::string> assignment(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) return {text, "true"};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

}  // namespace descent::cli
