#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/archive.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

struct Move {
  std::size_t column;
  double last_value;

  /// The column's second least move, or its only one: the least may be tiny by chance, and one wild
  /// value spoils two.
  double scale;

  bool settled;         ///< Whether at most one of the moves that are followed is still to come.
  std::size_t company;  ///< How many young columns have moved in this row.
};

/// Follows each column through its first few moves, from which its prior takes its scale.
class ColumnStarts {
 public:
  /// Moves are from the last value, or with `from_zero` from 0.
  ColumnStarts(std::size_t columns, std::uint64_t moves, bool from_zero)
      : moves_(moves),
        from_zero_(from_zero),
        last_(columns),
        least_(columns),
        second_least_(columns),
        moves_left_(columns) {
    young_.reserve(columns);
    restart();
  }

  void restart() {
    std::ranges::fill(moves_left_, moves_);
    resume();
  }

  [[nodiscard]] bool any_young() const { return !young_.empty(); }

  template <class T>
  void take_first_row(const T* row) {
    if (!from_zero_) std::copy_n(row, last_.size(), last_.begin());
  }

  /// Calls moved(Move) for each young column that has.
  template <class T, class Moved>
  void observe(const T* row, Moved moved) {
    const auto count = static_cast<std::size_t>(
        std::ranges::count_if(young_, [&](std::size_t j) { return row[j] != last_[j]; }));
    for (std::size_t i = 0; count != 0 && i < young_.size();) {
      const std::size_t j = young_[i];
      if (row[j] != last_[j]) {
        const double distance = std::abs(row[j] - last_[j]);
        const bool first = moves_left_[j] == moves_;
        second_least_[j] =
            first ? HUGE_VAL : std::min(std::max(distance, least_[j]), second_least_[j]);
        least_[j] = first ? distance : std::min(least_[j], distance);
        moved(Move{j, last_[j], first ? distance : second_least_[j], moves_left_[j] <= 2, count});
        last_[j] = from_zero_ ? 0 : row[j];
        --moves_left_[j];
      }
      if (moves_left_[j] != 0) {
        ++i;
      } else {
        young_[i] = young_.back();
        young_.pop_back();
      }
    }
  }

  void transfer(Archive& archive) {
    archive.field("starts.last", last_);
    archive.field("starts.least", least_);
    archive.field("starts.second_least", second_least_);
    archive.field("starts.moves_left", moves_left_);
  }

  void resume() {
    young_.clear();
    for (std::size_t j = 0; j < moves_left_.size(); ++j) {
      if (moves_left_[j] != 0) young_.push_back(j);
    }
  }

 private:
  std::uint64_t moves_;
  bool from_zero_;
  Buffer<double> last_;
  Buffer<double> least_;
  Buffer<double> second_least_;
  std::vector<std::uint64_t> moves_left_;
  std::vector<std::size_t> young_;  ///< The columns that have any left.
};

}  // namespace descent::detail
