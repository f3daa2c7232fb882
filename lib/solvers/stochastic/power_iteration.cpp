#include "solvers/stochastic/power_iteration.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/random.hpp"

namespace descent::detail {
namespace {

constexpr int most_iterations = 8;

/// A random unit vector has less than this over √size along a given direction 4 times in 100.
constexpr double least_overlap = 0.05;

double length(ConstSpan vector) {
  return std::accumulate(vector.begin(), vector.end(), 0.0,
                         [](double a, double b) { return std::hypot(a, b); });
}

}  // namespace

template <Real T>
PowerIteration<T>::PowerIteration(Problem<T>& problem, GramShortcut<T>& shortcut)
    : problem_(problem), shortcut_(shortcut), vector_(problem.size()), product_(problem.size()) {}

template <Real T>
double PowerIteration<T>::top_eigenvalue(double cushion) {
  const Vector& squares = problem_.mean_squares();
  const double trace = std::accumulate(squares.begin(), squares.end(), 0.0);
  if (trace <= cushion) return trace;

  Random random(0);
  for (double& entry : product_) entry = random.normal();
  const bool takes_passes = problem_.statistics().products.empty();
  double norm = length(product_);
  double estimate = *std::ranges::max_element(squares);

  // ‖Aᵏv‖ is at least λᵏ times v's overlap with the top eigenvector, which bounds λ from above.
  double log_bound = std::log(std::sqrt(static_cast<double>(vector_.size())) / least_overlap);
  for (int k = 1; k <= most_iterations && norm > 0; ++k) {
    if (takes_passes) problem_.data().rows().poll();
    std::ranges::transform(product_, vector_.begin(), [&](double entry) { return entry / norm; });
    shortcut_.gram_product(vector_, product_);
    norm = length(product_);
    estimate = std::max(estimate, norm);
    log_bound += std::log(norm);

    // A step is stable up to twice the reciprocal of the curvature.
    if (takes_passes && std::exp(log_bound / k) <= cushion + 2 * estimate) break;
  }
  return estimate;
}

template class PowerIteration<float>;
template class PowerIteration<double>;

}  // namespace descent::detail
