#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <variant>
#include <vector>

namespace descent {

// A schedule turns the learning rate η₀ into the rate of update t, counted from 0.

/// η₀.
struct Constant {};

/// η₀ until the first boundary, then η₀ factors[i] from update boundaries[i] on.
struct Piecewise {
  std::vector<std::uint64_t> boundaries{};  ///< Increasing.
  std::vector<double> factors{};            ///< One for each boundary.
};

/// η₀ e^(−decay t).
struct Exponential {
  double decay = 1e-3;
};

/// η₀ (beta t + 1)^(−alpha).
struct Polynomial {
  double alpha = 0.5;
  double beta = 1;
};

/// η₀ (t + 1) / warmup during the warm-up, then η₀ (floor + (1 − floor) (1 + cos πu) / 2) as u
/// goes from 0 to 1 over `period` updates. After that it stays at the floor, or restarts.
struct Cosine {
  std::uint64_t period = 1000;
  std::uint64_t warmup = 0;
  double floor = 0;
  bool restarts = false;
  std::uint64_t growth = 1;  ///< Each restart multiplies the period by this.
};

/// Multiplies the rate by `factor` after more than `patience` epochs in a row that failed to beat
/// the best loss by the fraction `threshold`.
struct Plateau {
  double factor = 0.5;
  std::size_t patience = 5;
  double threshold = 1e-4;
};

/// The rate of update t, given η₀. It must be finite and not negative.
using CustomSchedule = std::function<double(std::uint64_t update, double learning_rate)>;

using Schedule =
    std::variant<Constant, Piecewise, Exponential, Polynomial, Cosine, Plateau, CustomSchedule>;

/// The rate of one update, in O(1) for all but Piecewise and growing restarts, which take a
/// logarithm. Plateau depends on losses and gives η₀ here; see PlateauTracker.
/// Throws Error for an invalid schedule.
[[nodiscard]] double rate_at(const Schedule& schedule, double learning_rate, std::uint64_t update);

/// What Plateau remembers between epochs.
struct PlateauTracker {
  double factor = 1;  ///< Multiply the learning rate by this.
  double best = 0;
  std::uint64_t epochs = 0;
  std::uint64_t stale = 0;

  /// Takes an epoch's loss, in O(1).
  void observe(const Plateau& plateau, double loss) noexcept;
};

}  // namespace descent
