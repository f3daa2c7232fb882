#include "solvers/exact/newton_cg.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solvers/exact/certificates.hpp"

namespace descent::detail {

template <Real T>
NewtonCg<T>::NewtonCg(Problem<T>& problem, Vector start, Goal goal, double rival_passes)
    : problem_(problem),
      iterate_(problem, std::move(start), goal),
      convergence_(goal.tolerance),
      budget_(goal.most_passes),
      rival_passes_(rival_passes),
      diagonal_(problem.size()),
      means_(problem.size() - 1),
      step_(problem.size()),
      residual_(problem.size()),
      direction_(problem.size()),
      product_(problem.size()) {}

/// The answer of least norm needs one preconditioner throughout.
template <Real T>
bool NewtonCg<T>::keeps_guess() const {
  const bool least_norm = problem_.statistics().rows_with_weight < problem_.size() &&
                          !problem_.penalty().any() && problem_.properties().identity_link;
  return least_norm || problem_.properties().quadratic;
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

/// The Hessian's diagonal, less the part that is due to each column's mean. Unless it is measured,
/// it is guessed as if all rows had one curvature.
template <Real T>
void NewtonCg<T>::find_preconditioner(bool measured) {
  const Vector& squares = problem_.mean_squares();
  if (measured) {
    ++passes_;
    problem_.measured_diagonal(diagonal_);
  } else {
    const double curvature = problem_.curvature(iterate_.here().value);
    for (std::size_t j = 0; j < squares.size(); ++j) diagonal_[j] = curvature * squares[j];
  }
  // In directions that the rows hardly see, the curvature is the penalty's alone. Leaning on that,
  // as LIBLINEAR does, keeps them together, and saves a fifth of the passes.
  const double share = problem_.penalty().any() ? 0.2 : 1;
  for (std::size_t j = 0; j < means_.size(); ++j) {
    // A mean that is more than the curvature allows comes from rows that have lost theirs.
    const double mean = squares.back() > 0 ? problem_.scaled_mean(j) : 0;
    means_[j] = mean * mean * diagonal_.back() <= 2 * diagonal_[j] ? mean : 0;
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
  double error = dot(residual_, direction_);  // r·M⁻¹r.
  const double target = std::max(accuracy.fall * error, accuracy.enough);
  while (error > 0 && passes_++ < most_passes) {
    problem_.hessian_product(direction_, product_);
    problem_.penalty().add_smooth_gradient(direction_, product_);
    const double curvature = dot(direction_, product_);
    if (!(curvature > 0)) return false;
    axpy(error / curvature, direction_, step_);
    axpy(-error / curvature, product_, residual_);
    precondition(residual_, product_);
    const double before = std::exchange(error, dot(residual_, product_));
    if (error <= target || (error <= accuracy.gap && gap_of(residual_) <= accuracy.gap))
      return true;
    axpy(error / before, direction_, product_);
    std::swap(direction_, product_);
  }
  return error == 0;
}

/// Writes Newton's step, and returns its decrement.
template <Real T>
double NewtonCg<T>::find_step(Accuracy accuracy) {
  const Vector& gradient = iterate_.here().gradient;
  std::ranges::transform(gradient, residual_.begin(), std::negate());
  const double passes_before = passes_;
  solved_ = solve(accuracy);
  solve_passes_ = passes_ - passes_before;
  return std::abs(dot(gradient, step_)) / 2;
}

/// Far from the minimum a rough step does as well. Nearer, steps gain as much as they are solved.
template <Real T>
void NewtonCg<T>::plan(GapScale scale) {
  const double left = std::min(convergence_.decrement() / scale.unit, 1.0);
  const double fall =
      problem_.properties().quadratic ? 1e-8 : std::clamp(std::sqrt(left) / 10, 1e-6, 0.05);
  convergence_.observe(find_step({.fall = fall,
                                  .enough = std::max(Gap<T>::none * scale.unit, scale.floor) / 100,
                                  .gap = 2 * convergence_.tolerated_gap(scale) / 3}));
}

template <Real T>
Progress NewtonCg<T>::start_afresh() {
  measure();
  convergence_.forget();
  blocked_ = false;
  find_preconditioner(!keeps_guess());
  plan(iterate_.gap_scale(diagonal_));
  return Progress::going;
}

/// What the point shows with no further pass.
template <Real T>
Progress NewtonCg<T>::judge() {
  const auto& here = iterate_.here();
  if (!std::isfinite(here.value)) return Progress::diverged;
  if (iterate_.separates()) return Progress::separable;
  const double gap = gap_of(here.gradient);
  if (iterate_.stages_left() == 0 &&
      gap <= convergence_.tolerated_gap(iterate_.gap_scale(diagonal_)))
    return Progress::converged;
  // No value is negative, so a tiny one is a proof, for when further digits come dear.
  const bool dear = !solved_ || (may_run_away(problem_) && solve_passes_ > 100);
  if (dear && !problem_.penalty().any() && here.value <= Gap<T>::proved * problem_.null_loss())
    return end_exact_fit();
  if (passes_ > budget_) return Progress::too_dear;
  return passes_ > patience() ? Progress::stuck : judge_by_step(gap);
}

template <Real T>
Progress NewtonCg<T>::judge_by_step(double gap) {
  // After a long solve a better diagonal repays its pass. With no penalty, curvatures may vanish.
  const double long_solve = problem_.penalty().any() ? 12 : 0;
  const bool measured = solve_passes_ > long_solve && !keeps_guess();
  if (measured || convergence_.steps() == 0) find_preconditioner(measured);
  const GapScale scale = iterate_.gap_scale(diagonal_);
  plan(scale);
  const bool stalled = blocked_ || convergence_.idle_steps() >= newton_steps_to_give_up;
  const bool may_end = stalled || convergence_.at_rounding(scale) ||
                       (convergence_.idle_steps() >= 3 &&
                        convergence_.decrement() <= convergence_.allowed_gap(scale));
  if (iterate_.next_stage(convergence_.decrement(), may_end)) return start_afresh();
  iterate_.observe_gap(convergence_.decrement(), scale);
  if (may_end && iterate_.needs_double(scale)) return Progress::stuck;
  if (may_end && gap <= convergence_.allowed_gap(scale)) return Progress::converged;

  // A faint penalty leaves the gap far above the truth, and no penalty leaves no gap.
  if (may_end ||
      (problem_.penalty().free_features() != 0 && convergence_.within_tolerance(scale))) {
    if (iterate_.release_hinges()) return start_afresh();
    if (proves_decrement(scale))
      return may_run_away(problem_) ? follow_runaways() : Progress::converged;
    if (!last_resort()) return Progress::stuck;
  }

  // Rows that only infinity would fit gain 1 with each step, for ever. A leap must wait until the
  // other rows have settled, or it would throw some so far that no curvature brings them back.
  const bool settled = convergence_.decrement() <= Gap<T>::proved * scale.unit;
  if (has_escapes(problem_.family()) && settled &&
      (may_end || (may_run_away(problem_) && convergence_.linear(scale.unit))) &&
      iterate_.leap(step_) != 0) {
    leapt_ = true;
    return start_afresh();
  }
  return stalled ? Progress::stuck : Progress::going;
}

/// A solve that is cut short understates the decrement, by up to r·M⁻¹r times the condition number.
/// A penalty bounds that part. Otherwise the solve goes on until no conditioning that T can hold
/// would make it matter.
template <Real T>
bool NewtonCg<T>::proves_decrement(GapScale scale) {
  // A far row that has lost its curvature would hide its column from a guess.
  if (!keeps_guess()) find_preconditioner(true);
  double allowed = convergence_.allowed_gap(scale);
  const double decrement = find_step({.enough = std::numeric_limits<T>::epsilon() * allowed,
                                      .gap = problem_.penalty().any() ? allowed / 4 : 0});
  convergence_.revise(decrement);
  if (!convergence_.within_tolerance(scale)) allowed -= iterate_.hidden_gap(decrement, scale);
  const auto& here = iterate_.here();
  for (std::size_t j = 0; j < diagonal_.size(); ++j) {
    if (diagonal_[j] == 0 && here.gradient[j] != 0) return false;  // No solve would see this slope.
  }
  // The solve may have passed over a column with next to no curvature, whose step is still long.
  precondition(residual_, product_);
  axpy(1, step_, product_);
  return solved_ &&
         decrement_proves(problem_, {here.theta, here.theta, product_, decrement}, allowed);
}

/// A row that only infinity fits exactly drags every coefficient along.
template <Real T>
Progress NewtonCg<T>::end_exact_fit() {
  double escapes = 0;
  problem_.data().rows().for_each([&](const RowBlock<T>& block, auto) {
    for (std::size_t i = 0; i < block.rows(); ++i) {
      const bool counts = block.weights.empty() || block.weights[i] > 0;
      if (counts && problem_.family().escape_direction(block.targets[i]) != 0) escapes = 1;
    }
  });
  problem_.data().rows().max_over_ranks({&escapes, 1});
  for (std::size_t j = 0; escapes != 0 && j < means_.size(); ++j) {
    if (theta()[j] != 0) unbounded_.push_back(j);
  }
  return problem_.properties().classifies && escapes != 0 ? Progress::separable
                                                          : Progress::converged;
}

/// Saturated rows have no curvature, so a solve with H θ keeps only what the other rows need of θ.
/// The rest may be spread over columns that cancel, so if the columns that have no curvature left
/// account for the same rows, only those are named.
template <Real T>
Progress NewtonCg<T>::follow_runaways() {
  Vector& theta = iterate_.here().theta;
  Vector along_flat = theta;
  std::optional<Recession> recession = follow_flat_columns(problem_, diagonal_, along_flat);
  std::optional<Recession> spread;
  if (leapt_ || recession) {
    problem_.hessian_product(theta, residual_);
    solve({.fall = 1e-24});  // The margins of the other rows must cancel to a millionth.
    for (std::size_t j = 0; j < step_.size(); ++j) step_[j] = theta[j] - step_[j];
    spread = follow_recession(problem_, step_, theta);
  }
  if (spread && !(recession && recession->share >= spread->share * (1 - 1e-9))) {
    recession = std::move(spread);
  } else {
    theta = std::move(along_flat);
  }
  if (!recession) return Progress::converged;
  iterate_.evaluate();
  unbounded_ = std::move(recession->features);
  return is_separable(problem_.family(), recession->share) ? Progress::separable
                                                           : Progress::converged;
}

template class NewtonCg<float>;
template class NewtonCg<double>;

}  // namespace descent::detail
