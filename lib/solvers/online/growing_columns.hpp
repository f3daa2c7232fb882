#pragma once

#include <algorithm>
#include <cmath>

#include "solvers/online/recursive_fit.hpp"

namespace descent::detail {

/// A column that starts small, such as t², magnifies the noise in its coefficient as it grows, and
/// first-order steps cannot take that back. So the coefficient shrinks as the column's variance
/// reaches new heights, as in Vowpal Wabbit's normalised updates. Only the part that may be noise
/// shrinks, which leaves a real trend alone.
class GrowingColumns {
 public:
  explicit GrowingColumns(std::size_t columns) : peaks_(columns) {}

  void restart() {
    std::ranges::fill(peaks_, 0);
    information_ = 0;
  }

  void add_row(double information, double growth) {
    information_ = (information_ + information) / growth;
  }

  /// A coefficient's squared standard error is `dispersion` times its D.
  void shrink(RecursiveFit& fit, double dispersion) {
    constexpr double standard_errors = 4;
    for (std::size_t j = 0; j < peaks_.size(); ++j) {
      const double precision = fit.variances()[j] * information_;  // 1 / the column's variance.
      const double kept = precision * peaks_[j];
      if (kept >= 1 || precision == 0) continue;
      if (kept != 0) {
        const double noise = standard_errors * std::sqrt(dispersion * fit.variances()[j] / kept);
        const double change = (kept - 1) * std::clamp(fit.coefficients()[j], -noise, noise);
        fit.coefficients()[j] += change;
        fit.intercept -= change * fit.means()[j];
      }
      peaks_[j] = 1 / precision;
    }
  }

  void transfer(Archive& archive) {
    archive.field("growing.peaks", peaks_);
    archive.field("growing.information", information_);
  }

 private:
  Buffer<double> peaks_;    ///< Of each column's variance.
  double information_ = 0;  ///< The rows' curvatures, summed as D's are.
};

}  // namespace descent::detail
