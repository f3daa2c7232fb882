#pragma once

#include <descent/schedule.hpp>
#include <string_view>

#include "flags/values.hpp"

namespace descent::cli {

inline constexpr std::string_view schedule_help =
    "A name, then any constants to change from these:\n"
    "  constant\n"
    "  piecewise:UPDATE=FACTOR,UPDATE=FACTOR,...\n"
    "  exponential:decay=0.001\n"
    "  polynomial:alpha=0.5,beta=1\n"
    "  cosine:period=1000,warmup=0,floor=0,\n"
    "         restarts=false,growth=1\n"
    "  plateau:factor=0.5,patience=5,threshold=1e-4";

/// Reads "name" or "name:constant=value,...". Throws Error for a name that does not exist.
[[nodiscard]] Schedule parse_schedule(const FlagValue& value);

}  // namespace descent::cli
