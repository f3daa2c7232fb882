#pragma once

#include <descent/options.hpp>
#include <optional>

#include "solvers/online/column_penalties.hpp"
#include "solvers/online/column_starts.hpp"
#include "solvers/online/gain_control.hpp"
#include "solvers/online/growing_columns.hpp"
#include "solvers/online/implicit_step.hpp"
#include "solvers/online/learner.hpp"
#include "solvers/online/recursive_fit.hpp"
#include "solvers/online/stall_watch.hpp"
#include "solvers/stochastic/rates.hpp"

namespace descent::detail {

/// Whether a stream has too many columns to be worth keeping all their curvature.
bool is_wide(std::size_t columns, const Options& options);

/// The learner when no rate is given: recursive least squares, and for the other losses the
/// iterated extended Kalman filter. Its first-order form keeps only the curvature's diagonal.
/// docs/online.md describes both.
template <Real T>
class Filter final : public Learner<T> {
 public:
  /// The options must outlive it.
  Filter(std::size_t columns, const Options& options);

  bool learn(const T* row, T target, T weight, T offset, std::uint64_t index) override;
  void learn(const Data<T>& chunk, std::uint64_t index) override;
  void take_curvature(const Data<T>& rows) override;
  [[nodiscard]] bool diverged() const override { return false; }
  [[nodiscard]] T margin(const T* row) const override { return static_cast<T>(fit_.margin(row)); }
  [[nodiscard]] T margin(const MatrixView<T>& one_row) const override;
  void snapshot(std::span<T> coefficients, std::span<T> intercepts) const override {
    intercepts[0] = fit_.snapshot(coefficients);
  }
  void transfer(Archive& archive) override;
  void resume(std::uint64_t rows) override;

 private:
  [[nodiscard]] double usual_memory() const;
  void begin(double trusted_rows);
  void restart(double trusted_rows);
  template <class Visit>
  void for_each_row(const Data<T>& chunk, Visit visit);
  bool weigh(const T* row, Projection found, double target, double weight, double offset,
             RowEffect& effect);
  void confine();
  [[nodiscard]] double first_variance(double margin, double target) const;
  bool start_columns(const T* row, double margin, double target, double weight);
  void apply(const RowEffect& effect, double growth, bool moves);
  void apply_first_order(const RowEffect& effect, double share, double growth);
  void review(const T* row, const RowEffect& effect, double forgetting);

  const Options& options_;
  std::unique_ptr<Family> family_;
  ColumnPenalties penalties_;
  RecursiveFit fit_;
  bool exact_;    ///< Whether it is to give the batch least-squares answer.
  double prior_;  ///< The variance that a column's first move adds to the margin, if untrusted.
  double forgetting_;  ///< What P grows by with a row, less 1.
  std::optional<Rates> schedule_;
  Buffer<T> row_;

  ImplicitStep step_;
  ColumnStarts starts_;
  StallWatch stalls_;
  GainControl gain_;
  Buffer<double> priors_;  ///< For each column: the most that D may be, or 0 until it moves.
  GrowingColumns growing_;
  Buffer<double> l1_slopes_;          ///< The penalty's at each coefficient, in the diagonal form.
  Buffer<double> penalised_weights_;  ///< In the other: the rows' weight at each last L2 update.
  double trusted_rows_ = 0;           ///< What the starting model is worth.
  double weight_ = 0;                 ///< Of the rows since the start.
  std::uint64_t steps_ = 0;           ///< Likewise, their number.
  bool has_curvature_ = true;         ///< False after a checkpoint with a model alone.
};

}  // namespace descent::detail
