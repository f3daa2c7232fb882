#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "data/sparse_rows.hpp"
#include "runtime/archive.hpp"
#include "solvers/stochastic/lazy_shrinkage.hpp"
#include "solvers/stochastic/rule_traits.hpp"

namespace descent::detail {

/// What a SparseLoop is told of its rows. The scaling and the penalty must outlive it.
template <Real T>
struct SparseSetting {
  const Scaling<T>& scaling;  ///< Its factors are powers of two, or 0.
  const Penalty& penalty;
  T weight_scale = 1;
  std::span<const double> means{};  ///< Of the columns, if they are known.
  std::span<const float> fills{};   ///< For SAGA, as in PreparedData.
  std::size_t outputs = 1;          ///< Those of each column lie side by side.
};

/// The part of UpdateLoop that takes sparse rows, at the cost of their entries. docs/sparse.md says
/// what becomes of the parameters that a batch does not touch.
template <Real T>
class SparseLoop {
 public:
  /// `all` has the loop's parameters, and must stay valid.
  SparseLoop(const SparseSetting<T>& setting, const RuleTraits& traits, const Slots<T>& all,
             std::size_t batch_size, bool saga);

  /// As the kernel of that name. The unfinished batch's gradient is left without its factors.
  void descend(const SparseRows<T>& rows, const Descent<T>& descent);

  /// Adds the rows' gradients to `descent.gradient`. Nothing may be left to catch up on.
  void add_gradients(const SparseRows<T>& rows, const Descent<T>& descent);

  /// Whether the rule is the same as on dense rows, or at least has the same expected step.
  [[nodiscard]] bool equals_dense() const { return idle_ != Idle::wait; }

  /// Ends the unfinished batch so that a dense update can follow.
  void hand_over(T* gradient);

  /// Updates with the unfinished batch's gradient over `divisor`, and `share` of the penalties.
  void update(const Descent<T>& descent, const Step<T>& step, T divisor, T share);

  /// Applies the penalties that idle parameters owe, so that they may be read. O(columns).
  void catch_up(const RuleSpec<T>& rule);

  /// The margin of a row, whatever is owed.
  [[nodiscard]] T margin(const CompressedRows<T>& x, std::size_t row, const RuleSpec<T>& rule);

  /// Call catch_up first, and `resume` after reading.
  void transfer(Archive& archive);
  void resume(const T* gradient);

 private:
  using Row = Entries<std::uint32_t, T>;

  /// What a parameter does in the updates that do not touch it.
  enum class Idle {
    shrink,      ///< It takes the penalties' step, through a LazyShrinkage.
    catch_up,    ///< The same at a rate or with penalties of its own, in closed form.
    wait,        ///< Nothing. Its next update has the penalties of all that it missed.
    compensate,  ///< Nothing. Its updates count for more, by how seldom they come.
  };

  [[nodiscard]] Row unpack(const CompressedRows<T>& x, std::size_t row);
  [[nodiscard]] T margin(const Row& row, const RuleSpec<T>& rule);
  [[nodiscard]] T slope(const SparseRows<T>& rows, std::size_t turn, T margin,
                        const Descent<T>& descent) const;
  void request(const SparseRows<T>& rows, std::size_t turn, const Descent<T>& descent) const;
  void touch(const Row& row);

  // For several outputs. The first leaves the row's slopes in `descent.classes.room`.
  Row find_class_slopes(const SparseRows<T>& rows, std::size_t turn, const Descent<T>& descent);
  ClassEntries<T> weigh_entries(const Row& row, T of_intercept, auto of_column);
  void descend_classes(const SparseRows<T>& rows, const Descent<T>& descent);
  void add_class_gradients(const SparseRows<T>& rows, const Descent<T>& descent);

  void catch_up(std::size_t column, const RuleSpec<T>& rule);
  void update_plainly(T* gradient, T rate);
  void update_by_rule(const Descent<T>& descent, const Step<T>& step, T divisor, T share);
  void forget_touches();

  const Scaling<T>& scaling_;
  std::size_t columns_;
  std::size_t outputs_;
  std::size_t coefficients_;  ///< The intercepts follow them.
  Buffer<T> class_factors_;
  const T* factors_;  ///< Of each parameter: the scaling's, or for several outputs those above.
  T weight_scale_;
  Slots<T> all_;
  Idle idle_;

  Buffer<std::uint32_t> row_columns_;
  Buffer<T> row_values_;
  Buffer<std::uint32_t> class_columns_;  ///< A row's entries, and last the intercept's.
  Buffer<T> class_values_;
  Buffer<std::uint32_t> touched_;  ///< The parameters, by the unfinished batch.
  Buffer<bool> is_touched_;
  std::size_t touches_ = 0;

  std::optional<LazyShrinkage<T>> shrinkage_;
  Buffer<T> rarities_;                ///< 1 / the chance that a batch touches each parameter.
  Buffer<std::uint64_t> updated_at_;  ///< By the clock, if there are penalties to miss.
  std::uint64_t clock_ = 0;
  std::uint64_t caught_up_at_ = 0;
  T rate_ = 0;  ///< Of all the updates since then.
};

}  // namespace descent::detail
