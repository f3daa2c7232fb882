#include <array>
#include <charconv>

#include "runtime/require.hpp"

namespace descent {
namespace {

std::string prefix(const Place& place) {
  std::string text;
  if (place.row) text = "row " + std::to_string(*place.row);
  if (place.row && place.column) text += ", ";
  if (place.column) text += "column " + std::to_string(*place.column);
  return text.empty() ? text : text + ": ";
}

}  // namespace

Error::Error(const std::string& message) : std::runtime_error(message) {}

Error::Error(const Place& place, const std::string& cause)
    : std::runtime_error(prefix(place) + cause),
      place_(place),
      cause_offset_(prefix(place).size()) {}

namespace detail {

std::string to_text(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

void reject(std::string_view field, double value, std::string_view rule) {
  throw Error(std::string(field) + " is " + to_text(value) + "; it must be " + std::string(rule));
}

void reject_size(std::string_view field, std::size_t size, std::size_t expected) {
  throw Error(std::string(field) + " has size " + std::to_string(size) + "; it must have size " +
              std::to_string(expected));
}

}  // namespace detail
}  // namespace descent
