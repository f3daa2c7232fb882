#pragma once

#include <algorithm>
#include <cmath>

#include "objective/family.hpp"

namespace descent::detail {

/// Least squares on targets of ±1, but for the rows that lie beyond theirs.
template <>
class FamilyOf<SquaredHinge> final : public Family {
 public:
  static constexpr std::string_view name = "squared-hinge";

  explicit FamilyOf(const SquaredHinge& /*loss*/) {}

  LossProperties properties() const override { return {.classifies = true, .piecewise = true}; }
  Range domain() const override { return {0, 1, "0 or 1 for squared hinge loss", true}; }
  std::optional<double> corner() const override { return 1; }
  KinkShape kink(double target) const override { return {2 * target - 1, -target, 1 - target}; }

  double link(double mean, double /*least*/) const override { return 2 * mean - 1; }
  double target_centre(const TargetSummary& /*targets*/) const override { return 0; }

  double null_loss(const TargetSummary& targets, bool centred) const override {
    return centred ? 4 * targets.variance : 1;
  }
  double margin_spread(double /*loss*/, double /*mean*/) const override { return 1; }
  double curvature(double /*spread*/, double /*mean*/) const override { return 2; }
  double loss_from_error(double error, double /*loss*/, double /*mean*/) const override {
    return error * error;
  }
};

}  // namespace descent::detail
