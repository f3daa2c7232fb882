#pragma once

#include <algorithm>
#include <cmath>

#include "objective/family.hpp"

namespace descent::detail {

/// A row's curvature is its own prediction.
template <>
class FamilyOf<Poisson> final : public Family {
 public:
  static constexpr std::string_view name = "poisson";

  explicit FamilyOf(const Poisson& /*loss*/) {}

  LossProperties properties() const override {
    return {.has_deviance = true, .transcendental = true, .canonical = true};
  }

  Range domain() const override { return {.least = 0, .words = "at least 0 for Poisson loss"}; }
  bool has_perfect_loss() const override { return true; }

  double perfect_loss(double target) const override {
    return target > 0 ? target * (1 - std::log(target)) : 0;
  }

  double link(double mean, double least) const override { return std::log(std::max(mean, least)); }
  double target_centre(const TargetSummary& /*targets*/) const override { return 0; }

  // Jensen's inequality bounds the mean of y log(y / mean).
  double null_loss(const TargetSummary& targets, bool centred) const override {
    const double mean = targets.mean;
    const double about_mean = mean > 0 ? mean * std::log1p(targets.variance / (mean * mean)) : 0;
    return about_mean + (centred ? 0 : 1 - perfect_loss(mean));
  }

  double margin_spread(double loss, double mean) const override {
    return std::min(1.0, std::sqrt(2 * loss / mean));
  }

  double curvature(double /*spread*/, double mean) const override { return mean; }

  double excess_curvature(const TargetSummary& targets) const override {
    return std::sqrt(targets.variance);
  }

  double loss_from_error(double error, double /*loss*/, double mean) const override {
    return mean * error * error;
  }

  int escape_direction(double target) const override { return target == 0 ? -1 : 0; }
};

}  // namespace descent::detail
