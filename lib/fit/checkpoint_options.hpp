#pragma once

#include <descent/options.hpp>
#include <optional>
#include <string_view>

#include "runtime/fields.hpp"

namespace descent::detail {

/// Adds every option, and the list of those that a reader may not ignore.
void write_options(const Options& options, Fields& fields);

/// An absent option takes its default. Throws Error for an unknown one that may not be ignored.
Options read_options(const Fields& fields);

/// The name of an option that differs, and may not in a resumed run.
std::optional<std::string_view> first_conflict(const Options& saved, const Options& own);

}  // namespace descent::detail
