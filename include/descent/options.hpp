#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/loss.hpp>
#include <descent/rules.hpp>
#include <descent/schedule.hpp>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

namespace descent {

/// As a batch size: batch gradient descent.
inline constexpr std::size_t full_batch = std::numeric_limits<std::size_t>::max();

/// As Options::memory: no forgetting.
inline constexpr std::size_t forever = std::numeric_limits<std::size_t>::max();

/// How an epoch picks its rows. Hooks::order and Trainer::run_epoch take the caller's own order.
enum class Sampling {
  shuffle,      ///< A fresh uniform permutation.
  replacement,  ///< As many independent draws as there are rows.
  sequential,   ///< As stored.
};

/// Zero coefficients. With standardising on, the intercept starts at its best value.
struct ZeroStart {};

/// As ZeroStart, plus seeded noise on the coefficients about as large as the target's spread.
struct RandomStart {};

/// A point in the user's units.
struct Parameters {
  std::vector<double> coefficients{};
  double intercept = 0;
  std::vector<double> intercepts{};  ///< As in Model.
};

using Start = std::variant<ZeroStart, RandomStart, Parameters>;

/// What a penalty applies to.
enum class PenaltyUnits {
  raw,       ///< Each coefficient as it is.
  standard,  ///< Each coefficient times its column's weighted population deviation.
};

/// What multiplies each row's weight, for a classifier.
enum class ClassWeights {
  equal,     ///< Nothing.
  balanced,  ///< A factor for its class, so that every class has the same weight in all.
};

/// What to minimise and how. The defaults give the least-squares solution.
struct Options {
  Optimizer optimizer = Auto{};
  Loss loss = Squared{};
  double l1 = 0;
  double l2 = 0;

  /// Applies to the standardised coefficients. Unset: derived from the data.
  std::optional<double> learning_rate{};

  /// Unset: constant for a given rate, and derived from the data otherwise.
  std::optional<Schedule> schedule{};

  /// Rows for each update, or full_batch. Unset: 1 for Sgd, else 32.
  std::optional<std::size_t> batch_size{};
  Sampling sampling = Sampling::shuffle;

  std::size_t max_epochs = 10'000;

  /// Converged means J − J* ≤ tolerance (J* − loss of perfect predictions), by estimate. Unset:
  /// 5e-4 for the rules and rounding level for Auto. With 0, a rule runs exactly max_epochs.
  /// For a rule on a loss with linear tails, outliers count in that J* only as ordinary residuals.
  std::optional<double> tolerance{};

  /// Stops when J changes by less than this between two epochs; 0 never does.
  double loss_change = 0;

  /// With Hooks::validation, stops after this many epochs without a better validation loss.
  std::size_t patience = 10;

  /// Changes the path, never the minimiser or the caller's arrays.
  bool standardize = true;
  bool intercept = true;
  Start initial = ZeroStart{};
  std::uint64_t seed = 0;

  /// At most this many; 0 is what the machine allows. Small work uses one. Results never differ.
  std::size_t threads = 0;

  /// Adds a point to Result::trace every so many updates, at the cost of a pass each; 0 never does.
  std::size_t record_every = 0;

  /// Lets least squares replace passes over X by products with XᵀX once that pays.
  bool gram_shortcut = true;

  /// The model is a weighted mean of a rule's iterates, in which early epochs fade. With Auto the
  /// rule is Adam, as it is for a learning_rate. Online and minimize refuse it.
  bool average = false;

  /// For Online with no learning_rate: each row multiplies the weights of those before it by
  /// 1 − 1 / memory. With `forever`, Auto gives the batch answer to unpenalised least squares.
  /// Unset: 100 rows for each parameter, and longer where logistic or Poisson events are rare.
  std::optional<std::size_t> memory{};

  /// Multiply both penalties: one for each feature, or none. A 0 leaves its feature unpenalised.
  std::vector<double> penalty_factors{};
  PenaltyUnits penalty_units = PenaltyUnits::raw;
  /// Bounds on the coefficients, never the intercept: none, one for all, or one for each feature.
  /// An infinity is no bound. A coefficient that a bound stops equals it exactly.
  std::vector<double> lower{};
  std::vector<double> upper{};
  ClassWeights class_weights = ClassWeights::equal;
};

/// Throws Error, naming the field, if an option is invalid whatever the data.
void validate(const Options& options);

}  // namespace descent
