#pragma once

#include <descent/options.hpp>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "flags/values.hpp"
#include "options/table.hpp"

// The flags that set descent::Options, made from the library's option table. They stay text until
// they are applied, because they also override a checkpoint's options and describe each run of a
// comparison.

namespace descent::cli {

using detail::Topic;

struct OptionFlag {
  Topic topic;
  std::string field;        ///< What the library's messages call it.
  std::string name;         ///< Without its dashes.
  std::string placeholder;  ///< Empty for a switch.
  std::string help;
  std::function<void(const FlagValue& value, Options& options)> apply;
};

/// In the order in which they are applied and listed.
[[nodiscard]] std::span<const OptionFlag> option_flags();

/// The flags that were given, by name.
using Choices = std::map<std::string, std::string, std::less<>>;

/// `options` with the choices applied. Throws Error, naming the flag, for a bad value or a constant
/// that the chosen rule lacks. What needs the table's columns is left for complete_options.
[[nodiscard]] Options apply_choices(const Choices& choices, Options options = {});

/// Whether that name stands for a rule on the full batch, as "gd" does.
[[nodiscard]] bool means_full_batch(std::string_view optimizer);

/// Whether the optimizer of that name has the constant that the flag sets.
[[nodiscard]] bool has_constant(const std::string& optimizer, const OptionFlag& constant);

/// A message of the library's, with the names of options turned into those of their flags.
[[nodiscard]] std::string with_flag_names(std::string message);

}  // namespace descent::cli
