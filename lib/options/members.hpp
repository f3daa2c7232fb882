#pragma once

#include <array>
#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include "objective/family.hpp"
#include "options/table.hpp"
#include "runtime/overloaded.hpp"
#include "solvers/stochastic/rule_traits.hpp"
#include "solvers/stochastic/schedule_traits.hpp"

// Turns a pointer to a member of Options into the table's Member. A type that ValuePointer cannot
// point to is a choice, and needs a name_of, a for_each_constant and an every_alternative.

namespace descent::detail {

inline std::string_view name_of(const Loss& loss) { return name(loss); }
inline std::string_view name_of(const Optimizer& optimizer) { return name(optimizer); }

inline std::string_view name_of(Sampling sampling) {
  switch (sampling) {
    case Sampling::shuffle:
      break;
    case Sampling::replacement:
      return "replacement";
    case Sampling::sequential:
      return "sequential";
  }
  return "shuffle";
}

template <>
inline auto every_alternative<Sampling>() {
  return std::array{Sampling::shuffle, Sampling::replacement, Sampling::sequential};
}

template <class Enumeration>
  requires std::is_enum_v<Enumeration>
void for_each_constant(Enumeration& /*value*/, VisitConstant /*visit*/) {}

inline std::string_view name_of(PenaltyUnits units) {
  return units == PenaltyUnits::raw ? "raw" : "standard";
}

template <>
inline auto every_alternative<PenaltyUnits>() {
  return std::array{PenaltyUnits::raw, PenaltyUnits::standard};
}

inline std::string_view name_of(ClassWeights weights) {
  return weights == ClassWeights::equal ? "equal" : "balanced";
}

template <>
inline auto every_alternative<ClassWeights>() {
  return std::array{ClassWeights::equal, ClassWeights::balanced};
}

inline std::string_view name_of(const Start& start) {
  return match(
      start, [](const ZeroStart&) { return "zero"; }, [](const RandomStart&) { return "random"; },
      [](const Parameters&) { return "parameters"; });
}

inline void for_each_constant(Start& start, VisitConstant visit) {
  if (auto* given = std::get_if<Parameters>(&start)) {
    visit({"coefficients", &given->coefficients, any_number, "One for each feature"});
    visit({"intercept", &given->intercept, any_number, "The intercept"});
    visit({"intercepts", &given->intercepts, any_number, "One for each class"});
  }
}

/// Whether only a program can supply it.
bool is_function(const auto& /*alternative*/) { return false; }
inline bool is_function(const Schedule& schedule) {
  return std::holds_alternative<CustomSchedule>(schedule);
}

/// What a member holds; null if it is unset.
auto* held_by(auto& value) { return &value; }
template <class Value>
Value* held_by(std::optional<Value>& value) {
  return value ? &*value : nullptr;
}
template <class Value>
const Value* held_by(const std::optional<Value>& value) {
  return value ? &*value : nullptr;
}

template <auto pointer>
class ChoiceOf final : public Choice {  // NOLINT(cppcoreguidelines-virtual-class-destructor): final
 public:
  [[nodiscard]] std::vector<std::string_view> names() const override {
    std::vector<std::string_view> all;
    for (const Kind& alternative : every_alternative<Kind>()) {
      if (!is_function(alternative)) all.push_back(name_of(alternative));
    }
    return all;
  }

  [[nodiscard]] std::string_view chosen(const Options& options) const override {
    const Kind* held = held_by(options.*pointer);
    return held != nullptr ? name_of(*held) : std::string_view();
  }

  bool choose(Options& options, std::string_view wanted) const override {
    for (const Kind& alternative : every_alternative<Kind>()) {
      if (name_of(alternative) != wanted) continue;
      options.*pointer = alternative;
      return true;
    }
    return false;
  }

  void for_each_constant(Options& options, VisitConstant visit) const override {
    if (Kind* held = held_by(options.*pointer)) detail::for_each_constant(*held, visit);
  }

 private:
  using Kind = std::remove_pointer_t<decltype(held_by(std::declval<Options&>().*pointer))>;
};

template <auto pointer>
inline constexpr ChoiceOf<pointer> choice_of{};

template <auto pointer>
consteval Member member() {
  if constexpr (std::convertible_to<decltype(&(std::declval<Options&>().*pointer)), ValuePointer>) {
    return {.value = [](Options& options) -> ValuePointer { return &(options.*pointer); }};
  } else {
    return {.choice = &choice_of<pointer>};
  }
}

/// Initialises a member of any type, so that members can be counted.
template <std::size_t>
struct AnyMember {
  template <class Value>
  operator Value() const;
};

template <class Aggregate, std::size_t... indices>
consteval bool has_at_least(std::index_sequence<indices...> /*members*/) {
  return requires { Aggregate{AnyMember<indices>{}...}; };
}

template <class Aggregate, std::size_t count>
inline constexpr bool has_members = has_at_least<Aggregate>(std::make_index_sequence<count>()) &&
                                    !has_at_least<Aggregate>(std::make_index_sequence<count + 1>());

}  // namespace descent::detail
