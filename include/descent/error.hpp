#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace descent {

/// Where in the data an error lies. Rows and columns count from 0.
struct Place {
  std::optional<std::size_t> row{};
  std::optional<std::size_t> column{};  ///< Set for a feature; unset for a target or a weight.
};

/// An invalid argument or input. The call that threw it changed nothing.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message);

  /// what() is the place followed by the cause, as in "row 3, column 1: the feature is nan; ...".
  Error(const Place& place, const std::string& cause);

  [[nodiscard]] const Place& place() const noexcept { return place_; }

  /// The message without its place, for callers that have better names for rows and columns.
  [[nodiscard]] const char* cause() const noexcept { return what() + cause_offset_; }

 private:
  Place place_;
  std::size_t cause_offset_ = 0;
};

}  // namespace descent
