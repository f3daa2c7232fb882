#pragma once

#include <algorithm>
#include <cmath>

#include "objective/family.hpp"

namespace descent::detail {

/// A row's curvature is about its prediction to the power 2 − p.
template <>
class FamilyOf<Tweedie> final : public Family {
 public:
  static constexpr std::string_view name = "tweedie";

  static void for_each_constant(Tweedie& loss, VisitConstant visit) {
    // Any nearer, and float could not tell the power from Poisson's or the gamma's.
    visit({"power",
           &loss.power,
           {1 + 0x1p-22, 2 - 0x1p-22, "above 1 and below 2"},
           "The power of the mean that Tweedie's variance follows"});
  }

  explicit FamilyOf(const Tweedie& loss) : rise_(2 - loss.power), fall_(loss.power - 1) {}

  LossProperties properties() const override {
    return {.has_deviance = true, .transcendental = true};
  }
  Range domain() const override { return {.least = 0, .words = "at least 0 for Tweedie loss"}; }

  bool has_perfect_loss() const override { return true; }
  double perfect_loss(double target) const override {
    return std::pow(target, rise_) / (rise_ * fall_);
  }

  double link(double mean, double least) const override { return std::log(std::max(mean, least)); }
  double target_centre(const TargetSummary& /*targets*/) const override { return 0; }

  double null_loss(const TargetSummary& targets, bool centred) const override {
    const double flat = centred ? perfect_loss(targets.mean) : 1 / rise_ + targets.mean / fall_;
    return std::max(flat - targets.perfect_loss, 0.0);
  }
  double margin_spread(double loss, double mean) const override {
    return std::min(1.0, std::sqrt(2 * loss / curvature(1, mean)));
  }
  double curvature(double /*spread*/, double mean) const override { return std::pow(mean, rise_); }
  double excess_curvature(const TargetSummary& targets) const override {
    return targets.mean > 0 ? std::sqrt(targets.variance) * std::pow(targets.mean, -fall_) : 0;
  }
  double loss_from_error(double error, double /*loss*/, double mean) const override {
    return curvature(1, mean) * error * error;
  }

  int escape_direction(double target) const override { return target == 0 ? -1 : 0; }
  double escape_length() const override { return 1 / rise_; }

 private:
  double rise_;  ///< The rates of the loss's two exponentials.
  double fall_;
};

}  // namespace descent::detail
