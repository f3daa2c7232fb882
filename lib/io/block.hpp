#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <descent/io/scoring.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/plan.hpp"

namespace descent::io {

/// A place in a file: a byte of text, or a row of an array. Lines are counted only for a message.
using Position = std::uint64_t;

/// The rows that start at `begin` or later, and before `limit`.
struct Range {
  Position begin = 0;
  Position limit = 0;
};

/// A cell that is not simply a number or missing, or any filled cell of a text column.
struct IrregularCell {
  std::uint32_t row = 0;
  std::uint32_t column = 0;
  CellType type = CellType::text;
  std::string_view text{};
  bool unseen = false;  ///< Whether it is in a text column, and not among its categories.
};

/// The index:value pairs of some rows of LIBSVM, as the file has them.
struct Pairs {
  std::vector<std::size_t> offsets{0};
  std::vector<std::uint32_t> indices{};
  std::vector<double> values{};
};

/// At least the rows and the pairs in part of a file, and usually no more.
struct Capacity {
  std::size_t rows = 0;
  std::size_t entries = 0;
};

/// The cells of some consecutive rows, small enough to stay in cache. Its memory is reused.
struct Block {
  static constexpr double unseen = -1;

  // Filled by a Source.
  Position begin = 0;  ///< Where its first row starts.
  Position end = 0;    ///< Where the next block's first row starts.
  std::size_t rows = 0;
  std::size_t width = 0;
  std::vector<double> values;    ///< Row-major. NaN is missing; text is its category's index.
  std::vector<Position> starts;  ///< Of each row, for text only.
  std::vector<IrregularCell> irregular_cells;  ///< Each column's are in file order.
  Pairs pairs;
  std::size_t blank_lines = 0;
  std::vector<std::uint32_t> empty_rows;  ///< For each row with no filled cell, the row after it.
  std::string_view last_line;
  std::vector<char> bytes;            ///< What the views point into.
  std::deque<std::string> unescaped;  ///< The same.

  // Filled by find_usable().
  std::vector<double> sums;  ///< Of each column; finite only if all its cells are.
  std::vector<RowState> states;
  std::vector<std::uint32_t> usable;
  std::size_t entries =
      0;  ///< In the usable rows. When scoring, it may count some that are not kept.

  void clear(std::size_t columns);

  /// Notes a filled cell of a text column, and returns its value. `text` must last as the block
  /// does.
  double add_text(const Field& field, std::size_t row, CellType type, std::string_view text);

  [[nodiscard]] double at(std::size_t row, std::size_t column) const {
    return values[row * width + column];
  }

  [[nodiscard]] Position start(std::size_t row) const {
    return starts.empty() ? begin + row : starts[row];
  }

  /// Sorts out the rows with a missing value, and if `strict` those with an unseen category.
  void find_usable(const Plan& plan, bool strict = false);
};

}  // namespace descent::io
