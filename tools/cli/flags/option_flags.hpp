#pragma once

#include <descent/options.hpp>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "flags/values.hpp"

// The flags that set descent::Options. They are a table, and stay text until they are applied,
// because they also override a checkpoint's options and describe each run of a comparison.

namespace descent::cli {

enum class Topic { objective, method, constant, stopping, machine, output };

struct OptionFlag {
  Topic topic;
  std::string_view name;         ///< Without its dashes.
  std::string_view placeholder;  ///< Empty for a switch.
  std::string_view help;
  void (*apply)(const FlagValue& value, Options& options);
};

/// In the order in which they are applied and listed.
[[nodiscard]] std::span<const OptionFlag> option_flags();

/// The flags that were given, by name.
using Choices = std::map<std::string, std::string, std::less<>>;

/// `options` with the choices applied. Throws Error, naming the flag, for a bad value or a constant
/// that the chosen rule lacks. A model named by --initial is left for when the columns are known.
[[nodiscard]] Options apply_choices(const Choices& choices, Options options = {});

/// Whether the optimizer of that name has the constant that the flag sets.
[[nodiscard]] bool has_constant(const std::string& optimizer, const OptionFlag& constant);

/// A message of the library's, with the names of options turned into those of their flags.
[[nodiscard]] std::string with_flag_names(std::string message);

}  // namespace descent::cli
