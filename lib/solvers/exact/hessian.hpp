#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "linalg/basis.hpp"
#include "linalg/cholesky.hpp"
#include "objective/problem.hpp"

namespace descent::detail {

/// How far stored values may be from those meant. Doubles often come from 15 digits of text.
template <Real T>
constexpr double data_noise = (std::same_as<T, float> ? 1 : 16) *
                              double{std::numeric_limits<T>::epsilon()};

/// The objective's second derivatives as a dense matrix, and the steps that they suggest.
template <Real T>
class Hessian {
 public:
  /// Starts from XᵀX times `curvature`. That takes a pass unless the statistics have it, and one or
  /// two more if columns are nearly dependent.
  Hessian(Problem<T>& problem, double curvature, double noise);

  /// Whether some factorisation has lost most of its digits.
  [[nodiscard]] bool shaky() const { return shaky_; }

  /// From XᵀX, the gradient where every row's prediction is `mean`, with any corner ignored.
  /// Returns false if that is not accurate enough.
  bool estimate_gradient(double mean, Span gradient) const;

  /// The objective at the least-squares solution that XᵀX gave, if both are so well determined
  /// that real residuals would not improve them.
  [[nodiscard]] std::optional<double> trusted_minimum(ConstSpan solution) const;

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
  bool find_weak_columns(double curvature, double noise);
  [[nodiscard]] double inverse_norm() const;

  Problem<T>& problem_;
  bool lasso_;
  bool shaky_ = false;
  Cholesky cholesky_;
  Square lasso_hessian_;
  Basis basis_;
  std::vector<bool> redundant_;

  double target_square_ = 0;
  Vector target_products_;
  Vector intercept_products_;
};

}  // namespace descent::detail
