#pragma once

#include <algorithm>
#include <cmath>

#include "objective/family.hpp"

namespace descent::detail {

/// A row's curvature is its target over its prediction, and so about 1.
template <>
class FamilyOf<Gamma> final : public Family {
 public:
  static constexpr std::string_view name = "gamma";

  explicit FamilyOf(const Gamma& /*loss*/) {}

  LossProperties properties() const override {
    return {.has_deviance = true, .transcendental = true};
  }
  Range domain() const override {
    return {.least = positive.least, .words = "above 0 for gamma loss"};
  }

  bool has_perfect_loss() const override { return true; }
  double perfect_loss(double target) const override { return 1 + std::log(target); }

  double link(double mean, double least) const override { return std::log(std::max(mean, least)); }
  double target_centre(const TargetSummary& /*targets*/) const override { return 0; }

  double null_loss(const TargetSummary& targets, bool centred) const override {
    const double flat = centred ? perfect_loss(targets.mean) : targets.mean;
    return std::max(flat - targets.perfect_loss, 0.0);
  }
  double margin_spread(double loss, double /*mean*/) const override {
    return std::min(1.0, std::sqrt(2 * loss));
  }
  double curvature(double /*spread*/, double /*mean*/) const override { return 1; }
  double excess_curvature(const TargetSummary& targets) const override {
    return std::sqrt(targets.variance) / targets.mean;
  }
  double loss_from_error(double error, double /*loss*/, double /*mean*/) const override {
    return error * error;
  }
};

}  // namespace descent::detail
