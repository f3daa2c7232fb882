#pragma once

#include <algorithm>
#include <cmath>

namespace descent::detail {

/// A loss has no curvature past its corner, delta, so Newton's method is blind when that is far
/// below the residuals. This leads it there in stages, from a delta of their size, and lends the
/// outliers a curvature that fades while full steps succeed.
class Continuation {
 public:
  /// A rounded kink has many stages, which go quicker in all if each is solved more closely.
  Continuation(double delta, bool kinked) : final_delta_(delta), stage_gap_(kinked ? 0.01 : 0.3) {}

  [[nodiscard]] double final_delta() const { return final_delta_; }
  [[nodiscard]] double delta() const { return final_delta_ * std::pow(ratio, left_); }
  [[nodiscard]] double tail_curvature() const { return tail_curvature_; }

  /// Stages after the current one.
  [[nodiscard]] int left() const { return left_; }

  void start(double residual_size) {
    const double stages = std::log(residual_size / final_delta_) / std::log(ratio);
    left_ = stages >= 1 ? static_cast<int>(std::min(stages, most_stages)) : 0;
    tail_curvature_ = 1;
  }

  /// Whether the gap to this stage's minimum is small beside that to the next one's.
  [[nodiscard]] bool stage_done(double gap, double parameters_per_row) const {
    return left_ != 0 && gap <= stage_gap_ * parameters_per_row * delta() * delta();
  }

  void next() {
    --left_;
    tail_curvature_ = 1;
  }

  void observe_step(double length) {
    tail_curvature_ =
        std::clamp(tail_curvature_ / (length == 1 ? 3 : length), least_curvature, 1.0);
  }

  /// As in Levenberg and Marquardt's method, the loan must vanish with the gap, which is given as a
  /// fraction of the value.
  void observe_gap(double gap) {
    tail_curvature_ = std::max(std::min(tail_curvature_, gap), least_curvature);
  }

 private:
  static constexpr double ratio = 10;
  static constexpr double most_stages = 300;
  static constexpr double least_curvature = 1e-8;

  double final_delta_;
  double stage_gap_;
  int left_ = 0;
  double tail_curvature_ = 1;
};

}  // namespace descent::detail
