#pragma once

#include <algorithm>
#include <cmath>
#include <descent/loss.hpp>
#include <memory>
#include <utility>

#include "objective/family.hpp"
#include "runtime/archive.hpp"

namespace descent::detail {

/// What one row does to a RecursiveFit.
struct RowEffect {
  double step = 0;
  double information = 0;
  double rate = 0;          ///< The step for a slope of −1.
  double damping = 0;       ///< How the step falls as the margin rises.
  double least_square = 0;  ///< What the step's square averages at least, however rare events are.
  double news = 1;  ///< How much of a row it counts for in forgetting. A sure prediction is less.
  bool saturated = false;  ///< Whether its margin is so far out that a link has no curvature.
};

/// Takes a row's slope at its new margin z, by solving z = z₀ − weight × xᵀPx × slope(z). However
/// long the row is, that cannot pass its target.
///
/// Two limits keep one wild row from doing lasting harm. Each grows geometrically while it binds,
/// so a lasting change gets through within tens of rows.
class ImplicitStep {
 public:
  /// With `exact`, the loss must be quadratic, and nothing is limited.
  ImplicitStep(const Loss& loss, bool exact);

  [[nodiscard]] bool knows_errors() const { return errors_seen_ >= 2; }

  /// Whether to take nothing from a row but its error's size, which is so until a second error
  /// comes. One whose square underflows would make every later error wild, so it is none.
  bool only_sizes_errors(double error) {
    if (!knows_errors() && error * error != 0) note_first_error(std::abs(error));
    return errors_seen_ == 1 || (kinked_ && !knows_errors());
  }

  RowEffect operator()(Projection row, double target, double weight) {
    if (exact_) {
      const double rate = weight / (1 + weight * row.variance);
      return {.step = rate * (target - row.margin), .information = weight, .rate = rate};
    }
    RowEffect effect = kinked_          ? at_kink(row, target, weight)
                       : identity_link_ ? on_residual(row, target, weight)
                                        : through_link(row, target, weight);
    if (effect.information * row.variance > most_curvature_rise)
      effect.information = most_curvature_rise / row.variance;
    return effect;
  }

  /// The curvature that the steps assume of a row with an ordinary error, if the link adds none.
  [[nodiscard]] double typical_curvature() const {
    if (kinked_) return identity_link_ ? density(median_error_) : 1;
    return median_error_ > corner_ ? corner_ / median_error_ : 1;
  }

  /// The size of a typical row's slope.
  [[nodiscard]] double typical_slope() const {
    return std::min(corner_, std::sqrt(std::max(mean_square_, identity_link_ ? 0.0 : 1.0)));
  }

  /// The variance of the noise, in the units that the curvature is in. A link fixes it at 1.
  [[nodiscard]] double dispersion() const {
    return identity_link_ ? typical_slope() * typical_slope() / typical_curvature() : 1;
  }

  /// Forgets the errors' size, and allows the next row this leverage.
  void restart(double leverage);

  void transfer(Archive& archive);

 private:
  static constexpr double most_curvature_rise = 100;  ///< In one row's direction.
  static constexpr double most_deviations = 20;

  /// Lowers the weight of a row whose leverage is far above both 1 and the last row's.
  double limit_leverage(double weight, double leverage_per_weight) {
    constexpr double most_rise = 16;
    const double most = most_rise * std::max(1.0, leverage_);
    leverage_ = weight * leverage_per_weight;
    if (leverage_ <= most) return weight;
    leverage_ = most;
    return most / leverage_per_weight;
  }

  void note_error(double square, double target) {
    constexpr double span = 256;  // Rows. Errors that are rarer than one in so many stay limited.
    // A run of one target, such as the zeros between claims, says nothing of the others' errors.
    const bool repeated = std::exchange(last_target_, target) == target;
    if (square == 0 || (repeated && square < mean_square_)) return;
    errors_seen_ = std::min(errors_seen_ + 1, span);
    mean_square_ += (square - mean_square_) * (errors_seen_ == span ? 1 / span : 1 / errors_seen_);
  }

  RowEffect on_residual(Projection row, double target, double weight) {
    const double residual = row.margin - target;
    double slope = residual;
    double curvature = 1;
    double leverage = row.variance;
    if (corner_ != HUGE_VAL) {
      slope = std::clamp(residual, -corner_, corner_);
      curvature = chord_curvature(std::abs(residual));
      leverage *= curvature;
    }
    weight = limit_leverage(weight, leverage);
    const double shrink = 1 / (1 + leverage_);

    const double limit = most_deviations * most_deviations * mean_square_;
    double square = residual * residual * shrink;
    if (square > limit) {
      weight *= std::sqrt(limit * (1 + leverage_)) / std::abs(residual);
      square = limit;
    }
    note_error(square, target);
    double step = -weight * slope * shrink;
    if (std::abs(step) * row.variance > std::abs(residual)) step = -residual / row.variance;
    return {.step = step,
            .information = weight * curvature,
            .rate = weight * shrink,
            .damping = weight * curvature * shrink};
  }

  /// Of margins at their kinks, if they are spread this widely.
  [[nodiscard]] double density(double spread) const { return family_->curvature(spread, 0); }

  double follow_median(double error);
  double chord_curvature(double error);
  RowEffect at_kink(Projection row, double target, double weight);
  RowEffect through_link(Projection row, double target, double weight);
  void note_first_error(double error);

  LossSpec<double> spec_;
  bool identity_link_;
  bool kinked_;
  bool has_units_;  ///< Whether targets under a link are amounts, and not counts or classes.
  bool exact_;
  std::unique_ptr<Family> family_;
  double corner_;
  double leverage_ = 0;     ///< The last row's weight × xᵀPx, as limited.
  double errors_seen_ = 0;  ///< Up to the span of their mean.
  double mean_square_ = 0;  ///< Of the errors, as limited.
  double median_error_ = 0;
  double last_target_ = 0;
};

}  // namespace descent::detail
