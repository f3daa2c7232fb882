#pragma once

#include <algorithm>
#include <cmath>

#include "objective/family.hpp"

namespace descent::detail {

template <>
class FamilyOf<Huber> final : public Family {
 public:
  static constexpr std::string_view name = "huber";

  static void for_each_constant(Huber& loss, VisitConstant visit) {
    visit({"delta", &loss.delta, positive, "Where Huber's loss turns linear"});
  }

  explicit FamilyOf(const Huber& loss) : delta_(loss.delta) {}

  LossProperties properties() const override {
    return {.identity_link = true, .canonical = true, .piecewise = true, .robust = true};
  }
  Range domain() const override { return any_number; }
  std::optional<double> corner() const override { return delta_; }
  double link(double mean, double /*least*/) const override { return mean; }

  double residual_loss(double residual) const override {
    const double slope = std::min(std::abs(residual), delta_);
    return slope * (std::abs(residual) - slope / 2);
  }

  // One outlier can take the mean far from every other target.
  double target_centre(const TargetSummary& targets) const override { return targets.typical; }

  double null_loss(const TargetSummary& targets, bool centred) const override {
    const double mean_square = targets.variance + (centred ? 0 : targets.mean * targets.mean);
    return std::min(mean_square / 2, delta_ * std::sqrt(mean_square));
  }

  double margin_spread(double loss, double /*mean*/) const override {
    return 2 * loss > delta_ * delta_ ? loss / delta_ + delta_ / 2 : std::sqrt(2 * loss);
  }

  double curvature(double spread, double /*mean*/) const override {
    return std::min(1.0, delta_ / spread);
  }

  double loss_from_error(double error, double /*loss*/, double /*mean*/) const override {
    return error * std::min(error, delta_);
  }

 private:
  double delta_;
};

}  // namespace descent::detail
