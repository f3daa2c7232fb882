#pragma once

#include "objective/problem.hpp"

namespace descent::detail {

/// Looks for proof that a classifier's loss has no minimiser: a direction that raises some row's
/// margin and lowers none. Each look costs a pass, so it waits for the signs of one.
template <Real T>
class Separation {
 public:
  explicit Separation(Problem<T>& problem)
      : problem_(problem),
        classifies_(problem.properties().classifies),
        possible_(classifies_ && !problem.penalty().any()),
        suspicious_value_(problem.null_loss() / 100) {}

  [[nodiscard]] bool possible() const { return possible_; }

  /// With one class only the intercept needs to grow, and no penalty holds that back.
  [[nodiscard]] bool by_intercept() const {
    const Statistics& statistics = problem_.statistics();
    return classifies_ && statistics.deviations[statistics.target()] == 0 &&
           problem_.mean_squares().back() > 0;
  }

  /// With a gap between the classes the value falls to zero, and θ itself comes to separate them.
  bool by_parameters(ConstSpan theta, double value) {
    if (!possible_ || value >= suspicious_value_) return false;
    suspicious_value_ = value / 10;
    return separates(theta, 0, 0);
  }

  /// With ties on the boundary the value levels out, but Newton's steps get no shorter and settle
  /// on a separating direction. Near a true minimum, the `last` step would move no margin at all.
  bool by_step(ConstSpan step, bool last) {
    constexpr double rounding = std::same_as<T, float> ? 1e-5 : 1e-9;
    return possible_ && separates(step, last ? 1e-2 : rounding, 0.05);
  }

 private:
  bool separates(ConstSpan direction, double tolerance, double least_rise) {
    const auto [least, greatest] =
        signed_margin_range(problem_.data(), problem_.family(), problem_.predictors(direction));
    return greatest > least_rise && least >= -tolerance * greatest;
  }

  Problem<T>& problem_;
  bool classifies_;
  bool possible_;
  double suspicious_value_;
};

}  // namespace descent::detail
