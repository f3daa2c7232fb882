#pragma once

#include <array>
#include <cstddef>
#include <descent/io/schema.hpp>
#include <optional>
#include <string>
#include <vector>

#include "io/text/cell.hpp"

namespace descent::io {

/// The columns of a file.
struct Header {
  std::vector<std::string> names{};  ///< One for each column, all different.
  bool named = false;                ///< Whether they came from the file.
  bool row_names = false;            ///< Whether the first column had no name under a header.

  bool operator==(const Header&) const = default;
};

/// The name of a column that has none.
inline std::string default_name(std::size_t position) {
  return "column " + std::to_string(position + 1);
}

enum class Role { feature, target, classes, weights };

/// A column to read, and how.
struct Field {
  std::size_t position = 0;
  Role role = Role::feature;
  bool text = false;
  bool used = true;  ///< A column that is left out is still read, to confirm that it should be.
  std::vector<std::string> categories{};  ///< For text, sorted by bytes.
  std::array<double, 2> classes{0, 1};    ///< For a numeric target of two classes.

  bool operator==(const Field&) const = default;
};

/// How cells become rows. It starts as a guess and is revised until the whole table bears it out.
struct Plan {
  std::vector<Field> fields{};  ///< The features in order, then the target, then the weights.
  char mark = unknown_mark;
  bool single_precision = false;

  [[nodiscard]] std::size_t feature_count() const;
  [[nodiscard]] bool weighted() const { return fields.back().role == Role::weights; }

  /// Values in an encoded row: the features, then any target and weight.
  [[nodiscard]] std::size_t encoded_width() const;

  [[nodiscard]] Schema schema(const Header& header) const;

  bool operator==(const Plan&) const = default;
};

}  // namespace descent::io
