#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <descent/model.hpp>
#include <descent/options.hpp>
#include <span>
#include <utility>
#include <vector>

#include "data/parameter_shape.hpp"
#include "linalg/vectors.hpp"

namespace descent::detail {

/// Throws Error if the bounds cross, or their sizes cannot both be right.
void validate_bounds(const Options& options);

/// Σ l1[j] |θ[j]| + l2[j] θ[j]² / 2 within bounds: the options' penalty in training's coordinates.
/// Intercepts have none of these. kernels/penalty.hpp is its proximal step for whole vectors.
class Penalty {
 public:
  /// In the user's units, until it is rescaled. Standard units need each feature's deviation.
  /// Throws Error if the options do not suit the shape.
  Penalty(const Options& options, ParameterShape shape, ConstSpan deviations = {});

  /// The same for some of the features, in the user's units again.
  Penalty(const Penalty& whole, std::span<const std::size_t> features);

  /// For a feature whose coefficient in the user's units is θ × factor.
  void rescale(std::size_t feature, double factor);

  /// Makes it so many times the options' in features rescaled from now on. Returns whether that is
  /// new.
  bool strengthen(double strength) {
    return std::exchange(strength_, strength) != strength && any();
  }

  // Each of these is true if it holds for some feature.
  [[nodiscard]] bool any() const { return has_l2() || has_corners(); }
  [[nodiscard]] bool has_l1() const { return raw_l1_ > 0; }
  [[nodiscard]] bool has_l2() const { return raw_l2_ > 0; }
  [[nodiscard]] bool has_bounds() const { return !raw_bounds_.empty(); }
  /// Whether a parameter can come to rest where the slope is not zero: at zero, or at a bound.
  [[nodiscard]] bool has_corners() const { return has_l1() || has_bounds(); }

  /// The features that it lets run to infinity, in some direction.
  [[nodiscard]] std::size_t free_features() const { return free_features_; }
  /// Whether every feature has the same penalties in the user's units.
  [[nodiscard]] bool uniform() const { return weights_.empty(); }
  /// What multiplies a feature's L2 penalty in the user's units.
  [[nodiscard]] double l2_weight(std::size_t feature) const {
    return uniform() ? 1 : weights_[feature].l2;
  }

  [[nodiscard]] const Vector& l1() const { return l1_; }
  [[nodiscard]] const Vector& l2() const { return l2_; }
  [[nodiscard]] double lower(std::size_t j) const {
    return has_bounds() ? bounds_[j].lower : -HUGE_VAL;
  }
  [[nodiscard]] double upper(std::size_t j) const {
    return has_bounds() ? bounds_[j].upper : HUGE_VAL;
  }
  [[nodiscard]] bool bounds(std::size_t j) const {
    return lower(j) > -HUGE_VAL || upper(j) < HUGE_VAL;
  }

  /// It takes θ to be within the bounds.
  [[nodiscard]] double value(ConstSpan theta) const;
  /// The same for a model, in the user's units.
  template <Real T>
  [[nodiscard]] double value(const Model<T>& model) const;

  /// Adds the gradient of the L2 term.
  void add_smooth_gradient(ConstSpan theta, Span gradient) const;
  /// Adds that, and l1 sign(θ).
  void add_subgradient(ConstSpan theta, Span gradient) const;

  /// Moves each parameter onto any bound that it is past, or short of only by rounding.
  void confine(Span theta) const;
  /// The same for a model. A constant column, which training leaves out, may so leave zero, and the
  /// intercept then makes up for its value, which is in `centres`.
  template <Real T>
  void confine(Model<T>& model, ConstSpan centres) const;

  /// No prediction changes when all classes gain the same term. This makes the intercepts sum to 0
  /// over the classes, and each feature's coefficients if nothing here decides their sum.
  template <Real T>
  void centre_classes(Model<T>& model) const;

  /// Whether θ[j] could go on for ever in this direction, at no cost.
  [[nodiscard]] bool lets_run(std::size_t j, double direction) const {
    return direction == 0 ||
           (l1_[j] == 0 && l2_[j] == 0 && std::isinf(direction > 0 ? upper(j) : lower(j)));
  }

  /// Whether θ[j] is at a bound, or at a zero that L1 may hold it on.
  [[nodiscard]] bool at_corner(std::size_t j, double theta) const {
    return (theta == 0 && l1_[j] > 0) || theta == lower(j) || theta == upper(j);
  }

  /// How much θ[j]'s L1 term rises from one value to another.
  [[nodiscard]] double l1_change(std::size_t j, double from, double to) const {
    return l1_[j] * (std::abs(to) - std::abs(from));
  }

  /// The minimiser of curvature t² / 2 − pull t + l1[j] |t| within the bounds.
  [[nodiscard]] double proximal(std::size_t j, double pull, double curvature) const {
    // The margin keeps rounding from waking a parameter that is exactly on the edge.
    const bool held = std::abs(pull) <= l1_[j] * (1 + 1e-12);
    const double free = held ? 0 : (pull - std::copysign(l1_[j], pull)) / curvature;
    return has_bounds() ? std::clamp(free, lower(j), upper(j)) : free;
  }

  /// The least subgradient in θ[j], given the slope of all that is smooth. It is 0 at a minimum.
  [[nodiscard]] double residual(std::size_t j, double theta, double slope) const {
    const double free =
        slope + (theta == 0 ? std::clamp(-slope, -l1_[j], l1_[j]) : std::copysign(l1_[j], theta));
    return (free > 0 ? theta <= lower(j) : theta >= upper(j)) ? 0 : free;
  }

  /// By how much that slope exceeds what would hold θ[j] at zero. It is negative if it does not.
  [[nodiscard]] double excess_at_zero(std::size_t j, double slope) const {
    return std::max(upper(j) > 0 ? -slope : -HUGE_VAL, lower(j) < 0 ? slope : -HUGE_VAL) - l1_[j];
  }

  /// θ[j]'s share of the duality gap, given the loss's slope in it: never negative, and 0 at a
  /// minimum.
  [[nodiscard]] double fenchel_gap(std::size_t j, double theta, double slope) const {
    const double held = std::clamp(-slope, -l1_[j], l1_[j]);
    if (bounds(j)) {
      // How far slope × t + the penalty falls from θ to its least.
      const double free = slope + held == 0 ? 0 : -(slope + held) / l2_[j];
      const double best = std::clamp(free, lower(j), upper(j));
      if (std::isinf(best)) return HUGE_VAL;
      return (theta - best) * (slope + l2_[j] * (theta + best) / 2) + l1_change(j, best, theta);
    }
    const double excess = l2_[j] * theta + slope + held;
    return l1_[j] * std::abs(theta) - held * theta +
           (excess == 0 ? 0 : excess / l2_[j] * excess / 2);
  }

 private:
  struct Weights {
    double l1;
    double l2;
  };

  struct Bounds {
    double lower = -HUGE_VAL;
    double upper = HUGE_VAL;
  };

  void start_in_user_units();

  ParameterShape shape_;
  double raw_l1_;
  double raw_l2_;
  std::vector<Weights> weights_;    ///< For each feature, or empty if all are 1.
  std::vector<Bounds> raw_bounds_;  ///< For each feature, or empty if none is finite.
  std::size_t free_features_ = 0;
  double strength_ = 1;
  Vector l1_;
  Vector l2_;
  std::vector<Bounds> bounds_;
};

}  // namespace descent::detail
