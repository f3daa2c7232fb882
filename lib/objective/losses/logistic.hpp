#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "objective/family.hpp"

namespace descent::detail {

template <>
class FamilyOf<Logistic> final : public Family {
 public:
  static constexpr std::string_view name = "logistic";

  explicit FamilyOf(const Logistic& /*loss*/) {}

  LossProperties properties() const override {
    return {.classifies = true, .has_deviance = true, .transcendental = true, .canonical = true};
  }

  Range domain() const override { return {0, 1, "from 0 to 1 for logistic loss"}; }

  bool has_perfect_loss() const override { return true; }
  double perfect_loss(double target) const override {
    if (target <= 0 || target >= 1) return 0;
    return -target * std::log(target) - (1 - target) * std::log1p(-target);
  }

  double link(double mean, double least) const override {
    return std::log(std::max(mean, least) / std::max(1 - mean, least));
  }

  double target_centre(const TargetSummary& /*targets*/) const override { return 0; }

  double null_loss(const TargetSummary& targets, bool centred) const override {
    const double mean = targets.mean;
    if (!centred || mean <= 0 || mean >= 1) return std::numbers::ln2;
    return perfect_loss(mean);
  }

  // The sigmoid does most of its turning within this of zero.
  double margin_spread(double /*loss*/, double /*mean*/) const override { return 2; }
  double curvature(double /*spread*/, double /*mean*/) const override { return most_curvature; }

  // A row's curvature is never above its loss.
  double loss_from_error(double error, double loss, double /*mean*/) const override {
    return std::min(loss, most_curvature) * error * error;
  }

  int escape_direction(double target) const override { return int{target == 1} - int{target == 0}; }

 private:
  static constexpr double most_curvature = 0.25;
};

}  // namespace descent::detail
