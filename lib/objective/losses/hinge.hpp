#pragma once

#include <algorithm>
#include <cmath>

#include "objective/losses/kinked.hpp"

namespace descent::detail {

template <>
class FamilyOf<Hinge> final : public KinkedFamily {
 public:
  static constexpr std::string_view name = "hinge";

  explicit FamilyOf(const Hinge& /*loss*/) {}

  LossProperties properties() const override {
    return {.classifies = true, .piecewise = true, .kinked = true};
  }
  Range domain() const override { return {0, 1, "0 or 1 for hinge loss", true}; }
  KinkShape kink(double target) const override { return {2 * target - 1, -target, 1 - target}; }

  double link(double mean, double /*least*/) const override { return 2 * mean - 1; }
  double target_centre(const TargetSummary& /*targets*/) const override { return 0; }

 private:
  // At the margin that `link` gives.
  double sharp_null_loss(const TargetSummary& targets, bool centred) const override {
    return centred ? 4 * targets.variance : 1;
  }

  // The kinks lie this far from the boundary, and about half the rows within that of theirs.
  double sharp_spread(double /*loss*/) const override { return 1; }
  double crowding() const override { return 0.25; }
};

}  // namespace descent::detail
