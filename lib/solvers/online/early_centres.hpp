#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/archive.hpp"
#include "solvers/online/one_row.hpp"

namespace descent::detail {

/// Centres the few columns of a sparse stream that are really dense numbers, such as a year among
/// categories. Left as they are, they would be all but collinear with the intercept.
///
/// They are the first row's columns that vary, and that most of the first rows have. Each one's
/// centre is its median in those rows, and stays so.
class EarlyCentres {
 public:
  explicit EarlyCentres(std::size_t columns);

  /// Returns true for the one row that settles the centres.
  bool observe(std::span<const Entry> row);

  /// Subtracts the centres from a row at the start of `room`, which can hold every column.
  std::span<Entry> subtract(std::span<Entry> row, std::span<Entry> room);

  /// Calls visit(column, centre) for each centred column.
  void for_each(auto visit) const {
    for (std::size_t k = 0; settled() && k < listed_; ++k) visit(columns_[k], centres_[k]);
  }

  void transfer(Archive& archive);

  /// After a transfer that read a checkpoint.
  void resume();

 private:
  static constexpr std::size_t sampled_rows = 15;
  static constexpr std::size_t most_listed = 1024;

  [[nodiscard]] bool settled() const { return rows_ == sampled_rows; }

  /// A column's place in the list, or the list's length.
  [[nodiscard]] std::size_t find(std::size_t column) const;
  void settle();

  std::size_t width_;
  std::uint64_t rows_ = 0;
  std::uint64_t listed_ = 0;
  std::vector<std::uint64_t> columns_;  ///< Rising.
  std::vector<double> centres_;
  std::vector<double> samples_;  ///< Each listed column's first values.
  std::vector<double> centred_;  ///< Of the row at hand.
};

}  // namespace descent::detail
