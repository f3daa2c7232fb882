#pragma once

#include <descent/options.hpp>
#include <vector>

#include "data/rows.hpp"

namespace descent::detail {

/// Counts the classes, if the options need that, in a pass over the targets. It fills in a
/// Softmax's number of classes, and balances the rows if asked to. Returns the factors that did.
/// Throws Error for a bad target, a class with no weight, or offsets with many classes.
template <Real T>
std::vector<double> settle_classes(Rows<T>& rows, Options& options);

}  // namespace descent::detail
