#include "flags/schedule_flag.hpp"

#include <cstdint>
#include <variant>

#include "flags/help_text.hpp"

namespace descent::cli {
namespace {

// Its two lists are typed as pairs, so it has a syntax of its own.
Piecewise* piecewise_in(Options& options) {
  return options.schedule ? std::get_if<Piecewise>(&*options.schedule) : nullptr;
}

void set_schedule_constant(const detail::Choice& schedules, const FlagValue& name,
                           const FlagValue& value, Options& options) {
  if (Piecewise* steps = piecewise_in(options)) {
    steps->boundaries.push_back(name.as<std::uint64_t>());
    steps->factors.push_back(value.as<double>());
    return;
  }
  std::vector<std::string_view> names;
  schedules.for_each_constant(
      options, [&](const detail::NamedConstant& constant) { names.push_back(constant.name); });
  if (names.empty()) name.reject("left out, since this schedule has none");
  const std::string_view wanted = name.among(names);
  schedules.for_each_constant(options, [&](const detail::NamedConstant& constant) {
    if (constant.name == wanted) std::visit([&](auto* held) { value.read(*held); }, constant.value);
  });
}

}  // namespace

std::string schedule_help(const detail::Choice& schedules) {
  std::string help = "A name, then any constants to change from these:";
  for (const std::string_view name : schedules.names()) {
    help.append("\n  ").append(name);
    Options options;
    schedules.choose(options, name);
    if (piecewise_in(options) != nullptr) {
      help += ":UPDATE=FACTOR,UPDATE=FACTOR,...";
      continue;
    }
    char separator = ':';
    schedules.for_each_constant(options, [&](const detail::NamedConstant& constant) {
      const std::string setting = std::string(constant.name) + '=' + as_typed(constant.value);
      help += std::exchange(separator, ',');
      if (help.size() - help.rfind('\n') + setting.size() > help_width)
        help.append("\n").append(name.size() + 3, ' ');
      help += setting;
    });
  }
  return help;
}

void set_schedule(const detail::Choice& schedules, const FlagValue& value, Options& options) {
  const FlagValue kind{value.flag, value.text.substr(0, value.text.find(':'))};
  schedules.choose(options, kind.among(schedules.names()));
  const std::string context = value.flag + ' ' + kind.text;
  const std::vector<std::string> constants =
      pieces(value.text.substr(std::min(value.text.size(), kind.text.size() + 1)), ',');
  if (constants.empty() && piecewise_in(options) != nullptr) {
    value.reject("followed by its steps, as in piecewise:1000=0.5,2000=0.1");
  }
  for (const std::string& constant : constants) {
    const auto halves = assignment(constant);
    set_schedule_constant(schedules, {"a constant of " + context, halves.first},
                          {context + ':' + halves.first, halves.second}, options);
  }
}

}  // namespace descent::cli
