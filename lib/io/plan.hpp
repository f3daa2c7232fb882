#pragma once

#include <cstddef>
#include <descent/io/format.hpp>
#include <descent/io/schema.hpp>
#include <optional>
#include <string>
#include <vector>

#include "io/dictionary.hpp"
#include "io/text/cell.hpp"

namespace descent::io {

/// The columns of a file.
struct Header {
  std::vector<std::string> names{};  ///< One for each column, all different.
  bool named = false;                ///< Whether they came from the file.
  bool row_names = false;            ///< Whether the first column had no name under a header.
  bool pairs = false;                ///< Whether it is LIBSVM, with pairs after its one column.

  bool operator==(const Header&) const = default;
};

/// The name of a column that has none.
inline std::string default_name(std::size_t position) {
  return "column " + std::to_string(position + 1);
}

enum class Role { feature, target, classes, weights, offset, exposure };

/// Where a Data, or anything with its members' names, keeps a column that is no feature.
auto& side_column(auto& rows, Role role) {
  if (role == Role::offset || role == Role::exposure) return rows.offsets;
  return role == Role::weights ? rows.weights : rows.targets;
}

/// What a target of classes may hold.
enum class Labels : std::uint8_t { two, two_or_proportions, many };

/// A column to read, and how.
struct Field {
  std::size_t position = 0;
  Role role = Role::feature;
  bool text = false;
  bool used = true;  ///< A column that is left out is still read, to confirm that it should be.
  bool categorical = false;  ///< Whether it is text because the user said so.
  Labels labels = Labels::two;
  Dictionary categories{};        ///< For text, in the order of Column::categories.
  std::vector<double> classes{};  ///< For labels that are numbers. More than two are sorted.

  [[nodiscard]] std::size_t feature_count() const;
  [[nodiscard]] std::size_t most_levels() const {
    if (labels == Labels::many) return max_classes;
    return categorical ? max_levels : max_categories;
  }

  /// Whether it is a target of classes whose numbers are taken as they are.
  [[nodiscard]] bool is_proportion() const {
    return role == Role::classes && !text && classes.empty();
  }

  /// As Column::categories.
  [[nodiscard]] std::vector<std::string> spellings() const;

  /// Whether `typed` is the label of that class.
  [[nodiscard]] bool has_label(std::size_t index, std::string_view typed) const;

  /// What a cell's value becomes in a side column. A label of no class is negative.
  [[nodiscard]] double encode(double value) const;

  bool operator==(const Field&) const = default;
};

/// How a table's features are held.
enum class Storage {
  dense,
  categories,  ///< Numbers are dense columns, and indicators are sparse entries.
  pairs,       ///< All are sparse entries.
};

/// How cells become rows. It starts as a guess and is revised until the whole table bears it out.
struct Plan {
  std::vector<Field> fields{};  ///< The features in order, then the side columns.
  char mark = unknown_mark;
  bool single_precision = false;
  Storage storage = Storage::dense;
  IndexRange indices{};    ///< The pairs to keep. It is every index until a table has been read.
  bool valued = false;     ///< Whether entries have values, and are not all 1.
  std::string positive{};  ///< As in ReadOptions.

  [[nodiscard]] bool sparse() const { return storage != Storage::dense; }

  /// The target, weights and offsets, of those that it has.
  [[nodiscard]] std::span<const Field> side_fields() const;

  /// Whether the field's features are sparse entries.
  [[nodiscard]] bool has_entries(const Field& field) const {
    return sparse() && field.text && field.feature_count() > 0;
  }

  [[nodiscard]] std::size_t feature_count() const;
  [[nodiscard]] std::size_t dense_count() const;

  /// Dense values in an encoded row: the features, then the side columns.
  [[nodiscard]] std::size_t encoded_width() const;

  /// The size of encoded rows.
  [[nodiscard]] std::size_t bytes(std::size_t rows, std::size_t entries) const;

  [[nodiscard]] Schema schema(const Header& header) const;

  bool operator==(const Plan&) const = default;
};

}  // namespace descent::io
