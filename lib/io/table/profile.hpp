#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "io/block.hpp"
#include "io/table/distinct_count.hpp"

namespace descent::io {

/// Longer text is prose and not a label. The limit also bounds a profile's memory.
inline constexpr std::size_t longest_level = 1024;

/// A row of one of a table's files.
struct Location {
  std::size_t file = 0;
  Position position = 0;

  auto operator<=>(const Location&) const = default;
};

/// The cells of a column that have one type.
struct TypeCount {
  CellType type = CellType::text;
  std::size_t count = 0;
  Location first{};
  std::string example{};  ///< The first one.
};

/// Some cells of a column.
struct Tally {
  std::size_t count = 0;
  std::size_t usable = 0;  ///< How many of them are in usable rows.
  Location first{};

  void operator+=(const Tally& other) {
    first = count == 0 ? other.first : std::min(first, other.first);
    count += other.count;
    usable += other.usable;
  }
};

/// Those that have one value.
struct Level : Tally {
  std::string value{};
};

struct ColumnProfile {
  std::size_t missing = 0;
  double sum = 0;
  bool fractional = false;
  std::vector<TypeCount> type_counts{};  ///< Of all but plain numbers and missing values, in order.

  // For text, and for a target of classes, from a LevelCounter.
  std::vector<Level> levels{};  ///< Sorted by value.
  bool many_levels = false;     ///< If so, `levels` is empty.

  DistinctCount distinct{};  ///< For text that is left out.

  // Over the usable rows, in single precision or for proportions only.
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  double rounding = 0;  ///< The most that a value changes as a float.

  /// Null if there is no such cell.
  [[nodiscard]] const TypeCount* find(CellType type) const;
  [[nodiscard]] std::size_t count(CellType type) const;
};

/// All that reading a table depends on, in memory that does not grow with its rows. Profiles of
/// blocks, threads and ranks merge in any order.
struct Profile {
  std::size_t rows = 0;
  std::size_t usable = 0;
  std::size_t blank_lines = 0;
  std::size_t title_lines = 0;
  std::vector<ColumnProfile> columns{};  ///< One for each of the plan's fields.

  // The pairs of LIBSVM.
  std::size_t index_limit = 0;  ///< One past the highest index.
  bool has_index_zero = false;
  bool valued = false;  ///< Whether a value is not 1.

  // The last row, which may hold totals.
  Location last{};
  std::vector<double> last_values{};  ///< Empty unless it is a usable row of text.
  bool last_says_total = false;

  explicit Profile(const Plan& plan) : columns(plan.fields.size()) {}

  /// Blocks must come in file order.
  void add(const Plan& plan, const Block& block, std::size_t file);
  void merge(const Plan& plan, const Profile& other);
};

}  // namespace descent::io
