#pragma once

#include <cstddef>
#include <span>

#include "data/sparse_design.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

/// One thread's sums for a pass over rows that have only sparse, uncentred columns. Each sum lies
/// beside its slope, so an entry waits for memory once and not twice.
template <Real T>
class PairedSums {
 public:
  explicit PairedSums(std::size_t columns) : pairs_(columns) {}

  /// Takes the slopes, and clears the sums.
  void start(const LinearPredictor<T>& predictor);

  /// As Design::sweep. `curvatures` may be null.
  void sweep(const CompressedRows<T>& x, RowRange rows, Labels<T> labels, const LossSpec<T>& loss,
             T* curvatures);

  /// Adds a sum for each column, then the bias's and the loss's.
  void add_to(std::span<double> totals) const;

 private:
  struct Pair {
    T slope;
    double sum;
  };

  void find_margins(const CompressedRows<T>& x, RowRange tile, T* z) const;
  void add_products(const CompressedRows<T>& x, RowRange tile, const T* r);

  Buffer<Pair> pairs_;
  T bias_ = 0;
  double bias_sum_ = 0;
  double loss_ = 0;
};

}  // namespace descent::detail
