#pragma once

#include <array>
#include <descent/options.hpp>
#include <mutex>

#include "solvers/online/sparse_learner.hpp"
#include "solvers/stochastic/penalty_slots.hpp"
#include "solvers/stochastic/rates.hpp"
#include "solvers/stochastic/rule_state.hpp"
#include "solvers/stochastic/sparse_loop.hpp"

namespace descent::detail {

/// The learner for sparse rows and a given rate: the same SparseLoop as a fit's. To standardise, it
/// divides each column by the largest size that it has had, as in normalised online learning (Ross,
/// Mineiro and Langford, 2013). It holds the loop's arrays itself, so as to rescale one column at a
/// time.
template <Real T>
class SparseRuleLearner final : public SparseLearner<T> {
 public:
  using SparseLearner<T>::learn;
  using SparseLearner<T>::margin;

  /// The options must outlive it.
  SparseRuleLearner(std::size_t columns, const Options& options, const Rule& rule);

  void learn(const Data<T>& chunk, std::uint64_t index) override;
  void take_curvature(const Data<T>& /*rows*/) override {}
  [[nodiscard]] bool diverged() const override {
    return !std::isfinite(theta_[scaling_.columns()]);
  }
  [[nodiscard]] T margin(const MatrixView<T>& one_row) const override;
  void snapshot(std::span<T> coefficients, std::span<T> intercepts) const override;
  void transfer(Archive& archive) override;
  void resume(std::uint64_t rows) override;

 private:
  Slots<T> slots();
  MatrixView<T> compressed(const MatrixView<T>& x, std::size_t row) const;
  void learn_row(const MatrixView<T>& row, T target, T weight, T offset);
  void widen_scale(std::size_t column, T size);
  void adopt_factor(std::size_t column);

  const Options& options_;
  LossSpec<T> loss_;
  std::size_t batch_size_;
  Rates rates_;
  Scaling<T> scaling_;
  Penalty penalty_;
  PenaltySlots<T> penalty_slots_;

  Buffer<T> theta_;
  RuleState<T> rule_;
  Buffer<T> gradient_;  ///< The sum over the unfinished batch.
  std::uint64_t pending_ = 0;
  Buffer<std::uint64_t> last_batch_;  ///< That had each column, counted from 1.
  Buffer<T> largest_;                 ///< Each column's size, if it standardises.
  Buffer<T> start_;                   ///< Likewise, the starting coefficients.

  // Even a reading pays penalties that are owed, and uses scratch memory.
  mutable std::mutex reading_;
  mutable SparseLoop<T> loop_;
  mutable std::array<std::uint64_t, 2> row_offsets_{};
  mutable Buffer<std::uint32_t> row_columns_;
  mutable Buffer<T> row_values_;
};

}  // namespace descent::detail
