#pragma once

#include <cstddef>
#include <span>

#include "runtime/archive.hpp"
#include "runtime/memory.hpp"
#include "solvers/online/implicit_step.hpp"

namespace descent::detail {

enum class Stall {
  none,
  frozen,  ///< A coefficient is wrong, and has so much curvature that rows add nothing to it.
  lost,    ///< Every margin is saturated, and some are wrong.
};

/// Finds what a long run of wild values, such as a stuck sensor's, may leave behind. A frozen
/// coefficient shows in a score test on the changes between rows, which is blind to scale and
/// offset.
class StallWatch {
 public:
  static constexpr std::size_t rows_apart = 8;

  explicit StallWatch(std::size_t columns)
      : first_(columns),
        last_(columns),
        scores_(columns),
        evidence_(columns),
        starved_windows_(columns),
        gains_(columns) {}

  /// Takes one row in every rows_apart. Judges each window of them. `forgetting` is the share of
  /// curvature that this row lost.
  template <Real T>
  Stall observe(const T* row, const RowEffect& effect, double forgetting,
                std::span<const double> variances);

  void transfer(Archive& archive);

 private:
  Buffer<double> first_;  ///< The window's first row.
  Buffer<double> last_;
  Buffer<double> scores_;    ///< Σ the step's change, signed as the column's.
  Buffer<double> evidence_;  ///< Σ the score in deviations, while the column has been starved.
  Buffer<double> starved_windows_;
  Buffer<double> gains_;  ///< Σ the curvature in the column's distances from the first row.
  double last_step_ = 0;
  double score_variance_ = 0;
  double forgotten_ = 0;
  double samples_ = 0;
  double saturated_ = 0;
};

}  // namespace descent::detail
