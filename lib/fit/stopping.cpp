#include "fit/stopping.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/require.hpp"

namespace descent::detail {

Ending ending_for(Status status) {
  switch (status) {
    case Status::converged:
      return {status, "the objective is within the tolerance of its minimum"};
    case Status::max_epochs:
      return {status, "the epochs ran out before the objective was shown to be at its minimum"};
    case Status::stopped:
      return {status, "the callback asked to stop"};
    case Status::diverged:
      return {status, "the objective diverged; lower the learning rate, or leave it unset"};
    case Status::separable:
      break;
  }
  return {status,
          "the classes are separable, so no finite coefficients minimise the loss; set l2 above 0"};
}

std::optional<Ending> LossWatch::observe(double value) {
  const double previous = std::exchange(previous_, value);

  rises_ = value > previous ? rises_ + 1 : 0;

  // One bad epoch may be noise. Steady growth far above the start is not.
  const bool growing = risk_ == Risk::growth && ordinary_ > 0 &&
                       (value > 1e12 * ordinary_ || (rises_ >= 3 && value > 1e3 * ordinary_));
  if (growing || (risk_ != Risk::none && !std::isfinite(value)))
    return ending_for(Status::diverged);
  if (std::abs(value - previous) < loss_change_) {
    return Ending{Status::stopped,
                  "the objective changed by less than " + to_text(loss_change_) + " in an epoch"};
  }
  return std::nullopt;
}

std::optional<Ending> ValidationWatch::observe(double loss, const Position& position) {
  if (loss < best_loss_) {
    best_loss_ = loss;
    best_ = position;
    stale_ = 0;
  } else if (++stale_ >= patience_) {
    return Ending{Status::stopped, "the validation loss did not improve for " +
                                       std::to_string(patience_) +
                                       " epochs; the model is the best one seen"};
  }
  return std::nullopt;
}

}  // namespace descent::detail
