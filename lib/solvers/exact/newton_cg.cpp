#include "solvers/exact/newton_cg.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/exact/certificates.hpp"

namespace descent::detail {

template <Real T>
NewtonCg<T>::NewtonCg(Problem<T>& problem, Vector start, Goal goal, double rival_passes)
    : problem_(problem),
      iterate_(problem, std::move(start), goal),
      convergence_(goal.tolerance),
      tolerance_(goal.tolerance),
      budget_(goal.most_passes),
      rival_passes_(rival_passes),
      diagonal_(problem.size()),
      means_(problem.size() - 1),
      step_(problem.size()),
      residual_(problem.size()),
      direction_(problem.size()),
      product_(problem.size()) {
  for (std::size_t j = 0; j < means_.size() && problem.mean_squares().back() > 0; ++j)
    means_[j] = problem.scaled_mean(j);
}

template <Real T>
bool NewtonCg<T>::seeks_least_norm() const {
  return problem_.statistics().rows_with_weight < problem_.size() && !problem_.penalty().any() &&
         problem_.properties().identity_link;
}

template <Real T>
void NewtonCg<T>::measure() {
  ++passes_;
  iterate_.evaluate(
      [&](ConstSpan theta, Span gradient) { return problem_.measure_curvatures(theta, gradient); });
}

template <Real T>
Progress NewtonCg<T>::step() {
  if (passes_ == 0) {
    measure();
    if (iterate_.settle(4)) measure();
    if (const Progress progress = judge(); progress != Progress::going) return progress;
  }
  blocked_ = !iterate_.search(step_, 1e12, false, [&](ConstSpan theta, Span gradient) {
    ++passes_;
    return problem_.measure_curvatures(theta, gradient);
  });
  if (blocked_) measure();
  return judge();
}

/// The Hessian's diagonal, less the part that is due to each column's mean. It is first guessed as
/// if all rows had one curvature. The answer of least norm needs that guess throughout.
template <Real T>
void NewtonCg<T>::find_preconditioner(bool afresh) {
  constexpr double long_solve = 12;  // In passes. A better diagonal then repays its own.
  const bool guess_holds = problem_.properties().quadratic || seeks_least_norm();
  const bool due = solve_passes_ > long_solve || (solve_passes_ > 0 && !problem_.penalty().any());
  const Vector& squares = problem_.mean_squares();
  if (due && !guess_holds) {
    ++passes_;
    problem_.measured_diagonal(diagonal_);
  } else if (afresh) {
    const double curvature = problem_.curvature(iterate_.here().value);
    for (std::size_t j = 0; j < squares.size(); ++j) diagonal_[j] = curvature * squares[j];
  } else {
    return;
  }
  // In directions that the rows hardly see, the curvature is the penalty's alone. Leaning on that,
  // as LIBLINEAR does, keeps them together, and saves a fifth of the passes.
  const double share = problem_.penalty().any() ? 0.2 : 1;
  for (std::size_t j = 0; j < means_.size(); ++j) {
    if (means_[j] != 0) diagonal_[j] *= std::max(1 - means_[j] * means_[j] / squares[j], 1e-3);
    diagonal_[j] = share * diagonal_[j] + problem_.penalty().l2()[j];
  }
  diagonal_.back() *= share;
}

template <Real T>
void NewtonCg<T>::precondition(ConstSpan residual, Span out) const {
  const double level = residual.back();
  for (std::size_t j = 0; j < means_.size(); ++j)
    out[j] = diagonal_[j] > 0 ? (residual[j] - means_[j] * level) / diagonal_[j] : 0;
  out.back() = (diagonal_.back() > 0 ? level / diagonal_.back() : 0) - dot(means_, out);
}

template <Real T>
double NewtonCg<T>::gap_of(ConstSpan gradient) const {
  const auto& here = iterate_.here();
  return duality_gap(problem_, here.theta, gradient, here.value,
                     gradient_noise(problem_, here.value));
}

/// Solves H × `step_` = `residual_`. Returns whether it reached the accuracy.
template <Real T>
bool NewtonCg<T>::solve(Accuracy accuracy) {
  // Exact arithmetic would end in as many steps as there are parameters.
  const double longest = std::min(50 + 4 * static_cast<double>(step_.size()), 2000.0);
  const double most_passes = std::min({passes_ + longest, patience(), budget_});
  std::ranges::fill(step_, 0);
  precondition(residual_, direction_);
  double size = dot(residual_, direction_);
  const double target = std::max(accuracy.fall * size, accuracy.enough);
  while (size > 0 && passes_++ < most_passes) {
    problem_.hessian_product(direction_, product_);
    problem_.penalty().add_smooth_gradient(direction_, product_);
    const double curvature = dot(direction_, product_);
    if (!(curvature > 0)) return false;
    axpy(size / curvature, direction_, step_);
    axpy(-size / curvature, product_, residual_);
    precondition(residual_, product_);
    const double before = std::exchange(size, dot(residual_, product_));
    if (size <= target || (size <= accuracy.gap && gap_of(residual_) <= accuracy.gap)) return true;
    axpy(size / before, direction_, product_);
    std::swap(direction_, product_);
  }
  return !(size > 0);
}

/// Far from the minimum a rough step does as well. Nearer, steps gain as much as they are solved.
template <Real T>
void NewtonCg<T>::plan(GapScale scale, bool in_full) {
  const Vector& gradient = iterate_.here().gradient;
  const double left = std::min(convergence_.decrement() / scale.unit, 1.0);
  const double rough =
      problem_.properties().quadratic ? 1e-8 : std::clamp(std::sqrt(left) / 10, 1e-6, 0.05);
  // A tolerance is proved by the gap if there is a penalty, and otherwise by the next decrement.
  const double wanted = std::max(problem_.penalty().any() ? 0 : tolerance_, Gap<T>::none);
  const double enough = std::max(wanted * scale.unit, scale.floor) / 100;
  std::ranges::transform(gradient, residual_.begin(), std::negate());
  const double passes_before = passes_;
  solved_ = solve(in_full ? Accuracy{1e-6, scale.floor / 1e4}
                          : Accuracy{rough, enough, tolerance_ / 3 * scale.unit});
  solve_passes_ = passes_ - passes_before;
  const double decrement = std::abs(dot(gradient, step_)) / 2;
  in_full ? convergence_.revise(decrement) : convergence_.observe(decrement);
}

template <Real T>
Progress NewtonCg<T>::start_afresh() {
  measure();
  convergence_.forget();
  blocked_ = false;
  find_preconditioner(true);
  plan(iterate_.gap_scale(diagonal_), false);
  return Progress::going;
}

template <Real T>
Progress NewtonCg<T>::judge() {
  const auto& here = iterate_.here();
  if (!std::isfinite(here.value)) return Progress::diverged;
  if (iterate_.separates()) return Progress::separable;
  const double gap = gap_of(here.gradient);
  const bool last_stage = iterate_.stages_left() == 0;
  if (last_stage && gap <= tolerance_ / 2 * iterate_.gap_scale(diagonal_).unit)
    return Progress::converged;
  // Further digits would cost more than a whole solve each.
  if (problem_.properties().identity_link && iterate_.fits_exactly() && !solved_)
    return Progress::converged;
  if (passes_ > budget_) return Progress::too_dear;
  if (passes_ > patience()) return Progress::stuck;

  find_preconditioner(convergence_.steps() == 0);
  const GapScale scale = iterate_.gap_scale(diagonal_);
  plan(scale, false);
  const double decrement = convergence_.decrement();
  const bool stalled = blocked_ || convergence_.idle_steps() >= newton_steps_to_give_up;
  const bool finished =
      stalled || convergence_.at_rounding(scale) ||
      (convergence_.idle_steps() >= 3 && decrement <= convergence_.allowed_gap(scale));
  if (iterate_.next_stage(decrement, finished)) return start_afresh();
  iterate_.observe_gap(decrement, scale);

  if (finished && iterate_.needs_double(scale)) return Progress::stuck;
  if (finished && gap <= convergence_.allowed_gap(scale)) return Progress::converged;
  // A faint penalty leaves the gap far above the truth, and no penalty leaves no gap.
  const bool unprovable =
      finished || (!problem_.penalty().any() && convergence_.within_tolerance(scale));
  if (unprovable && !last_resort() && !problem_.penalty().any()) return Progress::stuck;
  if (unprovable) {
    if (const Progress progress = end_on_decrement(scale); progress != Progress::going)
      return progress;
    if (!last_resort()) return Progress::stuck;
  }

  // Rows that only infinity would fit gain 1 with each step, for ever.
  if (may_run_away(problem_) && (unprovable || convergence_.linear(here.value)) &&
      iterate_.leap(step_) != 0) {
    leapt_ = true;
    return start_afresh();
  }
  return stalled ? Progress::stuck : Progress::going;
}

template <Real T>
Progress NewtonCg<T>::end_on_decrement(GapScale scale) {
  const auto& here = iterate_.here();
  plan(scale, true);
  const double decrement = convergence_.decrement() + (last_resort() ? 0 : gap_of(residual_));
  double allowed = convergence_.allowed_gap(scale);
  if (!convergence_.within_tolerance(scale)) allowed -= iterate_.hidden_gap(decrement, scale);
  if (!solved_ || !decrement_proves(problem_, {here.theta, here.theta, step_, decrement}, allowed))
    return Progress::going;
  return leapt_ ? follow_runaways() : Progress::converged;
}

/// Saturated rows have no curvature, so a solve with H θ keeps only what the other rows need of θ.
template <Real T>
Progress NewtonCg<T>::follow_runaways() {
  Vector& theta = iterate_.here().theta;
  problem_.hessian_product(theta, residual_);
  solve({1e-24, 0});
  for (std::size_t j = 0; j < step_.size(); ++j) step_[j] = theta[j] - step_[j];
  auto recession = follow_recession(problem_, step_, theta);
  if (!recession) return Progress::converged;
  iterate_.evaluate();
  unbounded_ = std::move(recession->features);
  return recession->separable ? Progress::separable : Progress::converged;
}

template class NewtonCg<float>;
template class NewtonCg<double>;

}  // namespace descent::detail
