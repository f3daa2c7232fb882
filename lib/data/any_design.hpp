#pragma once

#include <descent/data.hpp>
#include <optional>

#include "data/checks.hpp"
#include "data/dense_design.hpp"
#include "data/sparse_checks.hpp"
#include "data/sparse_design.hpp"

namespace descent::detail {

/// Holds the design that suits a view, until it is given the next.
template <Real T>
class AnyDesign {
 public:
  /// The view's shape must have been checked. Throws Error for bad sparse entries.
  const Design<T>& of(const MatrixView<T>& x) {
    if (!x.is_sparse()) return dense_.emplace(x);
    return sparse_.emplace(checker_.checked_rows(x));
  }

  /// All its rows, with their labels. Throws Error for an offset that is not finite.
  RowBlock<T> block(const Data<T>& data) {
    check_offsets<T>(data.offsets);
    return {&of(data.features), {0, data.rows()}, data.targets, data.weights, data.offsets};
  }

 private:
  std::optional<DenseDesign<T>> dense_;
  std::optional<SparseDesign<T>> sparse_;
  SparseChecker<T> checker_;
};

}  // namespace descent::detail
