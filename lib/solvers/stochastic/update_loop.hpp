#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <descent/options.hpp>
#include <memory>
#include <span>

#include "objective/family.hpp"
#include "objective/penalty.hpp"
#include "runtime/dispatch.hpp"
#include "solvers/stochastic/parameter_layout.hpp"
#include "solvers/stochastic/penalty_slots.hpp"
#include "solvers/stochastic/rates.hpp"
#include "solvers/stochastic/rule_state.hpp"
#include "solvers/stochastic/sparse_loop.hpp"

namespace descent::detail {

/// The one training loop: it advances parameters over packed or sparse rows, for any rule, batch
/// size and loss. Where the rows come from, and what an epoch is, are its caller's business.
template <Real T>
class UpdateLoop {
 public:
  UpdateLoop(const Rule& rule, const Options& options, const ParameterLayout& layout,
             const Penalty& penalty, std::size_t batch_size);

  /// That of theta() and of sums of gradients.
  [[nodiscard]] const ParameterLayout& layout() const { return layout_; }

  /// These take θ as its shape has it.
  void read(Span theta);
  void write(ConstSpan theta);

  /// After sparse rows, the first brings θ up to date, in O(columns). The second does not.
  [[nodiscard]] std::span<T> theta() {
    if (sparse_) sparse_->catch_up(rule_.spec());
    return theta_;
  }
  [[nodiscard]] std::span<const T> theta() const { return theta_; }
  [[nodiscard]] RuleState<T>& rule() { return rule_; }
  [[nodiscard]] const RuleState<T>& rule() const { return rule_; }
  [[nodiscard]] Rates& rates() { return rates_; }
  [[nodiscard]] std::size_t batch_size() const { return batch_size_; }
  [[nodiscard]] std::size_t pending() const { return pending_; }

  /// The rate of the first update since the last call.
  [[nodiscard]] double take_first_rate() {
    return std::exchange(first_rate_, std::nullopt).value_or(0);
  }

  /// Follows the constructor's penalty after it was rescaled.
  void adopt(const Penalty& penalty);

  /// Makes the rule SAGA, on so many rows here and on all ranks.
  void remember_slopes(std::size_t own_rows, std::size_t all_rows);
  [[nodiscard]] bool remembers_slopes() const { return !mean_gradient_.empty(); }
  void forget_slopes();

  /// Allocates for sparse rows. Call it after those above.
  void expect_sparse_rows(const SparseSetting<T>& setting);
  [[nodiscard]] SparseLoop<T>* sparse() { return sparse_.get(); }

  /// Adds the rows to the unfinished batch, and updates each time that it fills. SAGA needs to know
  /// which they are.
  void advance(const PackedRows<T>& rows, const std::size_t* ids = nullptr);
  void advance(const SparseRows<T>& rows, const std::size_t* ids = nullptr);

  /// Updates with the unfinished batch, if there is one. With fewer than `whole_rows`, its gradient
  /// and penalties count in proportion.
  void finish_batch(std::size_t whole_rows);

  /// Adds the rows' gradients to `sums`, which has sums_room(), and changes nothing else. For SAGA
  /// they are the changes in the gradients, and their slopes are remembered.
  void add_gradients(const PackedRows<T>& rows, const std::size_t* ids, T* sums);
  void add_gradients(const SparseRows<T>& rows, const std::size_t* ids, T* sums);
  [[nodiscard]] std::size_t sums_room() const {
    return padded<T>(theta_.size()) + class_room_.size();
  }

  /// One update with a gradient summed over `rows`; `whole_rows` is as above.
  void apply(std::span<const double> sums, double rows, std::size_t whole_rows);

  /// One update with the whole gradient, as its shape has it.
  void apply(ConstSpan gradient);

  /// An update in parts: after start_update, each part once, on any threads. `first` must be a
  /// multiple of the lanes.
  void start_update();
  void update_part(std::size_t first, std::span<const double> gradient);

  void transfer(Archive& archive);
  void transfer_slopes(Archive& archive);

  /// Called once transfer has restored a state.
  void resume();

 private:
  Slots<T> slots(std::size_t first, std::size_t count);
  Slots<T> slots() { return slots(0, theta_.size()); }
  std::size_t plan_steps(std::size_t due, std::size_t& stride);
  Descent<T> descent(const std::size_t* ids, std::size_t stride);
  Descent<T> summing(const std::size_t* ids, T* sums);
  void descend(const PackedRows<T>& rows, const Descent<T>& descent);
  void descend(const SparseRows<T>& rows, const Descent<T>& descent);
  void advance_over(const auto& rows, const std::size_t* ids);
  void update_with_gradient(double rows, double divisor);

  const Kernels<T>& kernels_;
  LossSpec<T> loss_;
  std::size_t batch_size_;
  ParameterLayout layout_;
  PenaltySlots<T> penalty_;
  Buffer<T> short_l1_;  ///< The penalties of a batch that counts in proportion.
  Buffer<T> short_l2_;
  Buffer<T> shrink_room_;
  Buffer<T> class_room_;
  Rates rates_;
  std::array<Step<T>, 256> steps_;
  std::optional<double> first_rate_;

  Buffer<T> theta_;
  RuleState<T> rule_;
  Buffer<T> gradient_;  ///< The sum over the unfinished batch.
  std::uint64_t pending_ = 0;

  Buffer<T> slopes_;  ///< These three are as in SlopeMemory.
  Buffer<T> mean_gradient_;
  T row_share_ = 0;

  std::unique_ptr<SparseLoop<T>> sparse_;
};

}  // namespace descent::detail
