#pragma once

#include <descent/options.hpp>
#include <string>

#include "flags/values.hpp"
#include "options/table.hpp"

namespace descent::cli {

/// Each schedule as it would be typed, with its defaults.
[[nodiscard]] std::string schedule_help(const detail::Choice& schedules);

/// Reads "name" or "name:constant=value,...". Throws Error for a name that does not exist.
void set_schedule(const detail::Choice& schedules, const FlagValue& value, Options& options);

}  // namespace descent::cli
