#pragma once

#include <descent/io/table.hpp>

#include "io/plan.hpp"

namespace descent::io {

/// The columns that `options` asks for, all taken as numeric for now. Throws Error for a column
/// that does not exist or is given two roles.
Plan choose_columns(const Header& header, const ReadOptions& options);

/// The columns of a file that a saved schema needs. Throws Error for one that is not there.
Plan match_columns(const Header& header, const Schema& schema, bool with_target);

}  // namespace descent::io
