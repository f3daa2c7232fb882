#pragma once

#include <cstddef>
#include <string_view>
#include <variant>

namespace descent {

// With z = x·w + b + offset, row weights s and penalty factors f, every method minimises
//   J(w, b) = Σ s loss(y, z) / Σ s + Σ f (l1 |w| + (l2 / 2) w²).
// A model predicts z unless its loss says otherwise.

/// (z − y)² / 2.
struct Squared {};

/// r² / 2 where |r| ≤ delta, else delta (|r| − delta / 2), with r = z − y.
struct Huber {
  double delta = 1;
};

/// log(1 + eᶻ) − y z, for y from 0 to 1: a class, or the proportion of class 1. It predicts the
/// probability of that class, 1 / (1 + e⁻ᶻ).
struct Logistic {};

/// eᶻ − y z, for y ≥ 0. It predicts eᶻ.
struct Poisson {};

/// y e⁻ᶻ + z, for y > 0. It predicts eᶻ.
struct Gamma {};

/// e^((2 − p) z) / (2 − p) − y e^((1 − p) z) / (1 − p), for y ≥ 0. It predicts eᶻ.
struct Tweedie {
  double power = 1.5;  ///< p, between 1 and 2.
};

/// max(q r, (q − 1) r), with r = y − z.
struct Quantile {
  double level = 0.5;  ///< q, between 0 and 1.
};

/// max(0, 1 − t z), for y in {0, 1} and t = 2 y − 1.
struct Hinge {};

/// The square of that.
struct SquaredHinge {};

/// log Σ e^(z_c) − z_y, with a margin z_c for each class, and y a class from 0. It predicts each
/// class's probability.
struct Softmax {
  std::size_t classes = 0;  ///< 0 stands for one more than the largest target.
};

using Loss = std::variant<Squared, Huber, Logistic, Poisson, Gamma, Tweedie, Quantile, Hinge,
                          SquaredHinge, Softmax>;

/// The struct's name in lower case, with a hyphen between words.
[[nodiscard]] std::string_view name(const Loss& loss) noexcept;

}  // namespace descent
