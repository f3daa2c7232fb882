#pragma once

#include <string_view>
#include <variant>

namespace descent {

// Below, g is the batch's mean gradient, η the rate, and D(v) = sqrt(v + epsilon_root) + epsilon.
// State starts at zero, and t at 1.

/// θ −= η g.
struct Sgd {};

/// m = β m + (1 − β) g; θ −= η m, or with `nesterov`, θ −= η (β m + (1 − β) g).
struct Momentum {
  double beta = 0.9;
  bool nesterov = false;
};

/// v += g²; θ −= η g / D(v).
struct AdaGrad {
  double epsilon = 1e-8;
  double epsilon_root = 0;
};

/// v = β v + (1 − β) g²; θ −= η g / D(v).
struct RmsProp {
  double beta = 0.9;
  double epsilon = 1e-8;
  double epsilon_root = 0;
};

/// m as Momentum with β₁, v as RmsProp with β₂; θ −= η (m / (1 − β₁ᵗ)) / D(v / (1 − β₂ᵗ)).
struct Adam {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double epsilon_root = 0;
  bool bias_correction = true;
};

/// SAGA: each row's step is corrected by the slope that the row last had, and by the mean gradient
/// of those slopes. It keeps one number a row, and on shuffled rows converges linearly at a
/// constant rate. Only fit and Trainer take it.
struct Saga {};

/// A full-batch method that converges to working precision with nothing to tune. Given a batch
/// size, a rate, a schedule, averaging or an order of rows, it stands for a rule instead.
struct Auto {};

using Rule = std::variant<Sgd, Momentum, AdaGrad, RmsProp, Adam>;
using Optimizer = std::variant<Auto, Sgd, Momentum, AdaGrad, RmsProp, Adam, Saga>;

/// The struct's name in lower case.
[[nodiscard]] std::string_view name(const Optimizer& optimizer) noexcept;

}  // namespace descent
