#include <descent/options.hpp>

#include "objective/family.hpp"
#include "runtime/require.hpp"
#include "solvers/stochastic/rates.hpp"
#include "solvers/stochastic/rule_traits.hpp"

namespace descent {

void validate(const Options& options) {
  using detail::require;
  using detail::require_not_negative;

  Optimizer optimizer = options.optimizer;
  Loss loss = options.loss;
  const auto check = [](const detail::NamedConstant& constant) {
    const double value =
        std::visit([](auto* held) { return static_cast<double>(*held); }, constant.value);
    require(constant.range.contains(value), constant.name, value, constant.range.words);
  };
  detail::for_each_constant(optimizer, check);
  detail::for_each_constant(loss, check);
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
