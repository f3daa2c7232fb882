#include "solvers/exact/lbfgs.hpp"

#include <algorithm>

#include "solvers/exact/centres.hpp"
#include "solvers/exact/certificates.hpp"
#include "solvers/exact/costs.hpp"
#include "solvers/exact/hessian.hpp"

namespace descent::detail {

template <Real T>
Lbfgs<T>::Lbfgs(Problem<T>& problem, Vector start, Goal goal, double rival_passes)
    : problem_(problem),
      iterate_(problem, std::move(start), goal),
      convergence_(goal.tolerance),
      rival_passes_(rival_passes),
      diagonal_(problem.size()),
      step_(problem.size()) {
  if (!last_resort() && takes_conjugate_steps(problem)) conjugate_.emplace(problem, diagonal_);
}

template <Real T>
void Lbfgs<T>::begin() {
  const auto first_loss = [&](ConstSpan theta, Span gradient) {
    return conjugate_ ? conjugate_->start_at(theta) : problem_.loss(theta, gradient);
  };
  iterate_.evaluate(first_loss);
  if (iterate_.settle(4)) iterate_.evaluate(first_loss);
  guess_diagonal();
  if (conjugate_)
    iterate_.evaluate([&](ConstSpan theta, Span gradient) { return pass(theta, gradient); });
  passes_ = 1;
  plan();
}

template <Real T>
double Lbfgs<T>::pass(ConstSpan theta, Span gradient) {
  ++passes_;
  return conjugate_ ? conjugate_->loss(theta, iterate_.step_length(), gradient)
                    : problem_.loss(theta, gradient);
}

template <Real T>
Progress Lbfgs<T>::step() {
  if (passes_ == 0) begin();
  const bool moved = iterate_.search(
      step_, 1e12, true, [&](ConstSpan theta, Span gradient) { return pass(theta, gradient); });
  blocked_ = !moved && memory_.empty() && !conjugate_;
  if (!moved) {
    memory_.clear();
  } else if (!conjugate_) {
    if (problem_.properties().quadratic && !problem_.penalty().has_corners())
      iterate_.go_to_line_minimum();
    memory_.add_move(iterate_.before(), iterate_.here());
  }
  if (conjugate_ && (!moved || conjugate_->drifted(iterate_.here().theta))) {
    conjugate_.reset();
    iterate_.evaluate();
  }
  plan();
  return judge();
}

/// With fewer rows than columns, a diagonal in proportion to the L2 penalty keeps every step in the
/// span of the rows, where the answer lies. Outside it the curvature is only the penalty's.
template <Real T>
void Lbfgs<T>::guess_diagonal() {
  const Penalty& penalty = problem_.penalty();
  const Vector& squares = problem_.mean_squares();
  const double curvature = problem_.curvature(iterate_.here().value);
  for (std::size_t j = 0; j < diagonal_.size(); ++j)
    diagonal_[j] = curvature * squares[j] + penalty.l2()[j];
  if (!underdetermined() || !penalty.has_l2() || penalty.has_corners() ||
      penalty.free_features() != 0 || last_resort())
    return;

  double ratio = 0;
  for (std::size_t j = 0; j + 1 < diagonal_.size(); ++j)
    ratio += squares[j] > 0 ? diagonal_[j] / penalty.l2()[j] : 0;
  ratio /= static_cast<double>(problem_.statistics().rows_with_weight);
  for (std::size_t j = 0; j + 1 < diagonal_.size(); ++j) diagonal_[j] = ratio * penalty.l2()[j];
}

template <Real T>
void Lbfgs<T>::measure_diagonal() {
  constexpr int most_rounds = 12;  // Each recovers up to 12 digits, of the 140 that may be lost.
  Vector means(diagonal_.size());
  for (int round = 0;; ++round) {
    iterate_.evaluate([&](ConstSpan theta, Span gradient) {
      return problem_.hessian_diagonal(theta, gradient, diagonal_, means);
    });
    bool any = false;
    for (std::size_t j = 0; j + 1 < means.size() && diagonal_.back() > 0; ++j) {
      const bool off = off_centre(diagonal_[j], means[j], diagonal_.back());
      means[j] = off || !problem_.keeps_zeros(j) ? means[j] / diagonal_.back() : 0;
      any |= off;
    }
    if (!any || round == most_rounds || !centre_on(problem_, means, iterate_.here().theta)) break;
  }
  axpy(1, problem_.penalty().l2(), diagonal_);
  measured_at_ = iterate_.here().theta;
}

template <Real T>
void Lbfgs<T>::start_afresh() {
  memory_.clear();
  convergence_.forget();
  blocked_ = false;
  plan();
}

template <Real T>
void Lbfgs<T>::plan() {
  const auto& here = iterate_.here();
  if (conjugate_) {
    conjugate_->plan(here.gradient, step_);
    return convergence_.observe(std::abs(dot(here.gradient, step_)) / 2);
  }
  const Penalty& penalty = problem_.penalty();
  Vector downhill(step_.size());
  for (std::size_t j = 0; j < step_.size(); ++j)
    downhill[j] = -penalty.residual(j, here.theta[j], here.gradient[j]);

  step_ = downhill;
  const auto divide = [&](Span x) {
    for (std::size_t j = 0; j < x.size(); ++j) x[j] = diagonal_[j] > 0 ? x[j] / diagonal_[j] : 0;
  };
  memory_.solve(step_, divide, true);
  // A parameter leaves a corner only downhill.
  for (std::size_t j = 0; penalty.has_corners() && j < step_.size(); ++j) {
    if (penalty.at_corner(j, here.theta[j]) && step_[j] * downhill[j] <= 0) step_[j] = 0;
  }
  convergence_.observe(std::abs(dot(downhill, step_)) / 2);
}

/// Whether the passes spent, or those still needed at the pace so far, exceed the rival's.
template <Real T>
bool Lbfgs<T>::too_slow(GapScale scale) const {
  constexpr std::size_t steps_to_see_pace = 3;
  constexpr double slowing = 1.5;  // The steepest directions are dealt with first.
  // With few rows only the duality gap can prove a tolerance, and it counts on no curvature but the
  // penalty's.
  const double least = problem_.penalty().l2().front();
  const double looseness = underdetermined() && least > 0 ? diagonal_.front() / least : 1;
  return static_cast<double>(passes_) > 2 * (rival_passes_ + steps_to_see_pace) ||
         (convergence_.steps() > steps_to_see_pace &&
          slowing * convergence_.steps_left(scale, looseness) > rival_passes_);
}

template <Real T>
Progress Lbfgs<T>::judge() {
  constexpr std::size_t steps_to_give_up = 500;  // Ill-conditioned problems have long plateaus.
  constexpr std::size_t steps_to_doubt = 10;
  const auto& here = iterate_.here();
  if (!std::isfinite(here.value)) return Progress::diverged;
  if (iterate_.separates()) return Progress::separable;

  GapScale scale = iterate_.gap_scale(diagonal_);
  // A guessed diagonal counts far rows that have long since lost their curvature.
  const double epsilon = std::numeric_limits<T>::epsilon();
  const GapScale unlimited = scale;
  if (!problem_.properties().quadratic)
    scale.floor = std::min(scale.floor, 100 * epsilon * epsilon * problem_.null_loss());
  const double allowed = convergence_.allowed_gap(scale);
  const bool near = convergence_.decrement() <= allowed;
  // Each addition in a long margin is rounded too, and steps gain nothing below that.
  const GapScale summed{scale.unit, scale.floor * (1 + static_cast<double>(step_.size()) / 100)};
  // The last step needs no pass, unless it might cross a corner or a zero.
  const bool smooth =
      !problem_.penalty().has_corners() && !problem_.properties().piecewise && !last_resort();
  const bool last_step = smooth && near && convergence_.at_rounding(summed, convergence_.pace());
  const bool finished =
      blocked_ || last_step || (near && convergence_.at_rounding(summed)) ||
      convergence_.idle_steps() >= (near && !last_resort() ? steps_to_doubt : steps_to_give_up);
  if (iterate_.next_stage(convergence_.decrement(), finished)) {
    iterate_.evaluate();
    guess_diagonal();
    start_afresh();
    return too_slow(scale) ? Progress::stuck : Progress::going;
  }

  if (finished || convergence_.within_tolerance(scale)) {
    if (iterate_.needs_double(unlimited) && finished) return Progress::stuck;
    const double gap = duality_gap(problem_, here.theta, here.gradient, here.value,
                                   gradient_noise(problem_, here.value));
    if (gap <= (problem_.penalty().has_corners() ? convergence_.allowed_l1_gap(scale) : allowed) ||
        (!gap_will_do(gap, allowed) && sample_proves(allowed, finished))) {
      if (last_step) iterate_.finish(step_, convergence_.decrement());
      return Progress::converged;
    }
    // A far cell leaves some column so little penalty that the gap says nothing, even here.
    const bool only_gap = underdetermined() && problem_.penalty().has_l2() && !last_resort();
    if (finished && only_gap && gap >= here.value) return Progress::stuck;
  }
  if (last_resort()) return finished ? end_on_estimate(scale) : Progress::going;
  // The floor is only an estimate, so a proof may yet follow while steps gain.
  const bool spent = finished && !improving();
  return spent || !sample_sound_ || too_slow(scale) ? Progress::stuck : Progress::going;
}

/// Whether further steps should close the duality gap for less than a sample's Hessian costs.
template <Real T>
bool Lbfgs<T>::gap_will_do(double gap, double allowed) const {
  const Statistics& statistics = problem_.statistics();
  const double passes =
      sample_passes(static_cast<double>(statistics.rows), static_cast<double>(statistics.columns));
  return !sample_ && gap < iterate_.here().value && improving() &&
         gap * std::pow(convergence_.pace(), passes) <= allowed;
}

/// A few more rows than columns also show that no column depends on the others.
template <Real T>
bool Lbfgs<T>::sample_proves(double allowed, bool last_chance) {
  if (underdetermined() || problem_.penalty().has_corners() || last_resort()) return false;
  const auto& here = iterate_.here();
  const std::size_t size = problem_.size();
  if (!sample_) {
    Square& matrix = sample_.emplace(size + 1).matrix();
    problem_.sample_hessian(measured_at_ = here.theta, size + size / 8 + 64, matrix);
    const std::size_t last = size - 1;
    for (std::size_t j = 0; j < last; ++j) {
      // A far centre has cost the gradient its digits too.
      sample_sound_ &= !off_centre(matrix[j][j], matrix[last][j], matrix[last][last]);
      matrix[j][j] += problem_.penalty().l2()[j];
    }
    sample_->factor(size, problem_.data().threads(),
                    [&](std::size_t j, double diagonal, double remainder) {
                      if (j % 64 == 63) problem_.poll();
                      if (problem_.mean_squares()[j] == 0) return 0.0;
                      sample_sound_ &= remainder > Pivot<T>::weak * diagonal;
                      return sample_sound_ ? remainder : 0;
                    });
  }
  if (!sample_sound_) return false;
  Vector step = here.gradient;
  sample_->solve(step);
  // The proof costs a pass, and fails if the step moves any margin far.
  const bool far = dot(step, step) > 0.02 && problem_.properties().transcendental;
  if (far && !last_chance) return false;
  return decrement_proves(problem_, {measured_at_, here.theta, step, dot(step, here.gradient) / 2},
                          allowed);
}

/// The estimate counts only if it rests on a diagonal that was measured nearby.
template <Real T>
Progress Lbfgs<T>::end_on_estimate(GapScale scale) {
  auto& here = iterate_.here();
  const NewtonStep newton{measured_at_, here.theta, step_, convergence_.decrement()};
  // Another diagonal would lead away from the answer of least norm.
  if (underdetermined() && !problem_.penalty().any() && problem_.properties().identity_link) {
    return newton.decrement <= convergence_.allowed_gap(scale) ? Progress::converged
                                                               : Progress::stuck;
  }
  if (!measured_at_.empty() &&
      decrement_proves(problem_, newton, convergence_.allowed_gap(scale))) {
    auto recession = follow_flat_columns(problem_, diagonal_, here.theta);
    if (!recession) return Progress::converged;
    iterate_.evaluate();
    unbounded_ = std::move(recession->features);
    return is_separable(problem_.family(), recession->share) ? Progress::separable
                                                             : Progress::converged;
  }
  if (measurements_left_-- == 0) return Progress::stuck;
  if (!measured_at_.empty() && has_escapes(problem_.family())) iterate_.leap(step_);
  measure_diagonal();
  start_afresh();
  return Progress::going;
}

template class Lbfgs<float>;
template class Lbfgs<double>;

}  // namespace descent::detail
