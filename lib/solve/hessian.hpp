#pragma once

#include <vector>

#include "solve/basis.hpp"
#include "solve/cholesky.hpp"
#include "train/problem.hpp"

namespace descent::detail {

/// The objective's second derivatives as a dense matrix, and the steps that they suggest.
template <Real T>
class Hessian {
 public:
  /// Starts from XᵀX times `curvature`. That takes a pass unless the survey has it, and one or two
  /// more if columns are nearly dependent.
  Hessian(Problem<T>& problem, double curvature);

  /// The gradient of least squares at θ, from XᵀX. Returns false if that is not accurate enough.
  bool estimate_gradient(ConstSpan theta, Span gradient) const;

  /// As Problem::loss, and in the same pass measures the Hessian at θ. It must then be adopted, or
  /// measured again, before the next step.
  double measure(ConstSpan theta, Span gradient);
  void adopt();

  /// x = H⁻¹ x, with 0 for columns that others make redundant. Not with an L1 penalty.
  void solve(Span x) const;

  /// The step to the minimum of the quadratic model with the L1 penalty.
  void proximal_step(ConstSpan theta, ConstSpan gradient, Span step);

 private:
  Square& products() { return lasso_ ? lasso_hessian_ : cholesky_.matrix(); }
  void load_gram(double curvature);
  bool find_weak_columns(double curvature);

  Problem<T>& problem_;
  bool lasso_;
  Cholesky cholesky_;
  Square lasso_hessian_;
  Basis basis_;
  std::vector<bool> redundant_;

  Vector target_products_;
  Vector intercept_products_;
};

}  // namespace descent::detail
