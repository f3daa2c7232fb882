#pragma once

#include <algorithm>
#include <span>

#include "objective/problem.hpp"

namespace descent::detail {

/// Weighted means over the rows.
struct MeanTerms {
  double loss;
  double intercept_slope;  ///< Zero if there is no intercept.
};

/// Writes the loss's slope and curvature for each row, given its margin. The rows must be in
/// memory.
template <Real T>
MeanTerms find_row_terms(const Problem<T>& problem, std::span<const T> margins, T* slopes,
                         T* curvatures) {
  const RowBlock<T>& rows = *problem.data().rows().in_memory();
  std::ranges::copy(margins, slopes);
  double loss = 0;
  double slope = 0;
  active_kernels<T>().loss_terms(
      problem.spec(), rows.labels().tile(rows.rows(), slopes, curvatures), &loss, &slope);
  const double share = 1 / problem.statistics().total_weight;
  return {loss * share, slope * share * problem.scaling().factors[problem.size() - 1]};
}

}  // namespace descent::detail
