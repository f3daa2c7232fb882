#pragma once

#include "data/prepared_data.hpp"

namespace descent::detail {

/// The fit with no coefficients to rows that have offsets.
struct OffsetFit {
  double intercept;
  double loss;
};

/// Finds it roughly, in a few passes over the labels. `guess` is the intercept that would suit
/// offsets of zero, and stays as it is unless `has_intercept`.
template <Real T>
OffsetFit fit_offsets(PreparedData<T>& data, const LossSpec<T>& loss, double guess,
                      bool has_intercept);

}  // namespace descent::detail
