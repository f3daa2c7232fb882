#pragma once

#include <cstddef>

#include "data/batch_loader.hpp"
#include "objective/problem.hpp"
#include "runtime/slices.hpp"
#include "solvers/stochastic/update_loop.hpp"

namespace descent::detail {

/// Sums each batch's gradient across threads and ranks, for batches that are too large for one
/// thread or are spread over a cluster. Each rank gives to a batch in proportion to its rows.
template <Real T>
class BatchReducer {
 public:
  BatchReducer(UpdateLoop<T>& loop, PreparedData<T>& data, std::size_t row_bytes);

  /// Whether batches need a pool.
  static bool needed(const UpdateLoop<T>& loop, PreparedData<T>& data, std::size_t row_bytes);

  /// Takes rows from `first` on, to the end of the run or the batch. Returns how many.
  std::size_t add(const RowRun<T>& run, std::size_t first);

  [[nodiscard]] bool batch_full() const { return pending_ == quota(); }

  /// Whether the epoch has a batch left to update with.
  [[nodiscard]] bool batch_left() const;

  /// Updates with what the ranks have of the current batch; `whole_rows` is as in UpdateLoop.
  void finish_batch(std::size_t whole_rows);

  void start_epoch();

 private:
  [[nodiscard]] std::size_t quota() const;

  UpdateLoop<T>& loop_;
  PreparedData<T>& data_;
  std::size_t row_bytes_;
  std::size_t workers_;
  SliceSums slice_sums_;
  Buffer<T> scratch_;
  Vector sums_;  ///< The gradient's, then the number of rows.
  std::size_t batch_ = 0;
  std::size_t pending_ = 0;
};

}  // namespace descent::detail
