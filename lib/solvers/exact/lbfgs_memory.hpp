#pragma once

#include <cstddef>
#include <vector>

#include "linalg/vectors.hpp"
#include "runtime/function_ref.hpp"

namespace descent::detail {

/// The last few steps of L-BFGS. They correct a rough inverse Hessian  by how the gradient changed.
class LbfgsMemory {
 public:
  using Inverse = FunctionRef<void(Span x)>;

  [[nodiscard]] bool empty() const { return pairs_.empty(); }
  void clear() { pairs_.clear(); }

  void add(Vector step, Vector gradient_change);

  /// Adds the move between two points, each with a `theta` and a `gradient`.
  template <class Point>
  void add_move(const Point& from, const Point& to) {
    Vector step = to.theta;
    Vector change = to.gradient;
    for (std::size_t j = 0; j < step.size(); ++j) {
      step[j] -= from.theta[j];
      // What a penalty holds at zero is no part of the problem for now.
      change[j] = step[j] == 0 && to.theta[j] == 0 ? 0 : change[j] - from.gradient[j];
    }
    add(std::move(step), std::move(change));
  }

  /// x = H⁻¹ x. With `rescale`, the rough inverse is trusted only up to a factor.
  void solve(Span x, Inverse rough, bool rescale) const;

 private:
  struct Pair {
    Vector step;
    Vector change;
    double curvature;
  };

  static constexpr std::size_t most_pairs = 16;
  std::vector<Pair> pairs_;
};

}  // namespace descent::detail
