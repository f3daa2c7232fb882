#pragma once

#include <cmath>

#include "objective/family.hpp"

namespace descent::detail {

template <>
class FamilyOf<Squared> final : public Family {
 public:
  static constexpr std::string_view name = "squared";

  explicit FamilyOf(const Squared& /*loss*/) {}

  LossProperties properties() const override {
    return {.quadratic = true, .identity_link = true, .canonical = true};
  }
  Range domain() const override { return any_number; }
  double link(double mean, double /*least*/) const override { return mean; }
  double target_centre(const TargetSummary& targets) const override { return targets.rounded_mean; }

  double null_loss(const TargetSummary& targets, bool centred) const override {
    return (targets.variance + (centred ? 0 : targets.mean * targets.mean)) / 2;
  }

  double margin_spread(double loss, double /*mean*/) const override { return std::sqrt(2 * loss); }
  double curvature(double /*spread*/, double /*mean*/) const override { return 1; }

  double loss_from_error(double error, double /*loss*/, double /*mean*/) const override {
    return error * error;
  }
};

}  // namespace descent::detail
