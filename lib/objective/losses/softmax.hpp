#pragma once

#include <algorithm>
#include <cmath>

#include "objective/family.hpp"

namespace descent::detail {

/// Adding one number to all of a row's margins changes nothing.
template <>
class FamilyOf<Softmax> final : public Family {
 public:
  static constexpr std::string_view name = "softmax";

  static void for_each_constant(Softmax& loss, VisitConstant visit) {
    visit({"classes",
           &loss.classes,
           {0, most_classes, "at most 65536"},
           "The number of classes, or 0 for as many as the targets show"});
  }

  explicit FamilyOf(const Softmax& loss) : classes_(loss.classes) {}

  LossProperties properties() const override {
    return {.classifies = true, .has_deviance = true, .transcendental = true, .many_classes = true};
  }
  std::size_t outputs() const override { return classes_; }
  Range domain() const override {
    return {0, static_cast<double>(classes_ == 0 ? most_classes : classes_) - 1,
            "a whole number from 0, and below the number of classes, for softmax loss", true};
  }

  // Every class starts equally likely.
  double link(double /*mean*/, double /*least*/) const override { return 0; }
  double target_centre(const TargetSummary& /*targets*/) const override { return 0; }

  double null_loss(const TargetSummary& /*targets*/, bool /*centred*/) const override {
    return std::log(static_cast<double>(classes_));
  }
  double margin_spread(double /*loss*/, double /*mean*/) const override { return 2; }
  double curvature(double /*spread*/, double /*mean*/) const override { return most_curvature; }
  // A row's curvature is never above its loss.
  double loss_from_error(double error, double loss, double /*mean*/) const override {
    return std::min(loss, most_curvature) * error * error;
  }

  // That of the row's own class.
  int escape_direction(double /*target*/) const override { return 1; }

 private:
  static constexpr double most_curvature = 0.5;  ///< Böhning's bound.

  std::size_t classes_;
};

}  // namespace descent::detail
