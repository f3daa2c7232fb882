#include <descent/options.hpp>

#include "runtime/require.hpp"
#include "train/rates.hpp"
#include "train/rule.hpp"

namespace descent {

void validate(const Options& options) {
  using detail::require;
  using detail::require_not_negative;

  if (const auto rule = detail::named_rule(options.optimizer)) detail::validate_rule(*rule);
  if (const auto* huber = std::get_if<Huber>(&options.loss)) {
    detail::require_positive("Huber's delta", huber->delta);
  }
  require_not_negative("l1", options.l1);
  require_not_negative("l2", options.l2);
  require_not_negative("learning_rate", options.learning_rate.value_or(0));
  if (options.schedule) detail::validate_schedule(*options.schedule);
  require(options.batch_size != 0U, "batch_size", 0, "at least 1");
  require_not_negative("tolerance", options.tolerance.value_or(0));
  require_not_negative("loss_change", options.loss_change);
  require(options.patience != 0, "patience", 0, "at least 1");

  if (const auto* start = std::get_if<Parameters>(&options.initial)) {
    for (const double value : start->coefficients) {
      require(std::isfinite(value), "one of initial.coefficients", value, "finite");
    }
    require(std::isfinite(start->intercept), "initial.intercept", start->intercept, "finite");
    require(options.intercept || start->intercept == 0, "initial.intercept", start->intercept,
            "0 when no intercept is fitted");
  }
}

}  // namespace descent
