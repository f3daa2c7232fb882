#include "solvers/exact/lasso.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/vectors.hpp"

// Coordinate descent finds which parameters are zero, but crawls along correlated columns. Newton's
// method on the others then finishes at once. They alternate until neither changes a sign.

namespace descent::detail {
namespace {

class LassoModel {
 public:
  LassoModel(const Square& hessian, const Penalty& penalty, ConstSpan theta, ConstSpan gradient)
      : hessian_(hessian),
        penalty_(penalty),
        l1_(penalty.l1()),
        point_(theta.begin(), theta.end()),
        slope_(gradient.begin(), gradient.end()) {}

  [[nodiscard]] const Vector& point() const { return point_; }

  /// One round of coordinate descent. Returns whether a penalised parameter's sign changed.
  bool sweep() {
    bool changed = false;
    for (std::size_t j = 0; j < point_.size(); ++j) {
      const double curvature = hessian_[j][j];
      if (!(curvature > 0)) continue;
      const double pull = curvature * point_[j] - slope_[j];
      const double next = penalty_.proximal(j, pull, curvature);
      changed |= l1_[j] > 0 && sign(next) != sign(point_[j]);
      move(j, next);
    }
    return changed;
  }

  /// Newton's step on the nonzero parameters, as far as the first that reaches zero.
  /// Returns whether it went all the way.
  bool newton(Cholesky& cholesky, double least_pivot) {
    std::vector<std::size_t> support;
    Vector step;
    for (std::size_t j = 0; j < point_.size(); ++j) {
      if (point_[j] == 0 && l1_[j] > 0) continue;
      support.push_back(j);
      step.push_back(-penalty_.residual(j, point_[j], slope_[j]));
      double* row = cholesky.matrix()[support.size() - 1];
      for (std::size_t a = 0; a < support.size(); ++a) row[a] = hessian_[j][support[a]];
    }
    cholesky.factor_damped(support.size(), 1, least_pivot);
    cholesky.solve(step);

    const auto reach = [&](std::size_t a) {
      const std::size_t j = support[a];
      return l1_[j] > 0 && point_[j] * step[a] < 0 ? -point_[j] / step[a] : HUGE_VAL;
    };
    double length = 1;
    for (std::size_t a = 0; a < support.size(); ++a) length = std::min(length, reach(a));
    for (std::size_t a = 0; a < support.size(); ++a) {
      move(support[a], reach(a) <= length ? 0 : point_[support[a]] + length * step[a]);
    }
    return length == 1;
  }

 private:
  static double sign(double value) { return value > 0 ? 1 : value < 0 ? -1 : 0; }

  void move(std::size_t j, double to) {
    if (to != point_[j]) axpy(to - point_[j], {hessian_[j], point_.size()}, slope_);
    point_[j] = to;
  }

  const Square& hessian_;
  const Penalty& penalty_;
  ConstSpan l1_;
  Vector point_;
  Vector slope_;  ///< The smooth part's gradient at the point.
};

}  // namespace

void lasso_step(const Square& hessian, const Penalty& penalty, ConstSpan theta, ConstSpan gradient,
                Cholesky& scratch, double least_pivot, Span step) {
  constexpr std::size_t most_rounds = 100;
  // Sweeps are worth as much time as one factorisation.
  const std::size_t most_sweeps = 4 + theta.size() / 8;

  LassoModel model(hessian, penalty, theta, gradient);
  bool exact = false;
  for (std::size_t round = 0; round < most_rounds; ++round) {
    std::size_t sweeps = 0;
    while (sweeps < most_sweeps && model.sweep()) ++sweeps;
    if (exact && sweeps == 0) break;
    // A sweep may wake the parameter that Newton just zeroed, so each round lets it go further.
    exact = false;
    for (std::size_t tries = 0; tries <= round && !exact; ++tries)
      exact = model.newton(scratch, least_pivot);
  }
  for (std::size_t j = 0; j < step.size(); ++j) step[j] = model.point()[j] - theta[j];
}

}  // namespace descent::detail
