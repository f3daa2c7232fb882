#include "solvers/exact/row_system.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "solvers/exact/lasso.hpp"

namespace descent::detail {

RowSystem::RowSystem(Square gram, Border border, double least_pivot, std::size_t threads)
    : gram_(std::move(gram)),
      border_(std::move(border)),
      least_pivot_(least_pivot),
      threads_(threads),
      cholesky_(gram_.size()),
      schur_(border_.columns.size()) {}

std::size_t RowSystem::factor(double ridge, ConstSpan curvatures, FunctionRef<void()> poll) {
  const bool changed =
      std::exchange(ridge_, ridge) != ridge || !std::ranges::equal(curvatures, curvatures_);
  curvatures_.assign(curvatures.begin(), curvatures.end());
  if (!factored_ || (changed && ridge_ > 0)) {
    for (std::size_t i = 0; i < gram_.size(); ++i) {
      std::copy_n(gram_[i], i + 1, cholesky_.matrix()[i]);
      cholesky_.matrix()[i][i] += ridge_ / curvatures[i];
    }
    std::vector<std::size_t> dependent;
    cholesky_.factor(gram_.size(), threads_,
                     [&](std::size_t row, double diagonal, double remainder) {
                       if (row % 64 == 63) poll();
                       if (remainder > least_pivot_ * diagonal) return remainder;
                       dependent.push_back(row);
                       return 0.0;
                     });
    null_space_.clear();
    for (const std::size_t row : dependent) {
      poll();
      Vector& null = null_space_.emplace_back(cholesky_.regression(row));
      // Rounding must not tie in a row whose curvature, which divides it, may be tiny.
      for (std::size_t i = 0; i < row; ++i) {
        if (null[i] * gram_[i][i] * null[i] < 1e-18 * gram_[row][row]) null[i] = 0;
      }
      null.push_back(-1);
    }
    factor_border();
    factored_ = true;
  }
  if (changed && !null_space_.empty()) factor_dependencies();
  return null_space_.size();
}

/// Factors the Schur complement, and leaves its whole root in the matrix.
void RowSystem::factor_border() {
  Square& matrix = schur_.matrix();
  solved_border_ = border_.columns;
  Vector pivots(solved_border_.size());
  for (std::size_t k = 0; k < pivots.size(); ++k) {
    cholesky_.solve(solved_border_[k]);
    for (std::size_t j = 0; j <= k; ++j) matrix[k][j] = dot(solved_border_[k], border_.columns[j]);
    matrix[k][k] += border_.penalties[k];
  }
  schur_.factor(pivots.size(), 1, [&](std::size_t k, double diagonal, double remainder) {
    if (diagonal > 0)
      pivots[k] = std::max(std::abs(remainder), std::numeric_limits<double>::epsilon() * diagonal);
    return pivots[k];
  });
  for (std::size_t k = 0; k < pivots.size(); ++k) matrix[k][k] = std::sqrt(pivots[k]);
}

/// Factors Nᵀ H⁻¹ N, where N is the null space.
void RowSystem::factor_dependencies() {
  null_gram_ = Cholesky(null_space_.size());
  for (std::size_t k = 0; k < null_space_.size(); ++k) {
    Vector weighted = null_space_[k];
    for (std::size_t i = 0; i < weighted.size(); ++i) weighted[i] /= curvatures_[i];
    for (std::size_t j = 0; j <= k; ++j) null_gram_.matrix()[k][j] = dot(null_space_[j], weighted);
  }
  null_gram_.factor_damped(null_space_.size(), threads_, std::numeric_limits<double>::epsilon());
}

/// Replaces t by the nearest margins, in the curvatures' norm, that some coefficients give.
void RowSystem::project(Span t) const {
  Vector shares(null_space_.size());
  for (std::size_t k = 0; k < shares.size(); ++k) shares[k] = dot(null_space_[k], t);
  null_gram_.solve(shares);
  Vector excess(t.size());
  for (std::size_t k = 0; k < shares.size(); ++k) axpy(shares[k], null_space_[k], excess);
  for (std::size_t i = 0; i < t.size(); ++i) t[i] -= excess[i] / curvatures_[i];
}

/// With α eliminated, an L1 penalty leaves a small lasso. Takes the right side in `b`.
void RowSystem::solve_border(ConstSpan theta, Span b) {
  if (std::ranges::all_of(border_.thresholds, [](double l1) { return l1 == 0; }))
    return schur_.solve(b);
  Penalty penalty({.l1 = 1}, {.features = b.size()});
  Vector gradient(b.size());
  for (std::size_t k = 0; k < b.size(); ++k) {
    penalty.rescale(k, border_.thresholds[k]);
    gradient[k] = -b[k];
  }
  lasso_step({schur_.matrix(), penalty, std::vector<bool>(b.size()), false}, theta, gradient, b,
             [] {});
}

void RowSystem::solve(ConstSpan alpha, Span a, Span b) {
  if (!null_space_.empty()) project(a);
  cholesky_.solve(a);
  const Vector theta(b.begin(), b.end());
  // A saturated row's step cancels its α. A far value in the border would magnify the rounding.
  Vector next(alpha.begin(), alpha.end());
  axpy(1, a, next);
  for (std::size_t i = 0; i < next.size(); ++i) {
    if (std::abs(next[i]) <= 16 * std::numeric_limits<double>::epsilon() * std::abs(alpha[i]))
      next[i] = 0;
  }
  for (std::size_t k = 0; k < b.size(); ++k)
    b[k] = dot(border_.columns[k], next) - border_.penalties[k] * theta[k];
  solve_border(theta, b);
  for (std::size_t k = 0; k < b.size(); ++k) axpy(-b[k], solved_border_[k], a);
}

}  // namespace descent::detail
