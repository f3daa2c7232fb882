#include "solvers/exact/conjugate_steps.hpp"

#include <algorithm>
#include <cmath>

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

/// That of its terms in a typical margin.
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

template <Real T>
double ConjugateSteps<T>::loss(ConstSpan theta, double length, Span gradient) {
  taken_ = length * planned_;
  for (std::size_t i = 0; i < margins_.size(); ++i)
    trial_margins_[i] = static_cast<T>(margins_[i] + taken_ * direction_margins_[i]);
  const double value = sweep_.loss_at(trial_margins_);

  const Vector& l2 = problem_.penalty().l2();
  sweep_.run([&](std::size_t first, ConstSpan slopes, Span downhill) {
    for (std::size_t k = 0, j = first; k < slopes.size(); ++k, ++j)
      downhill[k] = diagonal_[j] > 0 ? -(slopes[k] + l2[j] * theta[j]) / diagonal_[j] : 0;
  });
  std::ranges::copy(sweep_.gradient(), gradient.begin());
  return value;
}

template <Real T>
void ConjugateSteps<T>::plan(ConstSpan gradient, Span step) {
  std::swap(margins_, trial_margins_);
  travelled_ += taken_ * size_of(direction_);

  const Vector& downhill = sweep_.vector();
  const double steepest = dot(gradient, downhill);
  double kept = steepest_slope_ < 0 ? (steepest - dot(gradient_, downhill)) / steepest_slope_ : 0;
  if (!(kept > 0 && steepest + kept * dot(gradient, direction_) < 0)) kept = 0;
  steepest_slope_ = steepest;
  std::ranges::copy(gradient, gradient_.begin());

  for (std::size_t j = 0; j < direction_.size(); ++j)
    direction_[j] = downhill[j] + kept * direction_[j];
  for (std::size_t i = 0; i < margins_.size(); ++i)
    direction_margins_[i] = static_cast<T>(sweep_.margins()[i] + kept * direction_margins_[i]);

  const double curvature = sweep_.curvature_along(direction_margins_) +
                           weighted_square(direction_, problem_.penalty().l2());
  planned_ = curvature > 0 ? -dot(gradient, direction_) / curvature : 1;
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
