#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <descent/options.hpp>
#include <utility>

#include "data/parameter_shape.hpp"
#include "linalg/vectors.hpp"

namespace descent::detail {

/// Σ l1[j] |θ[j]| + l2[j] θ[j]² / 2, the options' penalty in training's coordinates. Intercepts
/// have none. kernels/penalty.hpp is its proximal step for whole vectors.
class Penalty {
 public:
  /// In the user's units, until it is rescaled.
  Penalty(const Options& options, ParameterShape shape);

  /// For a feature whose coefficient in the user's units is θ × factor.
  void rescale(std::size_t feature, double factor);

  /// Makes it so many times the options' in features rescaled from now on. Returns whether that is
  /// new.
  bool strengthen(double strength) {
    return std::exchange(strength_, strength) != strength && any();
  }

  [[nodiscard]] bool any() const { return has_l1() || has_l2(); }
  [[nodiscard]] bool has_l1() const { return raw_l1_ > 0; }
  [[nodiscard]] bool has_l2() const { return raw_l2_ > 0; }
  [[nodiscard]] const Vector& l1() const { return l1_; }
  [[nodiscard]] const Vector& l2() const { return l2_; }

  [[nodiscard]] double value(ConstSpan theta) const;

  /// Adds the gradient of the L2 term.
  void add_smooth_gradient(ConstSpan theta, Span gradient) const;

  /// Adds that, and l1 sign(θ).
  void add_subgradient(ConstSpan theta, Span gradient) const;

  /// How much θ[j]'s L1 term rises from one value to another.
  [[nodiscard]] double l1_change(std::size_t j, double from, double to) const {
    return l1_[j] * (std::abs(to) - std::abs(from));
  }

  /// The minimiser of curvature t² / 2 − pull t + l1[j] |t|.
  [[nodiscard]] double proximal(std::size_t j, double pull, double curvature) const {
    // The margin keeps rounding from waking a parameter that is exactly on the edge.
    if (std::abs(pull) <= l1_[j] * (1 + 1e-12)) return 0;
    return (pull - std::copysign(l1_[j], pull)) / curvature;
  }

  /// The least subgradient in θ[j], given the slope of all that is smooth. It is 0 at a minimum.
  [[nodiscard]] double residual(std::size_t j, double theta, double slope) const {
    return slope +
           (theta == 0 ? std::clamp(-slope, -l1_[j], l1_[j]) : std::copysign(l1_[j], theta));
  }

  /// θ[j]'s share of the duality gap, given the loss's slope in it: never negative, and 0 at a
  /// minimum.
  [[nodiscard]] double fenchel_gap(std::size_t j, double theta, double slope) const {
    const double held = std::clamp(-slope, -l1_[j], l1_[j]);
    const double excess = l2_[j] * theta + slope + held;
    return l1_[j] * std::abs(theta) - held * theta +
           (excess == 0 ? 0 : excess / l2_[j] * excess / 2);
  }

 private:
  ParameterShape shape_;
  double raw_l1_;
  double raw_l2_;
  double strength_ = 1;
  Vector l1_;
  Vector l2_;
};

}  // namespace descent::detail
