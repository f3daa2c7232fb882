#include "solvers/stochastic/rule_traits.hpp"

#include <concepts>
#include <type_traits>

#include "runtime/overloaded.hpp"

// Each rule has a `describe`, and a `list_constants` if its struct has members.

namespace descent {
namespace detail {
namespace {

MomentUpdate average(double beta) { return {beta, 1 - beta}; }

void list_epsilons(auto& rule, VisitConstant visit) {
  visit({"epsilon", &rule.epsilon, not_negative, "Added to an adaptive rule's root"});
  visit({"epsilon_root", &rule.epsilon_root, not_negative, "Added under that root"});
}

template <std::convertible_to<Rule> PublicRule>
RuleTraits describe(const PublicRule& rule) = delete;

template <>
RuleTraits describe(const Sgd& /*rule*/) {
  return {.name = "sgd", .full_batch_name = "gd", .batch_size = 1};
}

template <>
RuleTraits describe(const Momentum& rule) {
  return {.name = "momentum", .first_moment = average(rule.beta), .nesterov = rule.nesterov};
}

void list_constants(Momentum& rule, VisitConstant visit) {
  visit({"beta", &rule.beta, below_one, "Decay of the moving average"});
  visit({"nesterov", &rule.nesterov, any_number, "Look ahead, as Nesterov does"});
}

template <>
RuleTraits describe(const AdaGrad& rule) {
  return {.name = "adagrad",
          .scaling = StepScaling::accumulated,
          .second_moment = MomentUpdate{1, 1},
          .epsilon = rule.epsilon,
          .epsilon_root = rule.epsilon_root};
}

void list_constants(AdaGrad& rule, VisitConstant visit) { list_epsilons(rule, visit); }

template <>
RuleTraits describe(const RmsProp& rule) {
  return {.name = "rmsprop",
          .scaling = StepScaling::averaged,
          .second_moment = average(rule.beta),
          .epsilon = rule.epsilon,
          .epsilon_root = rule.epsilon_root};
}

void list_constants(RmsProp& rule, VisitConstant visit) {
  visit({"beta", &rule.beta, below_one, "Decay of the moving average"});
  list_epsilons(rule, visit);
}

template <>
RuleTraits describe(const Adam& rule) {
  return {.name = "adam",
          .scaling = StepScaling::averaged,
          .first_moment = average(rule.beta1),
          .second_moment = average(rule.beta2),
          .epsilon = rule.epsilon,
          .epsilon_root = rule.epsilon_root,
          .bias_correction = rule.bias_correction};
}

void list_constants(Adam& rule, VisitConstant visit) {
  visit({"beta1", &rule.beta1, below_one, "Decay of the first moment"});
  visit({"beta2", &rule.beta2, below_one, "Decay of the second moment"});
  list_epsilons(rule, visit);
  visit({"bias_correction", &rule.bias_correction, any_number,
         "Correct the moments for their start at zero"});
}

}  // namespace

RuleTraits traits_of(const Rule& rule) {
  return match(rule, [](const auto& held) { return describe(held); });
}

template <Real T>
RuleSpec<T> to_spec(const Rule& rule) {
  const RuleTraits traits = traits_of(rule);
  const MomentUpdate first = traits.first_moment.value_or(MomentUpdate{});
  const MomentUpdate second = traits.second_moment.value_or(MomentUpdate{});
  return {.index = rule.index(),
          .m_keep = static_cast<T>(first.keep),
          .m_gain = static_cast<T>(first.gain),
          .v_keep = static_cast<T>(second.keep),
          .v_gain = static_cast<T>(second.gain),
          .epsilon = static_cast<T>(traits.epsilon),
          .epsilon_root = static_cast<T>(traits.epsilon_root),
          .nesterov = traits.nesterov};
}

template RuleSpec<float> to_spec(const Rule&);
template RuleSpec<double> to_spec(const Rule&);

void for_each_constant(Optimizer& optimizer, VisitConstant visit) {
  match(optimizer, [&]<class R>(R& held) {
    if constexpr (!std::is_empty_v<R>) list_constants(held, visit);
  });
}

std::optional<Rule> named_rule(const Optimizer& optimizer) {
  return match(
      optimizer, [](const Auto&) { return std::optional<Rule>(); },
      [](const Saga&) { return std::optional<Rule>(Sgd{}); },
      [](const auto& rule) { return std::optional<Rule>(rule); });
}

Optimizer to_optimizer(const Rule& rule) {
  return match(rule, [](const auto& held) { return Optimizer(held); });
}

double derived_rate(StepScaling scaling, const RateConditions& conditions) {
  switch (scaling) {
    case StepScaling::none:
      break;
    case StepScaling::accumulated:  // The first step is the longest, and goes half the way.
      return 0.5 * conditions.distance / conditions.sensitivity;
    case StepScaling::averaged:  // Every step is this long, so it must be a small part of the way.
      return 0.03 * conditions.remaining / conditions.sensitivity;
  }
  return 1 / conditions.curvature;
}

}  // namespace detail

std::string_view name(const Optimizer& optimizer) noexcept {
  if (std::holds_alternative<Saga>(optimizer)) return "saga";
  const std::optional<Rule> rule = detail::named_rule(optimizer);
  return rule ? detail::traits_of(*rule).name : "auto";
}

}  // namespace descent
