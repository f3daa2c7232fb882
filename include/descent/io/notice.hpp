#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace descent::io {

/// Something in a file that was left out or encoded, or that a fit found out about it.
struct Notice {
  enum class Kind {
    title_lines,      ///< `count` lines above the table were left out.
    blank_lines,      ///< `count` lines with no filled cell were left out.
    row_names,        ///< An unnamed first column of `count` cells was left out.
    empty_column,     ///< A column with no value in `count` rows was left out.
    text_column,      ///< A column of `count` text cells was left out.
    indicators,       ///< A text column became `count` indicators.
    classes,          ///< Two labels became 0 and 1, and `count` rows are class 1.
    missing_rows,     ///< `count` rows were left out, or not scored, for a missing value.
    unseen_category,  ///< `count` rows were not scored for a value that the model never saw.
    thousands,        ///< `count` cells such as 1,234 were read as having thousands separators.
    numeric_names,    ///< The header has `count` numbers, so it might have been a row.
    by_position,      ///< `count` columns were matched by position, as only one side had names.
    unbounded,        ///< `count` features are in Result::unbounded.
    redundant,        ///< `count` features are in Result::redundant.
    unseen_index,     ///< `count` pairs counted as zero, for an index that the model lacks.
    many_classes,     ///< The target's `count` labels became classes from 0.
    proportions,      ///< The target of `count` rows was taken as proportions, not labels.
    absent_class,     ///< `count` classes have no training row with weight.
  };

  Kind kind = Kind::title_lines;
  std::string column{};  ///< Empty if it concerns no one column.
  std::size_t count = 0;
  std::string text{};  ///< One line for a person, safe to print.

  bool operator==(const Notice&) const = default;
};

/// The enumerator's own spelling.
[[nodiscard]] std::string_view name(Notice::Kind kind) noexcept;

}  // namespace descent::io
