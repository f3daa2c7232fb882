#include "flags/option_flags.hpp"

#include <algorithm>
#include <cctype>
#include <variant>

#include "flags/feature_flags.hpp"
#include "flags/help_text.hpp"
#include "flags/schedule_flag.hpp"
#include "runtime/overloaded.hpp"
#include "solvers/stochastic/rule_traits.hpp"

namespace descent::cli {
namespace {

using detail::Choice;
using detail::NamedConstant;
using detail::Option;
using Flags = std::vector<OptionFlag>;

std::string dashed(std::string_view name) {
  std::string flag(name);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

bool is_switch(const NamedConstant& value) { return std::holds_alternative<bool*>(value.value); }

bool is_on(const NamedConstant& value) { return is_switch(value) && *std::get<bool*>(value.value); }

std::string placeholder_of(const NamedConstant& value) {
  return detail::match(
      value.value, [](bool*) { return ""; }, [](double*) { return "X"; },
      [](std::optional<double>*) { return "X"; }, [](std::vector<double>*) { return "X,X"; },
      [](std::vector<std::uint64_t>*) { return "N,N"; }, [](auto*) { return "N"; });
}

// The flag for one of an option's values, given at its default. It does nothing to a choice that
// lacks that constant.
OptionFlag value_flag(const Option& option, const NamedConstant& usual, std::string_view name) {
  const bool negated = is_on(usual);
  std::string help(usual.help);
  if (negated) {
    help.front() = static_cast<char>(std::tolower(help.front()));
    help = "Do not " + help;
  }
  if (const std::string typed = as_typed(usual.value); !typed.empty() && !is_switch(usual))
    help += " (" + typed + ')';

  const auto apply = [&option, field = usual.name, negated](const FlagValue& given,
                                                            Options& options) {
    option.for_each_value(options, [&](const NamedConstant& value) {
      if (value.name != field) return;
      std::visit([&](auto* held) { given.read(*held); }, value.value);
      if (negated) *std::get<bool*>(value.value) = !is_on(value);
    });
  };
  return {option.topic,
          std::string(usual.name),
          (negated ? "no-" : "") + dashed(name),
          placeholder_of(usual),
          help,
          apply};
}

// Naming a checkpoint's own rule or loss again keeps its constants.
void select(const Choice& choice, std::string_view name, Options& options) {
  if (choice.chosen(options) != name) choice.choose(options, name);
}

OptionFlag choice_flag(const Option& option, const std::vector<std::string_view>& names) {
  const Choice& choice = *option.choice();
  std::vector<std::string> listed;
  listed.reserve(names.size());
  for (const std::string_view name : names)
    listed.push_back(std::string(name) + (name == choice.chosen({}) ? " (default)" : ""));
  return {option.topic,
          std::string(option.name),
          dashed(option.flag.empty() ? option.name : option.flag),
          "NAME",
          std::string(option.help) + ": " + either(listed),
          [&choice, names](const FlagValue& given, Options& options) {
            select(choice, given.among(names), options);
          }};
}

// The rules' constants share flags, as in --beta. Any other is named after its owner, as in
// --huber-delta, but a quantile's level is just --quantile. The table gives the number of classes.
void add_constant_flags(const Option& option, bool shared, Flags& flags) {
  struct Owned {
    OptionFlag flag;
    std::vector<std::string> owners;
  };
  std::vector<Owned> constants;
  const Choice& choice = *option.choice();
  for (const std::string_view owner : choice.names()) {
    choice.for_each_default(owner, [&](const NamedConstant& usual) {
      if (usual.name == "classes") return;
      std::string flag_name(shared ? usual.name : owner);
      if (!shared && usual.name != "level") flag_name.append("-").append(usual.name);
      const OptionFlag flag = value_flag(option, usual, flag_name);
      auto known = std::find_if(constants.begin(), constants.end(),
                                [&](const Owned& other) { return other.flag.name == flag.name; });
      if (known == constants.end()) known = constants.insert(known, {flag, {}});
      if (!known->flag.help.contains(flag.help))
        known->flag.help.append("; for ").append(owner).append(": ").append(flag.help);
      known->owners.emplace_back(owner);
    });
  }
  for (Owned& constant : constants) {
    OptionFlag& flag = flags.emplace_back(constant.flag);
    if (shared) {
      flag.topic = Topic::constant;
      flag.help += ", for " + either(constant.owners);
    }
    flag.apply = [&option, constant](const FlagValue& given, Options& options) {
      if (std::count(constant.owners.begin(), constant.owners.end(),
                     option.choice()->chosen(options)) == 0) {
        throw Error(given.flag + " needs --" + dashed(option.name) + ' ' + either(constant.owners));
      }
      constant.flag.apply(given, options);
    };
  }
}

// The name of the rule that this one stands for on the full batch, if it does.
std::optional<std::string_view> rule_behind(std::string_view name) {
  for (const Rule& rule : detail::every_alternative<Rule>()) {
    const detail::RuleTraits traits = detail::traits_of(rule);
    if (traits.full_batch_name == name && traits.name != name) return traits.name;
  }
  return std::nullopt;
}

OptionFlag optimizer_flag(const Option& option) {
  std::vector<std::string_view> names = option.choice()->names();
  for (const Rule& rule : detail::every_alternative<Rule>()) {
    const detail::RuleTraits traits = detail::traits_of(rule);
    if (traits.full_batch_name != traits.name)
      names.insert(std::find(names.begin(), names.end(), traits.name), traits.full_batch_name);
  }
  OptionFlag flag = choice_flag(option, names);
  flag.apply = [&option, names](const FlagValue& given, Options& options) {
    const auto rule = rule_behind(given.among(names));
    select(*option.choice(), rule.value_or(given.text), options);
    if (rule) options.batch_size = full_batch;
  };
  return flag;
}

OptionFlag schedule_flag(const Option& option) {
  const Choice& choice = *option.choice();
  return {option.topic,
          std::string(option.name),
          dashed(option.name),
          "SCHEDULE",
          schedule_help(choice),
          [&choice](const FlagValue& given, Options& options) {
            set_schedule(choice, given, options);
          }};
}

// Any other text is a model's file, which is read once the columns are known.
OptionFlag initial_flag(const Option& option) {
  const Choice& choice = *option.choice();
  std::vector<std::string_view> names = choice.names();
  std::erase(names, choice.chosen({.initial = Parameters{}}));
  OptionFlag flag = choice_flag(option, names);
  flag.placeholder = "START";
  flag.help += ", or a model file";
  flag.apply = [&choice, names](const FlagValue& given, Options& options) {
    if (std::count(names.begin(), names.end(), given.text) != 0) choice.choose(options, given.text);
  };
  return flag;
}

void accept_full_batch(OptionFlag& flag) {
  flag.placeholder += "|full";
  flag.apply = [](const FlagValue& given, Options& options) {
    options.batch_size = given.text == "full" ? full_batch : given.as<std::size_t>();
  };
}

// An option is named here only if its flag has a syntax of its own.
void add_flags(const Option& option, Flags& flags) {
  if (option.name == "schedule") {
    flags.push_back(schedule_flag(option));
  } else if (option.name == "initial") {
    flags.push_back(initial_flag(option));
  } else if (option.name == "optimizer") {
    flags.push_back(optimizer_flag(option));
    add_constant_flags(option, true, flags);
  } else if (option.choice() != nullptr) {
    flags.push_back(choice_flag(option, option.choice()->names()));
    add_constant_flags(option, false, flags);
  } else if (!add_feature_flags(option, flags)) {
    option.for_each_value(Options{}, [&](const NamedConstant& usual) {
      flags.push_back(value_flag(option, usual, option.flag.empty() ? option.name : option.flag));
    });
    if (option.name == "batch_size") accept_full_batch(flags.back());
  }
}

Flags make_flags() {
  Flags flags;
  for (const Option& option : detail::option_table()) {
    if (option.topic != Topic::stream) add_flags(option, flags);
  }
  for (OptionFlag& flag : flags) {
    if (!flag.help.contains('\n')) flag.help = wrapped(flag.help);
  }
  return flags;
}

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

}  // namespace

std::span<const OptionFlag> option_flags() {
  static const Flags flags = make_flags();
  return flags;
}

Options apply_choices(const Choices& choices, Options options) {
  for (const OptionFlag& flag : option_flags()) {
    const auto choice = choices.find(flag.name);
    if (choice != choices.end()) flag.apply({"--" + choice->first, choice->second}, options);
  }
  const auto optimizer = choices.find("optimizer");
  if (optimizer != choices.end() && means_full_batch(optimizer->second) &&
      options.batch_size != full_batch) {
    throw Error("--optimizer " + optimizer->second +
                " uses the full batch; for --batch-size, use --optimizer " +
                std::string(name(options.optimizer)));
  }
  try {
    validate(options);
  } catch (const Error& error) {
    throw Error(with_flag_names(error.what()));
  }
  return options;
}

bool means_full_batch(std::string_view optimizer) { return rule_behind(optimizer).has_value(); }

bool has_constant(const std::string& optimizer, const OptionFlag& constant) {
  Options options = apply_choices({{"optimizer", optimizer}});
  bool found = false;
  detail::for_each_constant(options.optimizer,
                            [&](const NamedConstant& own) { found |= own.name == constant.field; });
  return found;
}

std::string with_flag_names(std::string message) {
  for (const OptionFlag& option : option_flags()) {
    // A name such as "loss" is also a word that messages use.
    const std::string& field = option.field;
    if (field.find_first_of("_0123456789") == std::string::npos) continue;
    const std::string flag = "--" + option.name;
    for (std::size_t at = 0; (at = message.find(field, at)) != std::string::npos; ++at) {
      const bool inside_word = (at > 0 && is_word_character(message[at - 1])) ||
                               is_word_character(message[at + field.size()]);
      if (inside_word) continue;
      message.replace(at, field.size(), flag);
      at += flag.size() - 1;
    }
  }
  return message;
}

}  // namespace descent::cli
