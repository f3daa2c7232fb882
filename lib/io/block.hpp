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
  std::vector<IrregularCell> irregular_cells;  ///< In file order.
  std::size_t blank_lines = 0;
  std::vector<std::uint32_t> empty_rows;  ///< For each row with no filled cell, the row after it.
  std::string_view last_line;
  std::vector<char> bytes;            ///< What the views point into.
  std::deque<std::string> unescaped;  ///< The same.

  // Filled by find_usable().
  std::vector<double> sums;  ///< Of each column; finite only if all its cells are.
  std::vector<RowState> states;
  std::vector<std::uint32_t> usable;

  void clear(std::size_t columns);

  [[nodiscard]] double at(std::size_t row, std::size_t column) const {
    return values[row * width + column];
  }

  [[nodiscard]] Position start(std::size_t row) const {
    return starts.empty() ? begin + row : starts[row];
  }

  /// Sorts out the rows with a missing value, and if `strict` those with an unseen category.
  void find_usable(const Plan& plan, bool strict = false);
};

/// Where encoded rows go: the features, and the target and weights if the plan has them.
template <Real T>
struct Destination {
  T* features = nullptr;
  std::size_t stride = 0;
  T* targets = nullptr;
  T* weights = nullptr;
};

/// Writes some of a block's rows in column-major order.
template <Real T>
void encode(const Plan& plan, const Block& block, std::span<const std::uint32_t> rows,
            const Destination<T>& into);

/// The same into `storage`, which grows as needed. Returns a view of it.
template <Real T>
Data<T> encode(const Plan& plan, const Block& block, std::span<const std::uint32_t> rows,
               std::vector<T>& storage);

/// Views `rows` encoded rows that are stored column after column without gaps.
template <Real T>
Data<T> view_encoded(const Plan& plan, const T* values, std::size_t rows);

/// How many rows of this many bytes make a chunk for a RowSource.
constexpr std::size_t rows_per_chunk(std::size_t row_bytes) {
  constexpr std::size_t chunk_bytes = std::size_t{1} << 20;
  return row_bytes >= chunk_bytes ? 1 : chunk_bytes / (row_bytes == 0 ? 1 : row_bytes);
}

}  // namespace descent::io
