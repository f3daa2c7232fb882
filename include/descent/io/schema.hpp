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
  /// indicator. For a classifier's target, the label of each class from 0.
  std::vector<std::string> categories{};

  /// Whether ReadOptions::categorical named it. If so, values that are all numbers sort as numbers.
  bool categorical = false;

  bool operator==(const Column&) const = default;
};

/// The indices of a LIBSVM file that are features.
struct IndexRange {
  std::size_t first = 0;  ///< 0 or 1.
  std::size_t count = 0;

  [[nodiscard]] bool contains(std::size_t index) const noexcept { return index - first < count; }

  bool operator==(const IndexRange&) const = default;
};

/// How a file's columns become features, a target, weights and offsets.
struct Schema {
  std::vector<Column> features{};
  Column target{};
  std::optional<Column> weights{};
  bool named = false;     ///< Whether the names came from a header.
  std::size_t width = 0;  ///< Columns in the file, used or not.

  /// Set for LIBSVM, whose only column is the target, and which has no `features`.
  std::optional<IndexRange> indices{};

  std::optional<Column> offsets{};
  bool exposure = false;  ///< Whether the offsets are that column's logarithms.

  /// The schema of a LIBSVM file whose label is a number.
  [[nodiscard]] static Schema of_pairs(IndexRange indices);

  /// One name for each coefficient: a column's name, "column=value" for an indicator, or an index.
  [[nodiscard]] std::vector<std::string> feature_names() const;

  /// One of those, in O(features). Throws Error if there is no such coefficient.
  [[nodiscard]] std::string feature_name(std::size_t coefficient) const;

  /// The number of coefficients, in O(features).
  [[nodiscard]] std::size_t feature_count() const noexcept;

  bool operator==(const Schema&) const = default;
};

}  // namespace descent::io
