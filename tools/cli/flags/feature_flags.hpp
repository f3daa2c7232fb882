#pragma once

#include <descent/io/schema.hpp>
#include <vector>

#include "flags/option_flags.hpp"

// The flags that give a number to each feature. They are checked as they are applied, and take
// effect once the table's features are known.

namespace descent::cli {

/// Adds the flags of an option that is such a list. False if it is not one.
bool add_feature_flags(const detail::Option& option, std::vector<OptionFlag>& flags);

/// Sets the lists that `choices` has flags for. Throws Error for a name that is no feature's.
void apply_feature_flags(const Choices& choices, const io::Schema& schema, Options& options);

}  // namespace descent::cli
