#pragma once

#include <cstddef>
#include <vector>

#include "linalg/vectors.hpp"
#include "runtime/function_ref.hpp"

namespace descent::detail {

/// L-BFGS: corrects a rough inverse Hessian by how the gradient changed over the last few steps.
class Lbfgs {
 public:
  using Inverse = FunctionRef<void(Span x)>;

  [[nodiscard]] bool empty() const { return pairs_.empty(); }
  void clear() { pairs_.clear(); }

  void add(Vector step, Vector gradient_change);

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
