#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <span>
#include <vector>

#include "data/random.hpp"
#include "data/rows.hpp"
#include "data/scaling.hpp"
#include "data/sparse_rows.hpp"
#include "runtime/dispatch.hpp"

namespace descent::detail {

/// Packed rows on demand: get(first, count, worker) gives from one to `count` of them.
template <Real T>
struct RowRun {
  std::size_t count;
  FunctionRef<PackedRows<T>(std::size_t first, std::size_t count, std::size_t worker)> get;

  const SparseRows<T>* sparse = nullptr;  ///< All of them, in place of `get`.
  const std::size_t* ids = nullptr;       ///< Which of this rank's rows each is, if that was asked.

  /// Calls body(rows, ids) with whichever kind they are. Returns how many it gave.
  std::size_t with_rows(std::size_t first, std::size_t most, std::size_t worker, auto body) const {
    const auto give = [&](const auto& rows) {
      body(rows, ids == nullptr ? ids : ids + first);
      return rows.visit.count;
    };
    return sparse != nullptr ? give(subrange(*sparse, first, most))
                             : give(get(first, most, worker));
  }
};

/// The rows from `first` on, at most `count` of them.
template <Real T>
PackedRows<T> subrange(PackedRows<T> rows, std::size_t first, std::size_t count) {
  if (rows.visit.order == nullptr) rows.values += first * rows.stride;
  if (rows.visit.order != nullptr) rows.visit.order += first;
  rows.visit.count = count;
  rows.visit.prefetchable -= std::min(first, rows.visit.prefetchable);
  return rows;
}

/// Supplies each epoch's rows to the stochastic rules, in order. Dense ones are packed and
/// standardised.
template <Real T>
class BatchLoader {
 public:
  using Take = FunctionRef<void(const RowRun<T>&)>;

  /// Allocates all that epochs need, and packs the rows that are in memory. Epochs on a copy take
  /// two thirds as long, but rows that can be read in place get one only up to `most_copied` bytes.
  BatchLoader(Rows<T>& rows, const Statistics& statistics, const Scaling<T>& scaling,
              std::size_t threads, std::size_t most_copied = std::size_t{256} << 20);

  /// From now on, runs have ids.
  void identify_rows();

  /// One epoch, in one run or several.
  void epoch(Sampling sampling, Random random, Take take);

  /// One epoch over the given rows, which must be in memory and in range.
  void epoch(std::span<const std::size_t> order, Take take);

  /// The largest weighted squared norm of any rank's packed rows. It may cost a pass.
  double largest_norm();

  [[nodiscard]] std::size_t row_bytes() const;

 private:
  enum class Mode {
    copied,    ///< One packed copy of all the rows.
    staged,    ///< Large row-major input stays in place, and is packed a few rows at a time.
    in_place,  ///< Sparse rows in memory.
    buffered,  ///< Chunks take turns in a buffer, and are shuffled within it.
  };

  double pack(const RowBlock<T>& block, T* out);
  void hold(const RowBlock<T>& block, std::size_t held);
  double largest_sparse_norm(const RowBlock<T>& block) const;
  void supply_sparse(const Selection& visit, const std::size_t* ids, Take take);
  const std::size_t* draw(Sampling sampling, std::size_t count, Random& random);
  void supply(const std::size_t* order, std::size_t count, Take take);
  void order_chunks(Sampling sampling, Random& random);

  Rows<T>& rows_;
  const Statistics& statistics_;
  const Scaling<T>& scaling_;
  Packing<T> packing_;
  std::size_t threads_;
  Mode mode_ = Mode::copied;
  std::size_t capacity_;  ///< Rows in `packed_`, or in each thread's part of it when staged.
  Buffer<T> packed_;
  Buffer<std::size_t> order_;
  std::vector<std::size_t> chunk_order_;
  Dataset<T> sparse_buffer_;

  bool identifying_ = false;
  std::vector<std::size_t> chunk_starts_;  ///< These three are for that, with chunks.
  Buffer<std::size_t> held_ids_;
  Buffer<std::size_t> visited_ids_;

  double largest_norm_ = 0;
};

}  // namespace descent::detail
