#pragma once

#include <cstddef>

#include "data/batch_loader.hpp"
#include "objective/gram_shortcut.hpp"
#include "objective/problem.hpp"
#include "solvers/stochastic/power_iteration.hpp"
#include "solvers/stochastic/update_loop.hpp"

namespace descent::detail {

/// The updates that touch as many values as there are columns. Work on every column is cheap if it
/// comes no more often than that.
inline std::uint64_t updates_to_repay_a_sweep(const Statistics& statistics,
                                              std::size_t batch_size) {
  const std::optional<std::size_t> entries =
      statistics.entries_in(std::min(batch_size, statistics.rows));
  return entries ? 1 + statistics.columns / (*entries + 1) : 1;
}

enum class CycleOutcome { bad, ordinary, halved_loss };

/// Derives a rule's rate and schedule from the data, in cycles that end after epochs 1, 2, 4, 8,
/// and so on. Each is half a cosine. Its peak is a rate that is safe or, if that is lower, the
/// Barzilai-Borwein step spread over the updates so far, so that noise does not undo earlier work.
template <Real T>
class RateTuner {
 public:
  /// `loader` is null for full batches. It allocates all that it needs, and takes no pass.
  RateTuner(Problem<T>& problem, GramShortcut<T>& shortcut, UpdateLoop<T>& loop,
            BatchLoader<T>* loader, bool averaging);

  /// Whether a cycle ends with so many epochs done.
  static bool cycle_ends(std::size_t epochs) { return (epochs & (epochs - 1)) == 0; }

  /// Starts from θ with no memory of earlier cycles. `loss` is the robust loss there, and
  /// `null_loss` that with no coefficients. It polls the rows, and if that throws may start again.
  void start(ConstSpan theta, double loss, double null_loss);

  /// Ends a cycle at θ, given the mean loss and, for mini-batches, its gradient. After a
  /// bad one the caller must then go back to cycle_theta(), and later rates are lower.
  CycleOutcome turn(std::size_t epochs, ConstSpan theta, double loss, ConstSpan gradient);

  /// Where the last cycle ended.
  [[nodiscard]] const Vector& cycle_theta() const { return cycle_theta_; }

  /// Whether θ, with this mean loss, is worse than that.
  bool above_cycle(ConstSpan theta, double loss) { return !(progress(theta, loss).rise <= 0); }

  /// Sets the loop's rate and schedule for an epoch of so many updates.
  void schedule(std::size_t epochs, std::uint64_t updates_per_epoch);

  void transfer(Archive& archive);

 private:
  using Progress = typename Problem<T>::Progress;

  struct Cycle {
    double peak;
    double floor;  ///< The share of the peak that is left at the end.
  };

  /// For a cycle of so many updates, after as many before it.
  [[nodiscard]] Cycle plain_cycle(double updates) const;
  [[nodiscard]] Cycle averaged_cycle(double updates, double epochs) const;

  Progress progress(ConstSpan theta, double loss);
  double find_stiffness();
  void scale_epsilons(double loss);
  void measure_curvature(ConstSpan theta, ConstSpan gradient);
  [[nodiscard]] double safe_rate() const;
  [[nodiscard]] double mean_square_sum() const;
  [[nodiscard]] double batch_rows() const;

  Problem<T>& problem_;
  UpdateLoop<T>& loop_;
  BatchLoader<T>* loader_;
  PowerIteration<T> power_iteration_;
  bool averaging_;
  bool annealing_;
  bool biased_;  ///< The rule shrinks large gradients, so it settles off the minimum if they skew.

  /// The slope and the curvature grow as the loss does, without limit, where predictions fall
  /// short.
  bool steep_;

  double stiffness_ = 1;  ///< The curvature that a step must respect, for a loss of curvature 1.
  double caution_ = 1;    ///< Halved by each cycle that goes badly.
  double null_loss_ = 0;

  // Where the last good cycle ended. Losses are robust ones.
  Vector cycle_theta_;
  Vector cycle_gradient_;  ///< Of all that is smooth; known once there is a curvature.
  double cycle_loss_ = 0;
  double cycle_value_ = 0;

  // Along the way between the last two cycles' ends; 0 if unknown.
  double low_curvature_ = 0;
  double high_curvature_ = 0;
  double polyak_rate_ = 0;  ///< Its noise adds to J about half of what is left to gain.
  double divisor_ = 1;      ///< What the rule typically divides its steps by.
};

}  // namespace descent::detail
