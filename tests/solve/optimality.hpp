#pragma once

#include <descent/descent.hpp>

// Checks of a result in long double, which share nothing with the solvers.

namespace descent::test {

/// The most that moving any one parameter would lower J, beyond what rounding the model to T
/// explains, as a fraction of the relative `gap`.
template <Real T>
double worst_residual(const Data<T>& data, const Options& options, const Result<T>& result,
                      double gap);

template <Real T>
double objective_of(const Data<T>& data, const Options& options, const Model<T>& model);

/// As worst_residual for a loss whose curvature jumps, by trying moves of many sizes.
template <Real T>
double worst_fall(const Data<T>& data, const Options& options, const Model<T>& model, double gap);

/// The share of the weight in rows that some direction fits ever better while it moves no other
/// row. The direction is the model's part that the rows with small margins cannot see.
template <Real T>
double proved_runaway_share(const Data<T>& data, const Options& options, const Model<T>& model);

}  // namespace descent::test
