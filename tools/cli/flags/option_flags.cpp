#include "flags/option_flags.hpp"

#include <array>
#include <cctype>
#include <variant>

#include "flags/schedule_flag.hpp"

namespace descent::cli {
namespace {

// Naming a checkpoint's own rule or loss again keeps its constants.
template <class Variant>
void select_kind(Variant& current, const Variant& chosen) {
  if (current.index() != chosen.index()) current = chosen;
}

void set_loss(const FlagValue& value, Options& options) {
  select_kind(options.loss, value.choose<Loss>({{"squared", Squared{}},
                                                {"huber", Huber{}},
                                                {"logistic", Logistic{}},
                                                {"poisson", Poisson{}}}));
}

void set_huber_delta(const FlagValue& value, Options& options) {
  auto* huber = std::get_if<Huber>(&options.loss);
  if (huber == nullptr) throw Error(value.flag + " needs --loss huber");
  value.read(huber->delta);
}

void set_optimizer(const FlagValue& value, Options& options) {
  select_kind(options.optimizer, value.choose<Optimizer>({{"auto", Auto{}},
                                                          {"gd", Sgd{}},
                                                          {"sgd", Sgd{}},
                                                          {"momentum", Momentum{}},
                                                          {"adagrad", AdaGrad{}},
                                                          {"rmsprop", RmsProp{}},
                                                          {"adam", Adam{}}}));
  if (value.text == "gd") options.batch_size = full_batch;
}

void set_batch_size(const FlagValue& value, Options& options) {
  options.batch_size = value.text == "full" ? full_batch : value.as<std::size_t>();
}

void set_sampling(const FlagValue& value, Options& options) {
  options.sampling = value.choose<Sampling>({{"shuffle", Sampling::shuffle},
                                             {"replacement", Sampling::replacement},
                                             {"sequential", Sampling::sequential}});
}

void set_initial(const FlagValue& value, Options& options) {
  if (value.text == "zero") options.initial = ZeroStart{};
  if (value.text == "random") options.initial = RandomStart{};
}

template <auto field>
void set_field(const FlagValue& value, Options& options) {
  value.read(options.*field);
}

template <auto field>
void set_optional(const FlagValue& value, Options& options) {
  options.*field = value.as<double>();
}

template <auto field>
void turn_off(const FlagValue& value, Options& options) {
  options.*field = !value.as<bool>();
}

// The member of the chosen rule, if that rule has one of those listed.
template <class Value, class... Rules>
Value& rule_constant(const FlagValue& value, Options& options, Value Rules::*... members) {
  Value* found = nullptr;
  std::string owners;
  const auto look = [&]<class Rule>(Value Rule::*member) {
    if (auto* rule = std::get_if<Rule>(&options.optimizer)) found = &(rule->*member);
    owners += (owners.empty() ? "" : " or ") + std::string(name(Optimizer{Rule{}}));
  };
  (look(members), ...);
  if (found == nullptr) throw Error(value.flag + " needs --optimizer " + owners);
  return *found;
}

template <auto... members>
void set_constant(const FlagValue& value, Options& options) {
  value.read(rule_constant(value, options, members...));
}

void turn_off_bias_correction(const FlagValue& value, Options& options) {
  rule_constant(value, options, &Adam::bias_correction) = !value.as<bool>();
}

constexpr auto flag_table = std::to_array<OptionFlag>({
    {Topic::objective, "loss", "NAME", "squared (default), huber, logistic or poisson", set_loss},
    {Topic::objective, "huber-delta", "X", "Where Huber's loss turns linear (1)", set_huber_delta},
    {Topic::objective, "l1", "X", "L1 penalty on the coefficients (0)", set_field<&Options::l1>},
    {Topic::objective, "l2", "X", "L2 penalty on the coefficients (0)", set_field<&Options::l2>},
    {Topic::objective, "no-intercept", "", "Fit through the origin", turn_off<&Options::intercept>},

    {Topic::method, "optimizer", "NAME",
     "auto (default), gd, sgd, momentum, adagrad, rmsprop\nor adam", set_optimizer},
    {Topic::method, "learning-rate", "X", "Default: derived from the data",
     set_optional<&Options::learning_rate>},
    {Topic::method, "schedule", "SCHEDULE", schedule_help,
     [](const FlagValue& value, Options& options) { options.schedule = parse_schedule(value); }},
    {Topic::method, "batch-size", "N|full", "Rows for each update (1 for sgd, else 32)",
     set_batch_size},
    {Topic::method, "sampling", "NAME", "shuffle (default), replacement or sequential",
     set_sampling},
    {Topic::method, "initial", "START", "zero (default), random or a model file", set_initial},
    {Topic::method, "seed", "N", "For shuffles, splits and random starts (0)",
     set_field<&Options::seed>},
    {Topic::method, "no-standardize", "", "Train on the columns as they are",
     turn_off<&Options::standardize>},
    {Topic::method, "no-gram-shortcut", "", "Pass over the data in every epoch",
     turn_off<&Options::gram_shortcut>},

    {Topic::constant, "beta", "X", "Decay of momentum and rmsprop (0.9)",
     set_constant<&Momentum::beta, &RmsProp::beta>},
    {Topic::constant, "nesterov", "", "Nesterov's form of momentum",
     set_constant<&Momentum::nesterov>},
    {Topic::constant, "beta1", "X", "Decay of adam's first moment (0.9)",
     set_constant<&Adam::beta1>},
    {Topic::constant, "beta2", "X", "Decay of adam's second moment (0.999)",
     set_constant<&Adam::beta2>},
    {Topic::constant, "epsilon", "X", "Added to an adaptive rule's root (1e-8)",
     set_constant<&AdaGrad::epsilon, &RmsProp::epsilon, &Adam::epsilon>},
    {Topic::constant, "epsilon-root", "X", "Added under that root (0)",
     set_constant<&AdaGrad::epsilon_root, &RmsProp::epsilon_root, &Adam::epsilon_root>},
    {Topic::constant, "no-bias-correction", "", "Use adam's moments as they are",
     turn_off_bias_correction},

    {Topic::stopping, "epochs", "N", "At most this many (10000)", set_field<&Options::max_epochs>},
    {Topic::stopping, "tolerance", "X",
     "Relative distance from the minimum (5e-4; rounding\nlevel for auto). 0 runs every epoch",
     set_optional<&Options::tolerance>},
    {Topic::stopping, "loss-change", "X", "Stop when an epoch changes the loss by less",
     set_field<&Options::loss_change>},
    {Topic::stopping, "patience", "N", "Epochs to wait for a better validation loss (10)",
     set_field<&Options::patience>},

    {Topic::machine, "threads", "N", "At most this many (0: what the machine allows)",
     set_field<&Options::threads>},
    {Topic::output, "record-every", "N", "Record loss and coefficients every N updates",
     set_field<&Options::record_every>},
});

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

}  // namespace

std::span<const OptionFlag> option_flags() { return flag_table; }

Options apply_choices(const Choices& choices, Options options) {
  for (const OptionFlag& flag : flag_table) {
    const auto choice = choices.find(flag.name);
    if (choice != choices.end()) flag.apply({"--" + choice->first, choice->second}, options);
  }
  if (choices.contains("optimizer") && choices.at("optimizer") == "gd" &&
      options.batch_size != full_batch) {
    throw Error("--optimizer gd uses the full batch; for --batch-size, use --optimizer sgd");
  }
  try {
    validate(options);
  } catch (const Error& error) {
    throw Error(with_flag_names(error.what()));
  }
  return options;
}

bool has_constant(const std::string& optimizer, const OptionFlag& constant) {
  Options options = apply_choices({{"optimizer", optimizer}});
  try {
    constant.apply({"", constant.placeholder.empty() ? "true" : "0"}, options);
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string with_flag_names(std::string message) {
  constexpr auto flags = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"learning_rate", "--learning-rate"},
       {"batch_size", "--batch-size"},
       {"max_epochs", "--epochs"},
       {"loss_change", "--loss-change"},
       {"epsilon_root", "--epsilon-root"},
       {"l1", "--l1"},
       {"l2", "--l2"}});
  for (const auto& [field, flag] : flags) {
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
