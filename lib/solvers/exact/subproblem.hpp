#pragma once

#include <vector>

#include "data/column_subset.hpp"
#include "objective/problem.hpp"

namespace descent::detail {

/// A problem's objective on some of its columns, in double.
template <Real T>
class Subproblem {
 public:
  /// One pass or two. The rows are copied if they are few or `must_gather`, and are otherwise read
  /// from the whole problem's as they are needed. `objective` has the whole problem's options.
  Subproblem(Problem<T>& whole, const Options& objective, std::vector<std::size_t> columns,
             bool must_gather, double tolerance);

  [[nodiscard]] Problem<double>& problem() { return problem_; }

  /// The whole problem's θ, which must be zero in the other columns, in this one's coordinates.
  [[nodiscard]] Vector restrict(ConstSpan theta) const;

  /// The way back, for one output. The whole problem takes this one's centres, which a far value
  /// may have moved.
  void extend(ConstSpan own, Span theta);

 private:
  [[nodiscard]] Coordinates whole_coordinates() const;

  Problem<T>& whole_;
  ColumnSubset<T> subset_;
  PreparedData<double> data_;
  Problem<double> problem_;
};

}  // namespace descent::detail
