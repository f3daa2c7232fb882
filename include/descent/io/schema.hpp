#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace descent::io {

/// A column of a file that a model uses.
struct Column {
  std::string name{};        ///< The header's bytes, or "column 3" where there is none.
  std::size_t position = 0;  ///< In the file, from 0.

  /// Empty for numbers. For a text feature, its values sorted by bytes: each but the first is an
  /// indicator. For a target of two classes, the labels of class 0 and class 1.
  std::vector<std::string> categories{};

  bool operator==(const Column&) const = default;
};

/// How a file's columns become features, a target and weights.
struct Schema {
  std::vector<Column> features{};
  Column target{};
  std::optional<Column> weights{};
  bool named = false;     ///< Whether the names came from a header.
  std::size_t width = 0;  ///< Columns in the file, used or not.

  /// One name for each coefficient: a column's name, or "column=value" for an indicator.
  [[nodiscard]] std::vector<std::string> feature_names() const;

  /// The number of coefficients, in O(features).
  [[nodiscard]] std::size_t feature_count() const noexcept;

  bool operator==(const Schema&) const = default;
};

}  // namespace descent::io
