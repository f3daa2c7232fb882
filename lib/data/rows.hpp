#pragma once

#include <cstddef>
#include <descent/cluster.hpp>
#include <descent/data.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "data/any_design.hpp"
#include "data/relabeller.hpp"
#include "runtime/function_ref.hpp"

namespace descent::detail {

using Poll = std::function<void()>;

/// Where the rows are: in memory or in chunks, and perhaps on other ranks too. Everything above
/// sees only blocks, and sums over ranks.
template <Real T>
class Rows {
 public:
  using Visit = FunctionRef<void(const RowBlock<T>& block, std::size_t first_row)>;

  Rows(const Data<T>& data, Cluster* cluster);

  Rows(RowSource<T> source, Cluster* cluster);

  [[nodiscard]] std::size_t columns() const { return source_.columns; }
  [[nodiscard]] Cluster* cluster() const { return cluster_; }

  /// This rank's rows if they are in memory.
  [[nodiscard]] const std::optional<RowBlock<T>>& in_memory() const { return memory_; }

  /// Whether all the rows are in this process's memory.
  [[nodiscard]] bool local() const { return memory_ && cluster_ == nullptr; }

  /// The size of block to allocate for. Larger chunks only use fewer threads than they could.
  [[nodiscard]] std::size_t block_rows() const {
    return memory_ ? memory_->rows() : std::size_t{1} << 16;
  }

  /// From now on, blocks have their offsets taken from their targets.
  void subtract_offsets() {
    relabeller_.subtracts_offsets = true;
    relabel_memory();
  }

  /// From now on, each class's weights are multiplied by its factor. It may be called once.
  void weigh_classes(std::vector<double> factors) {
    relabeller_.class_weights = std::move(factors);
    relabel_memory();
  }

  /// Says that no value is bad, so that a pass over memory cannot fail on one rank alone.
  void trust() { trusted_ = true; }

  /// Visits this rank's blocks in order. If one rank throws, all do.
  void for_each(Visit visit);

  /// The same, with no word to the other ranks.
  void for_each_local(Visit visit);

  /// One of a source's chunks after the first pass, hinting at the one wanted next. It is valid
  /// until the next read.
  RowBlock<T> read_again(std::size_t chunk, std::size_t next);
  [[nodiscard]] std::size_t chunks() const { return chunk_rows_.size(); }

  [[nodiscard]] std::span<const std::size_t> chunk_rows() const { return chunk_rows_; }

  /// Runs work that does not communicate. If it throws on one rank, all do.
  void together(FunctionRef<void()> work) const {
    cluster_ == nullptr ? work() : cluster_->together(std::cref(work));
  }

  void sum_over_ranks(std::span<double> values) const {
    if (cluster_ != nullptr) cluster_->sum(values);
  }
  void max_over_ranks(std::span<double> values) const {
    if (cluster_ != nullptr) cluster_->max(values);
  }

  /// Has poll() call `check`, which throws to cancel the work in hand. It must outlive this.
  void watch(const Poll& check) { poll_ = &check; }

  template <Real Other>
  void watch(const Rows<Other>& source) {
    poll_ = source.poll_;
  }

  /// Every rank must call it at the same points.
  void poll() const {
    if (poll_ != nullptr) (*poll_)();
  }

  [[nodiscard]] std::size_t passes() const { return passes_; }
  void count_pass() { ++passes_; }

 private:
  template <Real Other>
  friend class Rows;

  void relabel_memory() {
    if (memory_) memory_ = relabeller_(as_given_);
  }
  RowBlock<T> view(const Data<T>& data, std::size_t chunk = 0);
  std::optional<RowBlock<T>> read(std::size_t chunk, std::size_t next);

  /// Of the rows in memory, or of the last chunk.
  std::unique_ptr<AnyDesign<T>> design_ = std::make_unique<AnyDesign<T>>();
  RowBlock<T> as_given_;  ///< The rows in memory, before they are relabelled.
  Relabeller<T> relabeller_;
  std::optional<RowBlock<T>> memory_;
  RowSource<T> source_;
  Cluster* cluster_;
  const Poll* poll_ = nullptr;
  bool any_chunked_;  ///< On any rank.
  std::optional<bool> weighted_;
  std::optional<bool> sparse_;
  std::optional<bool> offset_;
  bool trusted_ = false;
  std::vector<std::size_t> chunk_rows_;
  std::size_t passes_ = 0;
};

}  // namespace descent::detail
