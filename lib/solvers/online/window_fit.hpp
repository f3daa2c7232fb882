#pragma once

#include <cstddef>
#include <vector>

#include "solvers/online/recursive_fit.hpp"

namespace descent::detail {

/// Least squares on the rows in a ring. A row comes or goes by a rank-one change to a RecursiveFit.
/// That is solved afresh from the rows once they have all been replaced, or a change would lose
/// digits, so rounding cannot build up.
class WindowFit {
 public:
  WindowFit(std::size_t columns, std::size_t capacity, bool intercept);

  [[nodiscard]] std::size_t columns() const { return fit_.columns(); }
  [[nodiscard]] std::size_t rows() const { return count_; }

  /// Drops the oldest row first if the ring is full. The values must be finite.
  template <Real T>
  void add(const T* row, double target, double weight);

  /// There must be a row.
  void drop();

  /// The fit of the rows now held.
  const RecursiveFit& fit() {
    if (stale_) solve();
    return fit_;
  }

 private:
  /// Its features, then its target and its weight.
  [[nodiscard]] double* stored(std::size_t age) {
    const std::size_t place = first_ + age;
    return &ring_[(place < capacity_ ? place : place - capacity_) * (columns() + 2)];
  }

  void change(const double* row, double sign);
  void solve();
  double load_columns();

  RecursiveFit fit_;
  bool intercept_;
  std::size_t capacity_;
  Buffer<double> ring_;
  std::size_t first_ = 0;
  std::size_t count_ = 0;

  std::size_t stride_;
  Buffer<double> panel_;                  ///< The columns and the target, for solve.
  std::vector<double> value_errors_;      ///< The squared rounding in each column's values.
  std::vector<double> remainder_errors_;  ///< That in what the columns before leave of it.
  std::vector<std::size_t> redundant_;    ///< The columns that those before them explain.
  double noise_ = 0;                      ///< In a stored value, as a fraction of it.
  bool stale_ = true;
  bool fragile_ = false;  ///< Whether a column is too nearly redundant for a rank-one change.
  std::size_t drops_left_ = 0;

  // Their falls from their peaks are the digits lost since the last solve.
  double determinant_ = 1;  ///< Of the curvature, as a share of its peak.
  double target_origin_ = 0;
  double target_squares_ = 0;
  double peak_target_squares_ = 0;
};

}  // namespace descent::detail
