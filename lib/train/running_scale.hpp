#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/dispatch.hpp"
#include "runtime/memory.hpp"
#include "train/archive.hpp"

namespace descent::detail {

/// The location and spread of each column of a stream, the target last. Rows are summed in windows,
/// and each estimate is the median of the last three, so it follows a drift and ignores an outlier.
template <Real T>
class RunningScale {
 public:
  explicit RunningScale(std::size_t columns);

  /// Rows left in the current window.
  [[nodiscard]] std::size_t room() const {
    return length() - std::min<std::size_t>(filled_, length() - 1);
  }

  /// Whether there have been three windows.
  [[nodiscard]] bool ready() const { return windows_ >= remembered; }

  /// Returns true if the row ended a window.
  bool add(const T* row, T target);

  [[nodiscard]] double mean(std::size_t j) const;

  /// From the last three windows in which the column varied; 0 if there were none.
  [[nodiscard]] double deviation(std::size_t j) const;

  void transfer(Archive& archive);

 private:
  static constexpr std::size_t remembered = 3;
  static constexpr std::size_t longest_window = 1024;

  /// Windows of 4, 4, 4, 8, 16, ... rows, up to 1,024.
  [[nodiscard]] std::size_t length() const {
    return std::size_t{4} << (std::min<std::uint64_t>(std::max<std::uint64_t>(windows_, 2), 10) -
                              2);
  }
  void end_window();

  const Kernels<T>& kernels_;
  std::size_t columns_;
  std::uint64_t windows_ = 0;
  std::uint64_t filled_ = 0;

  // About the window's first row. The target's are a cache line apart from the features'.
  Buffer<T> pivots_;
  Buffer<T> sums_;
  Buffer<T> squares_;

  std::vector<double> means_;  ///< Three for each column, the latest first.
  std::vector<double> deviations_;
};

}  // namespace descent::detail
