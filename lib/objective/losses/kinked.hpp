#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "objective/family.hpp"

namespace descent::detail {

/// What the losses of two straight lines share. Rules take them as they are. Auto rounds the kink,
/// which leaves a loss like Huber's, with a curvature of 1 there.
class KinkedFamily : public Family {
 public:
  void round_kink(double width) final { width_ = width; }
  std::optional<double> corner() const final {
    return width_ > 0 ? std::optional(width_) : std::nullopt;
  }

  double null_loss(const TargetSummary& targets, bool centred) const final {
    return scale() * sharp_null_loss(targets, centred);
  }
  double margin_spread(double loss, double /*mean*/) const final {
    return sharp_spread(loss / scale());
  }
  // A mean loss curves as much as rows crowd at their kinks.
  double curvature(double spread, double /*mean*/) const final {
    return scale() * crowding() /
           std::max(spread, std::max(width_, std::numeric_limits<double>::min()));
  }
  double loss_from_error(double error, double /*loss*/, double /*mean*/) const final {
    return error * (width_ > 0 ? std::min(error, width_) : 1);
  }

 private:
  [[nodiscard]] virtual double sharp_null_loss(const TargetSummary& targets,
                                               bool centred) const = 0;
  [[nodiscard]] virtual double sharp_spread(double loss) const = 0;
  /// The density of margins at their kinks, in units of their spread.
  [[nodiscard]] virtual double crowding() const = 0;

  [[nodiscard]] double scale() const { return width_ > 0 ? width_ : 1; }

  double width_ = 0;
};

}  // namespace descent::detail
