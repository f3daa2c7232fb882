#pragma once

#include <array>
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

enum class Role { feature, target, classes, weights };

/// A column to read, and how.
struct Field {
  std::size_t position = 0;
  Role role = Role::feature;
  bool text = false;
  bool used = true;  ///< A column that is left out is still read, to confirm that it should be.
  bool categorical = false;             ///< Whether it is text because the user said so.
  Dictionary categories{};              ///< For text, in the order of Column::categories.
  std::array<double, 2> classes{0, 1};  ///< For a numeric target of two classes.

  [[nodiscard]] std::size_t feature_count() const;
  [[nodiscard]] std::size_t most_levels() const {
    return categorical ? max_levels : max_categories;
  }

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
  std::vector<Field> fields{};  ///< The features in order, then the target, then the weights.
  char mark = unknown_mark;
  bool single_precision = false;
  Storage storage = Storage::dense;
  IndexRange indices{};  ///< The pairs to keep. It is every index until a table has been read.
  bool valued = false;   ///< Whether entries have values, and are not all 1.

  [[nodiscard]] bool sparse() const { return storage != Storage::dense; }
  [[nodiscard]] bool weighted() const {
    return !fields.empty() && fields.back().role == Role::weights;
  }

  /// Whether the field's features are sparse entries.
  [[nodiscard]] bool has_entries(const Field& field) const {
    return sparse() && field.text && field.feature_count() > 0;
  }

  [[nodiscard]] std::size_t feature_count() const;
  [[nodiscard]] std::size_t dense_count() const;

  /// Dense values in an encoded row: the features, then any target and weight.
  [[nodiscard]] std::size_t encoded_width() const;

  /// The size of encoded rows.
  [[nodiscard]] std::size_t bytes(std::size_t rows, std::size_t entries) const;

  [[nodiscard]] Schema schema(const Header& header) const;

  bool operator==(const Plan&) const = default;
};

}  // namespace descent::io
