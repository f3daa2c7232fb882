#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/archive.hpp"

namespace descent::detail {

/// A factor on first-order steps, which alone would crawl along correlated columns. It follows the
/// loss's derivative in that factor, by stochastic meta-descent, and rests at 1.
class GainControl {
 public:
  [[nodiscard]] double gain() const { return gain_; }

  /// Takes a row's slope, and the derivatives in log gain of its margin and of the penalties.
  void observe(double slope, double trend, double penalty_trend, double typical_slope) {
    constexpr double pace = 0.02;      // A steady signal takes some hundreds of rows to double it.
    constexpr double most_gain = 100;  // A row then corrects half of its own error.
    if (trend == 0) return;
    // A wild row's trend counts only as a long one.
    const double size = trend_size_ == 0 ? std::abs(trend) : trend_size_;
    const double relative = std::clamp(trend / size, -4.0, 4.0);
    trend_size_ = size * (1 + (std::abs(relative) - 1) / 32);
    const double derivative = (slope * relative + penalty_trend / size) / typical_slope;
    gain_ = std::clamp(gain_ * (1 - std::clamp(pace * derivative, -0.5, 0.5)), 1.0, most_gain);
  }

  void transfer(Archive& archive) {
    archive.field("gain", gain_);
    archive.field("gain.trend_size", trend_size_);
  }

 private:
  double gain_ = 1;
  double trend_size_ = 0;
};

}  // namespace descent::detail
