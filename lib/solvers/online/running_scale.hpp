#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/archive.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

/// The location and spread of each column of a stream, then of its target and its weight. Rows are
/// summed in windows, and each estimate is the median of the last three, so it follows a drift and
/// ignores an outlier.
template <Real T>
class RunningScale {
 public:
  explicit RunningScale(std::size_t columns);

  /// Rows left in the current window.
  [[nodiscard]] std::size_t room() const {
    return length() - std::min<std::size_t>(filled_, length() - 1);
  }

  /// Whether there have been three windows.
  [[nodiscard]] bool ready() const { return remembered_rows_ != 0; }

  /// Returns true if the row ended a window.
  bool add(const T* row, T target, T weight);

  [[nodiscard]] double mean(std::size_t j) const;

  /// From the last three windows in which the column varied; 0 if there were none.
  [[nodiscard]] double deviation(std::size_t j) const;

  /// The deviation, together with how far the mean has wandered in the long run. A column that
  /// moves in steps is not magnified between them.
  [[nodiscard]] double spread(std::size_t j) const;

  void transfer(Archive& archive);

 private:
  static constexpr std::size_t remembered = 3;
  static constexpr std::size_t longest_window = 1024;
  static constexpr double long_run = 1 << 18;  // Rows.

  /// Windows of 4, 4, 4, 8, 16, ... rows, up to 1,024.
  [[nodiscard]] std::size_t length() const {
    return std::size_t{4} << (std::clamp<std::uint64_t>(windows_, 2, 10) - 2);
  }
  void end_window();

  const Kernels<T>& kernels_;
  std::size_t columns_;
  std::uint64_t windows_ = 0;
  std::uint64_t filled_ = 0;
  double remembered_rows_ = 0;

  // About the window's first row. The last two are a cache line apart from the features'.
  Buffer<T> pivots_;
  Buffer<T> sums_;
  Buffer<T> squares_;

  std::vector<double> means_;  ///< Three for each column, the latest first.
  std::vector<double> deviations_;
  std::vector<double> long_means_;  ///< The mean and variance of mean(j).
  std::vector<double> long_variances_;
};

}  // namespace descent::detail
