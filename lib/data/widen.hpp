#pragma once

#include "data/rows.hpp"

namespace descent::detail {

/// This rank's rows in double, a chunk at a time. They must have been read once, and outlive it.
RowSource<double> widened(Rows<float>& rows);

}  // namespace descent::detail
