#include "solvers/exact/hessian.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/random.hpp"
#include "linalg/vectors.hpp"
#include "solvers/exact/lasso.hpp"

namespace descent::detail {
namespace {

template <Real T>
constexpr double epsilon = std::numeric_limits<T>::epsilon();

/// A pivot this small beside its diagonal entry has lost too many digits to be used as it is.
template <Real T>
constexpr double weak_pivot = std::same_as<T, float> ? 2e-4 : 1e-7;

/// A bound on the relative rounding in a pivot.
template <Real T>
constexpr double pivot_noise = (std::same_as<T, float> ? 4 : 64) * epsilon<T>;

/// How many times the rounding in XᵀX may be magnified in coefficients that come from it alone,
/// and in their objective.
template <Real T>
constexpr double most_solution_error = std::same_as<T, float> ? 8 : 100;
template <Real T>
constexpr double most_value_error = std::same_as<T, float> ? 32 : 1e4;

}  // namespace

template <Real T>
Hessian<T>::Hessian(Problem<T>& problem, double curvature, double noise)
    : problem_(problem),
      lasso_(problem.penalty().has_l1()),
      cholesky_(problem.size() + 1),
      lasso_hessian_(lasso_ ? problem.size() + 1 : 0),
      redundant_(problem.size()) {
  load_gram(curvature);
  const double* last_rows[] = {products()[problem.size() - 1], products()[problem.size()]};
  intercept_products_.assign(last_rows[0], last_rows[0] + problem.size());
  for (double& product : intercept_products_) product /= curvature;
  target_products_.assign(last_rows[1], last_rows[1] + problem.size());
  target_square_ = last_rows[1][problem.size()];

  constexpr int most_rebasings = 4;
  for (int round = 0; !lasso_ && round < most_rebasings; ++round) {
    if (!find_weak_columns(curvature, noise)) return;
    load_gram(curvature);
  }
  adopt();
}

template <Real T>
void Hessian<T>::load_gram(double curvature) {
  Square& matrix = products();
  problem_.gram(matrix, basis_.combinations());
  for (std::size_t i = 0; curvature != 1 && i < problem_.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) matrix[i][j] *= curvature;
  }
}

/// Factors XᵀX without its weak columns, and replaces those in the basis. Returns false if there
/// were none. A column of which only rounding is left is redundant, and stays out for good.
template <Real T>
bool Hessian<T>::find_weak_columns(double curvature, double noise) {
  const Statistics& statistics = problem_.statistics();
  Vector sizes(problem_.size(), 1);
  for (std::size_t j = 0; j < statistics.columns; ++j) {
    sizes[j] = problem_.scaling().factors[j] *
               (std::abs(statistics.centres[j]) + statistics.deviations[j]);
  }

  std::vector<Combination<double>> weak;
  basis_.add_diagonal(problem_.penalty().l2(), products());
  const auto choose_pivot = [&](std::size_t j, double diagonal, double remainder) {
    // Rounding can make a remainder negative, which shows how large it may really be.
    const double most = std::abs(remainder) + pivot_noise<T> * diagonal;
    // With few rows a penalty decides the answer, and is followed as far as double can.
    const bool penalised = problem_.penalty().l2()[j] > 0;
    const bool decisive = penalised && statistics.rows <= problem_.size();
    const double rounding = (decisive ? data_noise<T> : noise) * basis_.combined_size(j, sizes);
    // Coarse values alone make no column redundant: it must have been found weak first.
    const double original = curvature * problem_.mean_squares()[j];
    if (!(diagonal > 0) ||
        most <= std::min(curvature * rounding * rounding, weak_pivot<T> * original)) {
      redundant_[j] = true;
      shaky_ |= penalised;
    }
    if (redundant_[j]) return 0.0;
    if (remainder > weak_pivot<T> * diagonal) return remainder;
    weak.push_back({j});
    return 0.0;
  };
  cholesky_.factor(problem_.size(), problem_.data().threads(), choose_pivot);

  if (weak.empty()) return false;
  for (auto& [column, factors] : weak) {
    factors = cholesky_.regression(column);
    for (double& factor : factors) factor = -factor;
    factors.push_back(1);
  }
  basis_.replace(std::move(weak));
  return true;
}

template <Real T>
bool Hessian<T>::estimate_gradient(double mean, Span gradient) const {
  if (!basis_.combinations().empty()) return false;
  for (std::size_t j = 0; j < gradient.size(); ++j)
    gradient[j] = intercept_products_[j] * mean - target_products_[j];
  return true;
}

/// The norm of H⁻¹, from a few rounds of the power method.
template <Real T>
double Hessian<T>::inverse_norm() const {
  Random random(0);
  Vector probe(problem_.size());
  for (double& value : probe) value = random.uniform() - 0.5;
  double growth = 0;
  for (int round = 0; round < 4; ++round) {
    const double before = dot(probe, probe);
    solve(probe);
    growth = std::sqrt(dot(probe, probe) / before);
  }
  return growth;
}

template <Real T>
std::optional<double> Hessian<T>::trusted_minimum(ConstSpan solution) const {
  const double value = (target_square_ - dot(solution, target_products_)) / 2;
  const double cancellation = problem_.statistics().cancellation;
  const bool trusted = cancellation * target_square_ / 2 < most_value_error<T> * value &&
                       cancellation * inverse_norm() < most_solution_error<T>;
  return trusted ? std::optional(value) : std::nullopt;
}

template <Real T>
double Hessian<T>::measure(ConstSpan theta, Span gradient) {
  return problem_.hessian(theta, gradient, products(), basis_.combinations());
}

template <Real T>
void Hessian<T>::adopt() {
  Square& matrix = products();
  basis_.add_diagonal(problem_.penalty().l2(), matrix);
  // A ridge the size of the rounding keeps the model convex.
  const std::size_t size = problem_.size();
  const double ridge = pivot_noise<T> * std::sqrt(static_cast<double>(size));
  for (std::size_t j = 0; j < size; ++j) matrix[j][j] *= redundant_[j] ? 0 : 1 + ridge;

  if (lasso_) {
    matrix.mirror();
    if (std::same_as<T, double>) return;  // Nothing wider could take over, so there is no test.
    std::ranges::copy(matrix.values(), cholesky_.matrix().values().begin());
  }
  const double least_pivot =
      cholesky_.factor_damped(size, problem_.data().threads(), pivot_noise<T>);
  shaky_ |= least_pivot < std::max(weak_pivot<T> / 2, 4 * ridge);
}

template <Real T>
void Hessian<T>::solve(Span x) const {
  basis_.pull_back(x);
  cholesky_.solve(x);
  basis_.push_forward(x);
}

template <Real T>
void Hessian<T>::proximal_step(ConstSpan theta, ConstSpan gradient, Span step) {
  lasso_step(lasso_hessian_, problem_.penalty(), theta, gradient, cholesky_, pivot_noise<T>, step);
}

template class Hessian<float>;
template class Hessian<double>;

}  // namespace descent::detail
