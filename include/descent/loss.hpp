#pragma once

#include <string_view>
#include <variant>

namespace descent {

// With z = x·w + b and row weights s, every method minimises
//   J(w, b) = Σ s loss(y, z) / Σ s + l1 ‖w‖₁ + (l2 / 2) ‖w‖².
// A model predicts z unless its loss says otherwise.

/// (z − y)² / 2.
struct Squared {};

/// r² / 2 where |r| ≤ delta, else delta (|r| − delta / 2), with r = z − y.
struct Huber {
  double delta = 1;
};

/// log(1 + eᶻ) − y z, for y in {0, 1}. It predicts the probability of class 1, 1 / (1 + e⁻ᶻ).
struct Logistic {};

/// eᶻ − y z, for y ≥ 0. It predicts eᶻ.
struct Poisson {};

using Loss = std::variant<Squared, Huber, Logistic, Poisson>;

/// The struct's name in lower case.
[[nodiscard]] std::string_view name(const Loss& loss) noexcept;

}  // namespace descent
