#pragma once

#include <descent/schedule.hpp>
#include <string_view>

#include "runtime/constant.hpp"

namespace descent::detail {

/// What messages put before the name of a schedule's constant.
inline constexpr std::string_view schedule_prefix = "the schedule's ";

std::string_view name_of(const Schedule& schedule);
void for_each_constant(Schedule& schedule, VisitConstant visit);

/// Throws Error for what no constant's range can say, such as boundaries out of order.
void validate_structure(const Schedule& schedule);

/// Throws Error for that, and for a constant out of range.
void validate_schedule(const Schedule& schedule);

}  // namespace descent::detail
