#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "data/paired_sums.hpp"
#include "data/prepared_data.hpp"
#include "objective/class_sweep.hpp"
#include "objective/family.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

enum class Want {
  loss,
  gradient,  ///< The loss too.
  product,   ///< XᵀX times the coefficients: the gradient of squared loss on targets of zero.

  curvatures,       ///< As gradient, keeping each row's curvature for the next two.
  hessian_product,  ///< As product, with the rows weighted by those.
  diagonal,         ///< The columns' squares with those weights, for sparse rows.
};

/// Whether a classifier's targets lie between its classes, where no prediction is free of loss.
inline bool has_proportions(const Family& family, const Statistics& statistics) {
  return family.properties().classifies && statistics.perfect_loss != 0;
}

/// Passes that take a loss over every rank's rows. Many classes have only the first three Wants.
template <Real T>
class LossSweep {
 public:
  /// Allocates all that passes need. The data must outlive it.
  LossSweep(PreparedData<T>& data, const Family& family);

  /// Weighted means, from one pass: for each output the gradient for each centred column and the
  /// bias, and last the loss above that of perfect predictions. Valid until the next call.
  std::span<const double> run(Predictors<T> predictors, LossSpec<T> loss, Want want);

  [[nodiscard]] const T* curvatures() const { return curvatures_.data(); }

 private:
  [[nodiscard]] std::size_t row_cost(std::size_t row_bytes, Want want) const;

  PreparedData<T>& data_;
  bool transcendental_;
  bool proportions_;
  Buffer<double> sums_;
  SliceSums slice_sums_;
  std::vector<PairedSums<T>> paired_;     ///< For each slice, if every column is sparse.
  Buffer<T> curvatures_;                  ///< Allocated when they are first wanted.
  std::optional<ClassSweep<T>> classes_;  ///< In place of all those, if there are many classes.
};

}  // namespace descent::detail
