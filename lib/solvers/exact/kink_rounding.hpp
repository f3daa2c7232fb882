#pragma once

#include <algorithm>
#include <cmath>

namespace descent::detail {

/// A loss with a kink is minimised through its Moreau envelope, in which the kink is rounded. This
/// narrows the rounding until the duality gap of the loss itself is within the tolerance.
class KinkRounding {
 public:
  /// `tolerance` is as in Options, and `null_loss` is that of the ordinary rows with no
  /// coefficients.
  KinkRounding(double tolerance, double null_loss)
      : tolerance_(tolerance > 0 ? tolerance : usual_tolerance),
        null_loss_(null_loss > 0 ? null_loss : 1),
        width_(std::min(tolerance_ / 10 / slope_error(), 0.1) * null_loss_) {}

  [[nodiscard]] double width() const { return width_; }
  /// For the rounded problem.
  [[nodiscard]] double own_tolerance() const { return tolerance_ / 5; }
  /// One at which the point is near the minimum already, or infinity.
  [[nodiscard]] double solved_width() const { return solved_width_; }

  /// Whether rounding_gap's answer proves the tolerance, which is a fraction of `base`.
  [[nodiscard]] bool proves(double gap, double base) const { return bound(gap) <= allowed(base); }

  /// No value is negative, so a tiny one needs no other proof.
  [[nodiscard]] bool fits_exactly(double value) const { return value <= allowed(0); }

  /// For when it does not. Returns false if double cannot hold a narrower one.
  bool narrow(double gap, double base) {
    solved_width_ = width_;
    // The gap falls at least as fast as the width.
    width_ *= std::clamp(allowed(base) / bound(gap) / 2, 1e-4, 0.3);
    return width_ >= 1e-15 * null_loss_;
  }

 private:
  static constexpr double usual_tolerance = 1e-6;

  static constexpr double exact_fit = 1e-12;  ///< Of the null loss.

  /// The envelope's dual is strongly concave, so the rows' slopes err by the root of its gap. That
  /// hides as many widths from the true gap. With L1 a method may always leave a gap of 1e-7.
  [[nodiscard]] double slope_error() const { return std::sqrt(std::max(own_tolerance(), 2e-7)); }
  [[nodiscard]] double bound(double gap) const { return gap + slope_error() * width_; }
  [[nodiscard]] double allowed(double base) const {
    return tolerance_ / 2 * base + exact_fit * null_loss_;
  }

  double tolerance_;
  double null_loss_;
  double width_;
  double solved_width_ = HUGE_VAL;
};

}  // namespace descent::detail
