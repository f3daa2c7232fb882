#include <cmath>
#include <initializer_list>
#include <utility>

#include "c/boundary.hpp"
#include "runtime/require.hpp"

namespace descent::c {
namespace {

/// A member of Options, or of a choice in it, under its name in C.
struct Field {
  std::string_view name;
  // Between them, the two unsigned types are std::size_t and std::uint64_t on every system.
  std::variant<double*, std::optional<double>*, bool*, unsigned long*, unsigned long long*,
               std::optional<std::size_t>*>
      member;
};

using Fields = std::vector<Field>;

// Sgd, Squared and the like have no constants.
Fields constants(auto& /*choice*/) { return {}; }
Fields constants(Huber& loss) { return {{"loss.delta", &loss.delta}}; }

Fields constants(Momentum& rule) {
  return {{"optimizer.beta", &rule.beta}, {"optimizer.nesterov", &rule.nesterov}};
}

Fields constants(AdaGrad& rule) {
  return {{"optimizer.epsilon", &rule.epsilon}, {"optimizer.epsilon_root", &rule.epsilon_root}};
}

Fields constants(RmsProp& rule) {
  return {{"optimizer.beta", &rule.beta},
          {"optimizer.epsilon", &rule.epsilon},
          {"optimizer.epsilon_root", &rule.epsilon_root}};
}

Fields constants(Adam& rule) {
  return {{"optimizer.beta1", &rule.beta1},
          {"optimizer.beta2", &rule.beta2},
          {"optimizer.epsilon", &rule.epsilon},
          {"optimizer.epsilon_root", &rule.epsilon_root},
          {"optimizer.bias_correction", &rule.bias_correction}};
}

Fields constants(Exponential& schedule) { return {{"schedule.decay", &schedule.decay}}; }

Fields constants(Polynomial& schedule) {
  return {{"schedule.alpha", &schedule.alpha}, {"schedule.beta", &schedule.beta}};
}

Fields constants(Cosine& schedule) {
  return {{"schedule.period", &schedule.period},
          {"schedule.warmup", &schedule.warmup},
          {"schedule.floor", &schedule.floor},
          {"schedule.restarts", &schedule.restarts},
          {"schedule.growth", &schedule.growth}};
}

Fields constants(Plateau& schedule) {
  return {{"schedule.factor", &schedule.factor},
          {"schedule.patience", &schedule.patience},
          {"schedule.threshold", &schedule.threshold}};
}

Fields fields_of(Options& options) {
  Fields fields{{"l1", &options.l1},
                {"l2", &options.l2},
                {"learning_rate", &options.learning_rate},
                {"batch_size", &options.batch_size},
                {"max_epochs", &options.max_epochs},
                {"tolerance", &options.tolerance},
                {"loss_change", &options.loss_change},
                {"standardize", &options.standardize},
                {"intercept", &options.intercept},
                {"seed", &options.seed},
                {"threads", &options.threads},
                {"gram_shortcut", &options.gram_shortcut}};
  const auto add = [&](auto& choice) {
    for (const Field& field : constants(choice)) fields.push_back(field);
  };
  std::visit(add, options.optimizer);
  std::visit(add, options.loss);
  if (options.schedule) std::visit(add, *options.schedule);
  return fields;
}

/// The entry that `name_of` calls `wanted`. The error lists the names that there are.
template <class Entries, class NameOf>
auto find_named(std::string_view what, std::string_view wanted, const Entries& entries,
                const NameOf& name_of) {
  std::string known;
  for (const auto& entry : entries) {
    if (name_of(entry) == wanted) return entry;
    known.append(known.empty() ? "" : ", ").append(name_of(entry));
  }
  throw Error(std::string(what) + " is \"" + std::string(wanted) + "\"; it must be one of " +
              known);
}

/// A choice that descent::name knows.
template <class... Choices>
void choose(std::variant<Choices...>& member, std::string_view what, std::string_view wanted) {
  const std::initializer_list<std::variant<Choices...>> choices{Choices{}...};
  member = find_named(what, wanted, choices, [](const auto& choice) { return name(choice); });
}

template <class Choice>
Choice choice_among(std::string_view what, std::string_view wanted,
                    std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  return find_named(what, wanted, choices, [](const auto& entry) { return entry.first; }).second;
}

void choose(Options& options, std::string_view what, std::string_view wanted) {
  if (what == "optimizer") {
    choose(options.optimizer, what, wanted);
  } else if (what == "loss") {
    choose(options.loss, what, wanted);
  } else if (what == "schedule") {
    options.schedule = choice_among<Schedule>(what, wanted,
                                              {{"constant", Constant{}},
                                               {"exponential", Exponential{}},
                                               {"polynomial", Polynomial{}},
                                               {"cosine", Cosine{}},
                                               {"plateau", Plateau{}}});
  } else if (what == "sampling") {
    options.sampling = choice_among<Sampling>(what, wanted,
                                              {{"shuffle", Sampling::shuffle},
                                               {"replacement", Sampling::replacement},
                                               {"sequential", Sampling::sequential}});
  } else {
    throw Error("name is \"" + std::string(what) +
                "\"; it must be one of optimizer, loss, schedule, sampling");
  }
}

template <class Member, class Number>
void assign(Member& member, std::string_view name, Number number) {
  const auto real = static_cast<double>(number);
  if constexpr (std::is_same_v<Member, bool>) {
    detail::require(real == 0 || real == 1, name, real, "0 or 1");
  } else if constexpr (std::is_integral_v<Member> && std::is_floating_point_v<Number>) {
    detail::require(real >= 0 && real < 0x1p64 && real == std::floor(real), name, real,
                    "a whole number, not negative and below 2^64");
  }
  member = static_cast<Member>(number);
}

template <class Member, class Number>
void assign(std::optional<Member>& member, std::string_view name, Number number) {
  Member value{};
  assign(value, name, number);
  member = value;
}

template <class Number>
descent_code set_number(descent_options* options, const char* name, Number number) {
  return guard([&] {
    const Field field =
        find_named("name", &required(name, "name"), fields_of(required(options, "options").object),
                   [](const Field& entry) { return entry.name; });
    std::visit([&](auto* member) { assign(*member, field.name, number); }, field.member);
  });
}

}  // namespace
}  // namespace descent::c

namespace c = descent::c;

descent_code descent_options_create(descent_options** options) {
  return c::guard([&] {
    descent_options*& made = c::output(options, "options");
    made = new descent_options{};
  });
}

void descent_options_free(descent_options* options) { delete options; }

descent_code descent_options_choose(descent_options* options, const char* name,
                                    const char* choice) {
  return c::guard([&] {
    c::choose(c::required(options, "options").object, &c::required(name, "name"),
              &c::required(choice, "choice"));
  });
}

descent_code descent_options_set(descent_options* options, const char* name, double value) {
  return c::set_number(options, name, value);
}

descent_code descent_options_set_count(descent_options* options, const char* name, uint64_t value) {
  return c::set_number(options, name, value);
}
