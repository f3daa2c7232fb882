#pragma once

#include <cstddef>

#include "data/batch_loader.hpp"
#include "objective/gram_shortcut.hpp"
#include "objective/problem.hpp"
#include "solvers/stochastic/update_loop.hpp"

namespace descent::detail {

/// Derives a rule's rate and schedule from the data: cosine cycles that end after epochs 1, 2, 4,
/// 8, ..., each starting from a rate that suits the loss that is left.
template <Real T>
class RateTuner {
 public:
  /// `loader` is null for full batches.
  RateTuner(Problem<T>& problem, GramShortcut<T>& shortcut, UpdateLoop<T>& loop,
            BatchLoader<T>* loader);

  /// The rate to start a cycle with, given the mean loss.
  [[nodiscard]] double peak_rate(double loss) const;

  /// Whether a cycle ends with so many epochs done.
  static bool cycle_ends(std::size_t epochs) { return (epochs & (epochs - 1)) == 0; }

  /// Starts from the loop's parameters, with no memory of earlier cycles.
  void start(double loss, double value);

  /// Ends a cycle and starts the next. One that went badly is undone, and later rates are lower.
  void turn(std::size_t epochs, double loss, double value);

  /// Where the last cycle ended.
  [[nodiscard]] std::span<const T> cycle_theta() const { return cycle_theta_; }
  [[nodiscard]] double cycle_value() const { return cycle_value_; }

  /// Sets the loop's schedule for an epoch of so many updates.
  void schedule(std::size_t epochs, std::uint64_t updates_per_epoch);

  void transfer(Archive& archive);

 private:
  [[nodiscard]] double top_eigenvalue(GramShortcut<T>& shortcut) const;

  Problem<T>& problem_;
  UpdateLoop<T>& loop_;
  bool annealing_;
  bool biased_;  ///< RMSProp shrinks large gradients, so it settles off the minimum if they skew.

  double stiffness_ = 1;  ///< The curvature that a step must respect, for a loss of curvature 1.
  double caution_ = 1;    ///< Halved by each cycle that goes badly.
  Buffer<T> cycle_theta_;
  double cycle_loss_ = 0;
  double cycle_value_ = 0;
};

}  // namespace descent::detail
