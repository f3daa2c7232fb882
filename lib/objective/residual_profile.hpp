#pragma once

#include <cstddef>
#include <vector>

#include "data/prepared_data.hpp"
#include "objective/family.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

/// A weighted histogram of the residuals y − z, for a robust loss. It gives the summaries
/// that an outlier must not sway. Each bin is an octave, counted from the corner, so one pass in
/// fixed room serves any threads, chunks and ranks.
template <Real T>
class ResidualProfile {
 public:
  /// Allocates all that passes need. The data and the family must outlive it. With no
  /// corner, a pass over the targets finds a scale in its place.
  ResidualProfile(PreparedData<T>& data, const Family& family, double corner, T target_centre);

  /// One pass, with the same margin for every row. It reads only targets and weights.
  void measure(double margin, T target_centre);

  /// One pass at `now`, which also compares each row with `before`.
  void measure(const LinearPredictor<T>& before, const LinearPredictor<T>& now, T target_centre);

  /// The mean of the bin that holds the median, so within a factor of 2 of it unless it is small.
  [[nodiscard]] double median() const;

  /// The top of the octave that holds the median of the residuals' sizes.
  [[nodiscard]] double median_size() const;

  /// The mean residual, winsorised: an outlier counts as the largest ordinary residual.
  [[nodiscard]] double winsorised_mean() const;

  /// The mean loss, in which an outlier counts as a median residual, or as a few times `reach` if
  /// that is more. No residual within that is an outlier.
  [[nodiscard]] double ordinary_loss(double reach = 0) const;

  /// The mean loss now less that before, with no digits lost to an outlier's constant part.
  [[nodiscard]] double loss_change() const;

  /// How far the margins moved, among those that did.
  [[nodiscard]] double movement() const;

 private:
  /// Calls margins(rows, before, now) for each tile, to fill those two.
  void sum_rows(T target_centre, auto margins);
  void add_row(double target, double weight, double before, double now, double* sums) const;
  double spread_of_targets(T target_centre);
  /// The first that, with those below, has this share of the weight.
  [[nodiscard]] int octave_holding(double share) const;
  [[nodiscard]] int last_ordinary_octave(double reach) const;
  [[nodiscard]] int octave_of(double size) const;

  PreparedData<T>& data_;
  const Family& family_;
  double corner_;
  double unit_;  ///< Such that no residual short of the corner is an outlier.
  std::vector<double> sums_;
  SliceSums slice_sums_;
};

}  // namespace descent::detail
