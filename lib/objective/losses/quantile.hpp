#pragma once

#include <algorithm>
#include <cmath>

#include "objective/losses/kinked.hpp"

namespace descent::detail {

template <>
class FamilyOf<Quantile> final : public KinkedFamily {
 public:
  static constexpr std::string_view name = "quantile";

  static void for_each_constant(Quantile& loss, VisitConstant visit) {
    visit({"level", &loss.level, between_0_and_1, "The share of the targets to lie below the fit"});
  }

  explicit FamilyOf(const Quantile& loss) : level_(loss.level) {}

  LossProperties properties() const override {
    return {.identity_link = true, .piecewise = true, .kinked = true, .robust = true};
  }
  Range domain() const override { return any_number; }
  KinkShape kink(double target) const override { return {target, -level_, 1 - level_}; }

  double residual_loss(double residual) const override {
    return residual * (residual < 0 ? level_ - 1 : level_);
  }

  double link(double mean, double /*least*/) const override { return mean; }
  // One outlier can take the mean far from every other target.
  double target_centre(const TargetSummary& targets) const override { return targets.typical; }

 private:
  // About the mean, the residuals on each side sum to at most half a deviation.
  double sharp_null_loss(const TargetSummary& targets, bool centred) const override {
    return std::sqrt(targets.variance) / 2 + (centred ? 0 : std::abs(targets.mean));
  }

  // For normal residuals the least loss is the density at the quantile, times their variance.
  double sharp_spread(double loss) const override { return loss / crowding(); }
  // Near the normal density at that quantile.
  double crowding() const override { return 1.2 * std::pow(level_ * (1 - level_), 0.8); }

  double level_;
};

}  // namespace descent::detail
