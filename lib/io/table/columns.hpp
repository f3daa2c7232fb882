#pragma once

#include <descent/io/table.hpp>

#include "io/plan.hpp"

namespace descent::io {

/// The columns that `options` asks for, taken as numeric for now unless it says otherwise. Throws
/// Error for a column that does not exist or is given two roles.
Plan choose_columns(const Header& header, const ReadOptions& options);

/// Makes categories of the plan's features with these names. Throws Error for any other name.
void choose_categories(const Header& header, const std::vector<std::string>& names, Plan& plan);

/// The columns of a file that a saved schema needs. Throws Error for one that is not there.
Plan match_columns(const Header& header, const Schema& schema, bool with_target);

}  // namespace descent::io
