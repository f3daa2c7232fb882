#include <descent/options.hpp>

#include "objective/family.hpp"
#include "objective/penalty.hpp"
#include "options/table.hpp"
#include "runtime/require.hpp"
#include "solvers/stochastic/schedule_traits.hpp"

namespace descent {

void validate(const Options& options) {
  for (const detail::Option& option : detail::option_table()) {
    option.for_each_value(
        options, [&](const detail::NamedConstant& value) { value.check(option.constant_prefix); });
  }

  // What no one value's range can say.
  if (options.schedule) detail::validate_structure(*options.schedule);
  if (const auto* start = std::get_if<Parameters>(&options.initial)) {
    detail::require(options.intercept || start->intercept == 0, "initial.intercept",
                    start->intercept, "0 when no intercept is fitted");
    for (const double intercept : start->intercepts) {
      detail::require(options.intercept || intercept == 0, "one of initial.intercepts", intercept,
                      "0 when no intercept is fitted");
    }
  }
  detail::validate_bounds(options);
  if (options.class_weights != ClassWeights::equal &&
      !detail::properties_of(options.loss).classifies) {
    throw Error("class_weights needs a loss that classifies, not " +
                std::string(name(options.loss)));
  }
}

}  // namespace descent
