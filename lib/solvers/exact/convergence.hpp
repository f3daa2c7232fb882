#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <descent/matrix.hpp>

namespace descent::detail {

/// Gaps to the minimum, as fractions of the value.
template <Real T>
struct Gap {
  /// What a certificate must show. Bounds are loose, so this is above what a fit reaches.
  static constexpr double proved = std::same_as<T, float> ? 1e-6 : 1e-10;

  /// What the estimate must fall to. Parameters err by about its root.
  static constexpr double none = std::same_as<T, float> ? 1e-13 : 1e-18;
};

/// What a gap is measured against.
struct GapScale {
  double unit;   ///< Tolerances are fractions of this.
  double floor;  ///< The gap that rounding the margins accounts for.
};

/// Steps that gain nothing before Newton's method is stuck. A corner's rows may cross it one by
/// one.
inline constexpr std::size_t newton_steps_to_give_up = 300;

/// Follows a method's decrements: the falls in value that its model of the objective predicts.
template <Real T>
class Convergence {
 public:
  explicit Convergence(double tolerance) : tolerance_(tolerance) {}

  /// For when the objective, or the point, has jumped.
  void forget() { *this = Convergence(tolerance_); }

  void observe(double decrement) {
    const double before = contraction_;
    contraction_ = recent_[0] == HUGE_VAL || recent_[0] == 0 ? 1 : decrement / recent_[0];
    pace_ = std::max(contraction_, std::sqrt(before * contraction_));
    ++steps_;

    ++idle_steps_;
    if (decrement < least_ / 2) {
      least_ = decrement;
      idle_steps_ = 0;
    }
    if (std::has_single_bit(steps_)) marks_ = {marks_[1], {steps_, least_}};
    recent_ = {decrement, recent_[0], recent_[1], recent_[2]};
  }

  /// Replaces the last one by a better estimate at the same point.
  void revise(double decrement) { recent_[0] = decrement; }

  [[nodiscard]] double decrement() const { return recent_[0]; }
  [[nodiscard]] double contraction() const { return contraction_; }  ///< Over the last step.
  [[nodiscard]] double pace() const { return pace_; }  ///< The slower of that and the last two's.
  [[nodiscard]] std::size_t steps() const { return steps_; }
  [[nodiscard]] std::size_t idle_steps() const { return idle_steps_; }  ///< Since it last halved.

  /// Whether the next step leaves nothing, if it shrinks the gap by `contraction`.
  [[nodiscard]] bool at_rounding(GapScale scale, double contraction = 1) const {
    return recent_[0] <= scale.floor ||
           (recent_[0] <= Gap<T>::proved * scale.unit &&
            recent_[0] * std::min(1.0, contraction) <= Gap<T>::none * scale.unit);
  }

  /// The largest gap that a certificate may leave. A decrement is half the gap where the loss is
  /// exponential, and the floor is a typical error, not the worst.
  [[nodiscard]] double allowed_gap(GapScale scale) const {
    return std::max(tolerance_ / 2, Gap<T>::proved) * scale.unit + 1e4 * scale.floor;
  }

  /// Under an L1 penalty the duality gap is only of the first order in the error, and falls slowly.
  [[nodiscard]] double allowed_l1_gap(GapScale scale) const {
    return std::max(allowed_gap(scale), std::sqrt(Gap<T>::none) * 100 * scale.unit);
  }

  /// The gap at which a method may stop short of rounding.
  [[nodiscard]] double tolerated_gap(GapScale scale) const { return tolerance_ / 2 * scale.unit; }

  [[nodiscard]] bool within_tolerance(GapScale scale) const {
    return recent_[0] <= tolerance_ / 4 * scale.unit;
  }

  /// Whether Newton's method should try to prove that it is done. Three steps that gain nothing,
  /// this near, are rounding. Steps that L-BFGS has `corrected` are uneven, so two set the pace.
  [[nodiscard]] bool newton_may_end(GapScale scale, bool corrected = false) const {
    return at_rounding(scale, corrected ? pace_ : contraction_) || within_tolerance(scale) ||
           (idle_steps_ >= 3 && std::ranges::max(recent_) <= allowed_gap(scale));
  }

  /// Whether the decrement is small and yet falls only linearly, where a fresh Hessian's should
  /// fall quadratically.
  [[nodiscard]] bool linear(double value) const {
    return steps_ > 1 && contraction_ > 0.1 && recent_[0] <= 1e-4 * value;
  }

  /// The steps still needed, at the pace of the later ones, since the first always gain more.
  /// A proof overstates the gap `looseness` times.
  [[nodiscard]] double steps_left(GapScale scale, double looseness) const {
    const double target =
        std::max(std::max(tolerance_ / 4 / looseness, Gap<T>::none) * scale.unit, scale.floor);
    if (least_ <= target) return 0;
    const Mark since = marks_[0];
    return static_cast<double>(steps_ - since.step) * std::log(least_ / target) /
           std::log(since.least / least_);
  }

 private:
  struct Mark {
    std::size_t step = 0;
    double least = HUGE_VAL;
  };

  double tolerance_;
  std::array<Mark, 2> marks_{};  ///< At the last two powers of two.
  std::array<double, 4> recent_{HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL};  ///< The last first.
  double least_ = HUGE_VAL;
  double contraction_ = 1;
  double pace_ = 1;
  std::size_t steps_ = 0;
  std::size_t idle_steps_ = 0;
};

}  // namespace descent::detail
