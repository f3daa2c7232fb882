#pragma once

#include <vector>

#include "linalg/cholesky.hpp"
#include "runtime/function_ref.hpp"

namespace descent::detail {

/// Newton's equations in the span of the rows, for the steps a in α and b in the border's θ:
///
///   (K + ridge H⁻¹) a + B b = t,    Bᵀ(α + a) = Γ (θ + b) + Λ sign(θ + b).
///
/// K is the rows' Gram matrix, H has their curvatures, and B the border's columns, whose L2 and L1
/// penalties are ridge × Γ and ridge × Λ.
class RowSystem {
 public:
  struct Border {
    std::vector<Vector> columns;
    Vector penalties;   ///< Γ.
    Vector thresholds;  ///< Λ.
  };

  /// `gram` is a lower triangle. Pivots below `least_pivot` times their diagonal are rounding.
  RowSystem(Square gram, Border border, double least_pivot, std::size_t threads);

  [[nodiscard]] double row_norm(std::size_t row) const { return gram_[row][row]; }  ///< Squared.
  [[nodiscard]] const Border& border() const { return border_; }

  /// Returns how many rows depend on those before them. The steps then keep to that dependence.
  std::size_t factor(double ridge, ConstSpan curvatures, FunctionRef<void()> poll);

  /// Takes t in `a` and θ in `b`, and replaces them by the steps.
  void solve(ConstSpan alpha, Span a, Span b);

 private:
  void factor_border();
  void solve_border(ConstSpan theta, Span b);
  void factor_dependencies();
  void project(Span t) const;

  Square gram_;
  double ridge_ = 0;
  Border border_;
  double least_pivot_;
  std::size_t threads_;
  Cholesky cholesky_;
  bool factored_ = false;
  Vector curvatures_;

  std::vector<Vector> solved_border_;  ///< (K + ridge H⁻¹)⁻¹ B.
  Cholesky schur_;
  std::vector<Vector> null_space_;  ///< Of K.
  Cholesky null_gram_;
};

}  // namespace descent::detail
