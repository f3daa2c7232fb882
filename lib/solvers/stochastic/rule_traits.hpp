#pragma once

#include <cstddef>
#include <descent/matrix.hpp>
#include <descent/rules.hpp>
#include <optional>
#include <string_view>

#include "kernels/table.hpp"
#include "runtime/constant.hpp"

namespace descent::detail {

/// What a rule divides its steps by, which decides the units of its rate.
enum class StepScaling {
  none,
  accumulated,  ///< The root of all squared gradients so far, so steps shrink by themselves.
  averaged,     ///< The root of their recent mean, so steps stay about as long as the rate.
};

/// moment = keep × moment + gain × the gradient, or its square.
struct MomentUpdate {
  double keep = 0;
  double gain = 0;
};

/// All that the library knows of a rule, but for its vector kernel.
struct RuleTraits {
  std::string_view name;
  std::string_view full_batch_name = name;
  std::size_t batch_size = 32;  ///< When none is given.
  StepScaling scaling = StepScaling::none;
  std::optional<MomentUpdate> first_moment{};
  std::optional<MomentUpdate> second_moment{};
  double epsilon = 0;
  double epsilon_root = 0;
  bool nesterov = false;
  bool bias_correction = false;

  /// Whether the rule divides by the gradient's size, which bounds its steps.
  [[nodiscard]] bool adaptive() const { return scaling != StepScaling::none; }

  /// Whether a gradient of zero leaves the rule's state as it is, and moves nothing.
  [[nodiscard]] bool rests_without_gradient() const {
    return !first_moment && scaling != StepScaling::averaged;
  }
};

RuleTraits traits_of(const Rule& rule);

/// Its constants as the kernels take them.
template <Real T>
RuleSpec<T> to_spec(const Rule& rule);

void for_each_constant(Optimizer& optimizer, VisitConstant visit);

/// The rule that an optimizer names; nothing for Auto. SAGA takes plain steps.
std::optional<Rule> named_rule(const Optimizer& optimizer);
Optimizer to_optimizer(const Rule& rule);

/// What a derived rate follows from.
struct RateConditions {
  double curvature;    ///< The most that a step may meet.
  double sensitivity;  ///< How far the margins move when every parameter moves by 1.
  double distance;     ///< How far the margins have to go from the start.
  double remaining;    ///< How much of that is left.
};

/// The highest rate that is safe.
double derived_rate(StepScaling scaling, const RateConditions& conditions);

}  // namespace descent::detail
