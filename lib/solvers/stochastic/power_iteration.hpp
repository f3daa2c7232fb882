#pragma once

#include "objective/gram_shortcut.hpp"
#include "objective/problem.hpp"

namespace descent::detail {

/// Estimates the top eigenvalue of the scaled columns' mean products, from below.
template <Real T>
class PowerIteration {
 public:
  PowerIteration(Problem<T>& problem, GramShortcut<T>& shortcut);

  /// Good enough for a stable step of 1 / (`cushion` + the estimate). It polls the rows before each
  /// pass, and keeps nothing between calls.
  double top_eigenvalue(double cushion);

 private:
  Problem<T>& problem_;
  GramShortcut<T>& shortcut_;
  Vector vector_;
  Vector product_;
};

}  // namespace descent::detail
