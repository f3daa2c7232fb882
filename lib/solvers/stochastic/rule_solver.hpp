#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "data/batch_loader.hpp"
#include "objective/column_sweep.hpp"
#include "objective/gram_shortcut.hpp"
#include "solvers/solver.hpp"
#include "solvers/stochastic/batch_reducer.hpp"
#include "solvers/stochastic/iterate_average.hpp"
#include "solvers/stochastic/rate_tuner.hpp"
#include "solvers/stochastic/update_loop.hpp"

namespace descent::detail {

/// Epochs of one rule, at any batch size.
template <Real T>
class RuleSolver final : public Solver {
 public:
  /// Called with the epochs done so far, after every Options::record_every updates.
  using Observer = std::function<void(double epochs)>;

  /// `ordered` says that the caller will supply the epochs' rows. `options` must outlive it.
  RuleSolver(Problem<T>& problem, const Rule& rule, const Options& options, bool ordered,
             Observer observer);

  void run_epoch(std::optional<std::span<const std::size_t>> order) override;
  [[nodiscard]] ConstSpan theta() const override { return theta_; }
  [[nodiscard]] Position position() const override {
    return {theta_, Coordinates(problem_.scaling())};
  }
  double value() override { return loss() + problem_.penalty().value(theta_); }
  double measured_value() override;
  Vector settled_theta() override;
  [[nodiscard]] std::optional<Status> verdict() const override { return std::nullopt; }
  [[nodiscard]] std::string_view name() const override;
  [[nodiscard]] std::size_t batch_size() const override;
  [[nodiscard]] std::size_t epochs() const override { return epochs_; }
  [[nodiscard]] std::uint64_t updates() const override { return loop_.rule().updates(); }
  [[nodiscard]] double rate() const override { return rate_; }
  void transfer(Archive& archive) override;
  void resume() override;

  /// Whether a blow-up is dealt with at the end of each cycle of the derived schedule.
  [[nodiscard]] bool recovers() const { return tuner_ && !options_.schedule; }
  [[nodiscard]] bool adaptive() const { return loop_.rule().traits().adaptive(); }

 private:
  /// A derived schedule is for whole batches, so a short one counts in proportion.
  [[nodiscard]] std::size_t whole_rows() const { return recovers() ? batch_size() : 0; }

  BatchLoader<T>& loader();
  void start_tuner();
  void turn_cycle();
  void set_theta(ConstSpan theta);
  [[nodiscard]] std::size_t rows_to_next_stop(std::size_t most) const;
  void ignore_rounding(double& intercept_slope, double loss) const;
  void full_batch_epoch();
  void epoch_by_columns(ColumnSweep<T>& columns);
  void stochastic_epoch(std::optional<std::span<const std::size_t>> order);
  void take(const RowRun<T>& run);
  void finish_epoch();
  void after_update();
  void read_theta();
  double loss();
  double measured_loss();

  Problem<T>& problem_;
  const Options& options_;
  Observer observer_;
  UpdateLoop<T> loop_;
  bool full_batch_;
  GramShortcut<T> shortcut_;
  std::optional<ColumnSweep<T>> columns_;
  std::optional<BatchLoader<T>> loader_;
  std::optional<BatchReducer<T>> reducer_;
  std::optional<RateTuner<T>> tuner_;
  bool tuner_started_ = false;  ///< False until an epoch starts it, or a checkpoint brings it.
  std::optional<IterateAverage> average_;
  typename Problem<T>::NullFit null_fit_{};

  std::uint64_t epochs_ = 0;
  PlateauTracker plateau_;
  double rate_ = 0;

  // Within the current epoch, for the observer.
  std::uint64_t updates_before_ = 0;
  std::uint64_t updates_in_epoch_ = 1;
  std::uint64_t observed_ = 0;

  // The loop's parameters in double, or their average, and what is known at them.
  Vector theta_;
  Vector gradient_;
  Vector iterate_;  ///< Room for the loop's own, when full batches are averaged.
  std::optional<double> loss_;
  std::optional<double> measured_loss_;
};

}  // namespace descent::detail
