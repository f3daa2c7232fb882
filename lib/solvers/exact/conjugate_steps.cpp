#include "solvers/exact/conjugate_steps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solvers/exact/line_search.hpp"

namespace descent::detail {

template <Real T>
ConjugateSteps<T>::ConjugateSteps(Problem<T>& problem, const Vector& diagonal)
    : problem_(problem),
      diagonal_(diagonal),
      sweep_(problem),
      direction_(problem.size()),
      gradient_(problem.size()),
      margins_(sweep_.margins().size()),
      trial_margins_(margins_.size()),
      direction_margins_(margins_.size()) {}

/// The root mean square of the terms that a vector adds to a margin, which sets their rounding.
template <Real T>
double ConjugateSteps<T>::size_of(ConstSpan vector) const {
  return std::sqrt(weighted_square(vector, problem_.mean_squares()));
}

template <Real T>
double ConjugateSteps<T>::start_at(ConstSpan theta) {
  const double value = sweep_.loss(theta);
  std::ranges::copy(sweep_.margins(), margins_.begin());
  travelled_ = size_of(theta);
  return value;
}

/// The loss at θ + multiple × the direction, with no pass.
template <Real T>
double ConjugateSteps<T>::loss_along(double multiple) {
  for (std::size_t i = 0; i < margins_.size(); ++i)
    trial_margins_[i] = static_cast<T>(margins_[i] + multiple * direction_margins_[i]);
  return sweep_.loss_at(trial_margins_);
}

/// Newton's, unless that would move some margin far enough to change its curvature.
template <Real T>
double ConjugateSteps<T>::best_multiple(double slope) {
  constexpr double near = 0.1;  // In margins, and as a share of the slope.
  const double ridge = weighted_square(direction_, problem_.penalty().l2());
  const double curvature = sweep_.curvature_along(direction_margins_) + ridge;
  const double newton = curvature > 0 ? -slope / curvature : 1;
  const auto stays_near = [&](T change) { return newton * std::abs(change) <= near; };
  if (problem_.properties().quadratic || std::ranges::all_of(direction_margins_, stays_near))
    return newton;

  const double ridge_slope = slope - sweep_.slope_along(direction_margins_);
  const auto attempt = [&](double length) {
    const double t = length * newton;
    const double change = loss_along(t) - loss_ + t * (ridge_slope + t * ridge / 2);
    return Trial{change, t * slope,
                 t * (sweep_.slope_along(direction_margins_) + ridge_slope + t * ridge)};
  };
  const double noise = 8 * std::numeric_limits<T>::epsilon() * loss_;
  return newton * search_line(attempt, {.noise = noise, .longest = 100, .level = near});
}

template <Real T>
double ConjugateSteps<T>::loss(ConstSpan theta, double length, Span gradient) {
  taken_ = length * planned_;
  loss_ = loss_along(taken_);

  const Vector& l2 = problem_.penalty().l2();
  sweep_.run([&](std::size_t first, ConstSpan slopes, Span downhill) {
    for (std::size_t k = 0, j = first; k < slopes.size(); ++k, ++j)
      downhill[k] = diagonal_[j] > 0 ? -(slopes[k] + l2[j] * theta[j]) / diagonal_[j] : 0;
  });
  std::ranges::copy(sweep_.gradient(), gradient.begin());
  return loss_;
}

template <Real T>
void ConjugateSteps<T>::plan(ConstSpan gradient, Span step) {
  std::swap(margins_, trial_margins_);
  travelled_ += taken_ * size_of(direction_);

  const Vector& downhill = sweep_.chosen();
  const double steepest = dot(gradient, downhill);
  double kept = steepest_slope_ < 0 ? (steepest - dot(gradient_, downhill)) / steepest_slope_ : 0;
  if (!(kept > 0 && steepest + kept * dot(gradient, direction_) < 0)) kept = 0;
  steepest_slope_ = steepest;
  std::ranges::copy(gradient, gradient_.begin());

  for (std::size_t j = 0; j < direction_.size(); ++j)
    direction_[j] = downhill[j] + kept * direction_[j];
  for (std::size_t i = 0; i < margins_.size(); ++i)
    direction_margins_[i] = static_cast<T>(sweep_.margins()[i] + kept * direction_margins_[i]);

  planned_ = best_multiple(dot(gradient, direction_));
  for (std::size_t j = 0; j < step.size(); ++j) step[j] = planned_ * direction_[j];
}

template <Real T>
bool ConjugateSteps<T>::drifted(ConstSpan theta) const {
  constexpr double most_cancellation = 8;
  return !(travelled_ <= most_cancellation * size_of(theta));
}

template class ConjugateSteps<float>;
template class ConjugateSteps<double>;

}  // namespace descent::detail
