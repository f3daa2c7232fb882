#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <string_view>

#include "data/scaling.hpp"
#include "linalg/vectors.hpp"
#include "solvers/solver.hpp"

namespace descent::detail {

enum class Progress {
  going,
  converged,  ///< On a certificate.
  separable,
  diverged,
  stuck,     ///< Another method, or more digits, should take over.
  too_dear,  ///< The next method would cost more than the goal allows.
};

/// What a method is asked for.
struct Goal {
  double tolerance = 0;           ///< As in Options; 0 is rounding level.
  double data_noise = 0;          ///< How far stored values may be from those meant, as a fraction.
  double most_passes = HUGE_VAL;  ///< For starting any one method.
  bool past_separation = false;   ///< Whether to go on until separated classes have no loss left.
  double widest_corner = HUGE_VAL;  ///< For a loss with one: where its continuation may start.
};

/// Doubles often come from 15 digits of text.
template <Real T>
constexpr double data_noise =
    (std::same_as<T, float> ? 1 : 16) * double{std::numeric_limits<T>::epsilon()};

/// One way to reach the minimum.
class Method {
 public:
  Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  virtual ~Method() = default;

  /// One update. Call it again only after `going`.
  virtual Progress step() = 0;

  [[nodiscard]] virtual ConstSpan theta() const = 0;
  virtual double value() = 0;
  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual double step_length() const = 0;
  [[nodiscard]] virtual Diagnosis diagnosis() const { return {}; }
};

}  // namespace descent::detail
