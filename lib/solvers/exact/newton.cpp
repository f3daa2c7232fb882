#include "solvers/exact/newton.hpp"

#include <algorithm>
#include <array>

#include "objective/link.hpp"
#include "solvers/exact/certificates.hpp"
#include "solvers/exact/costs.hpp"
#include "solvers/exact/lasso.hpp"

namespace descent::detail {
namespace {

/// With no coefficients every row has one margin, and so the Hessian is XᵀX times this.
/// Otherwise it is only typical.
template <Real T>
double flat_curvature(const Problem<T>& problem, double margin) {
  if (!problem.starts_flat()) return problem.curvature(problem.null_loss());
  if (problem.properties().identity_link) return 1;
  std::array<double, padded<double>(1)> slope{margin};
  std::array<double, padded<double>(1)> curvature{};
  active_kernels<double>().loss_terms(
      to_spec<double>(problem.loss_function()),
      {1, &problem.targets().mean, nullptr, slope.data(), curvature.data()}, nullptr, nullptr);
  return curvature[0] > 0 ? curvature[0] : 1;
}

}  // namespace

template <Real T>
Newton<T>::Newton(Problem<T>& problem, Vector start, Goal goal)
    : problem_(problem),
      iterate_(problem, std::move(start), goal),
      convergence_(goal.tolerance),
      measured_at_(problem.start({})),
      hessian_(problem, flat_curvature(problem, measured_at_.back()), goal.data_noise),
      step_(problem.size()) {}

template <Real T>
Progress Newton<T>::step() {
  if (!std::exchange(begun_, true)) return begin();
  take_step();
  return judge();
}

template <Real T>
Progress Newton<T>::begin() {
  if (!hessian_.sound()) return Progress::stuck;
  auto& here = iterate_.here();
  for (std::size_t j = 0; j < here.theta.size(); ++j) {
    if (hessian_.redundant()[j] && here.theta[j] != 0) here.theta = measured_at_;
  }

  if (problem_.swamped(problem_.start_value())) level_margins();
  const bool moved = problem_.starts_flat() && step_from_products();
  // On fewer rows, a pass costs less than the test that would spare it.
  if (moved && quadratic() && !lasso() && problem_.statistics().rows >= 2000) {
    if (const auto minimum = hessian_.trusted_minimum(here.theta)) {
      here.value = *minimum;
      return Progress::converged;
    }
  }
  const bool cheap = hessian_passes(problem_.statistics()) < 2;
  const bool unmeasured = !problem_.starts_flat() && !quadratic() && !problem_.family().corner();
  if (unmeasured || (moved && cheap && !problem_.properties().identity_link)) {
    measure();
  } else {
    iterate_.evaluate();
  }
  if (quadratic()) age_ = 0;
  if (iterate_.settle(moved ? 1 : 4)) measure();

  const Progress progress = judge();
  return moved || progress != Progress::going ? progress : step();
}

/// Goes to the point within the bounds whose margins are nearest to those of no coefficients, in
/// the sense of least squares. Newton's steps would take a far row back by only 1 each.
template <Real T>
void Newton<T>::level_margins() {
  auto& here = iterate_.here();
  here.theta = measured_at_;
  Vector away = here.theta;
  axpy(-1, problem_.null_point(), away);
  Vector effect(away.size());
  for (std::size_t j = 0; j < away.size(); ++j) axpy(away[j], {hessian_.root()[j], j + 1}, effect);
  for (std::size_t j = 0; j < away.size(); ++j)
    here.gradient[j] = dot({hessian_.root()[j], j + 1}, effect);
  plan(step_, false);
  axpy(1, step_, here.theta);
  problem_.penalty().confine(here.theta);
}

/// With no coefficients yet, the gradient follows from XᵀX too, so the first step needs no pass.
template <Real T>
bool Newton<T>::step_from_products() {
  auto& here = iterate_.here();
  const double mean = mean_at(problem_.loss_function(), here.theta.back());
  // The mean's products with the columns come from the intercept's.
  const bool known = mean == 0 || problem_.mean_squares().back() > 0;
  if (here.theta != measured_at_ || !known || !hessian_.estimate_gradient(mean, here.gradient))
    return false;
  const double decrement = plan(step_, false);
  if (quadratic()) convergence_.observe(decrement);

  // Stretched to the linear discriminant, the step is the answer itself for normal classes.
  const bool discriminant = problem_.properties().classifies && !lasso();
  axpy(discriminant ? 1 / std::max(1 - 2 * decrement, 0.25) : 1, step_, here.theta);
  return true;
}

/// A new Hessian is due when progress is slow, and as much has been spent on steps as it costs.
template <Real T>
bool Newton<T>::hessian_due() const {
  if (quadratic()) return false;
  const double patience =
      lasso() || problem_.properties().piecewise ? 0.125 : 1;  // L-BFGS helps little.
  return convergence_.contraction() > 1e-3 &&
         static_cast<double>(age_ + 1) >= patience * hessian_passes(problem_.statistics());
}

template <Real T>
void Newton<T>::take_step() {
  // The first trial is usually taken, so its pass measures the Hessian too when one is due.
  const bool due = hessian_due();
  int trials = 0;
  const bool moved =
      iterate_.search(step_, lasso() ? 1 : 1e12, false, [&](ConstSpan theta, Span gradient) {
        return trials++ == 0 && due ? hessian_.measure(theta, gradient)
                                    : problem_.loss(theta, gradient);
      });
  blocked_ = !moved && age_ == 0;
  if (quadratic()) return;
  if (moved && due && trials == 1) return adopt_hessian();
  if (due || !moved) return measure();
  ++age_;
  if (!lasso()) memory_.add_move(iterate_.before(), iterate_.here());
}

template <Real T>
void Newton<T>::measure() {
  iterate_.evaluate(
      [&](ConstSpan theta, Span gradient) { return hessian_.measure(theta, gradient); });
  adopt_hessian();
}

template <Real T>
void Newton<T>::adopt_hessian() {
  constexpr int most_rounds = 12;  // Each recovers up to 12 digits, of the 140 that may be lost.
  for (int round = 0; round < most_rounds && hessian_.recentre(iterate_.here().theta); ++round) {
    iterate_.evaluate(
        [&](ConstSpan theta, Span gradient) { return hessian_.measure(theta, gradient); });
  }
  hessian_.factor();
  measured_at_ = iterate_.here().theta;
  memory_.clear();
  age_ = 0;
}

/// Writes the step to the model's minimum, and returns its decrement.
template <Real T>
double Newton<T>::plan(Span step, bool corrected) {
  const auto& here = iterate_.here();
  if (lasso()) {
    return lasso_step({hessian_.root(), problem_.penalty(), hessian_.redundant(), hessian_.plain()},
                      here.theta, here.gradient, step, [&] { problem_.poll(); });
  }
  std::ranges::transform(here.gradient, step.begin(), std::negate());
  if (corrected) {
    memory_.solve(step, [&](Span x) { hessian_.solve(x); }, true);
  } else {
    hessian_.solve(step);
  }
  return std::abs(dot(here.gradient, step)) / 2;
}

template <Real T>
Progress Newton<T>::start_afresh() {
  measure();
  convergence_.forget();
  blocked_ = false;
  if (!hessian_.sound()) return Progress::stuck;
  convergence_.observe(plan(step_, false));
  return Progress::going;
}

template <Real T>
Progress Newton<T>::judge(bool remeasured) {
  const auto& here = iterate_.here();
  if (!std::isfinite(here.value)) return Progress::diverged;
  if (iterate_.separates()) return Progress::separable;
  if (!hessian_.sound()) return Progress::stuck;

  const double decrement = plan(step_, true);
  remeasured ? convergence_.revise(decrement) : convergence_.observe(decrement);
  const GapScale scale = iterate_.gap_scale(hessian_.diagonal());
  const bool stalled = blocked_ || convergence_.idle_steps() >= newton_steps_to_give_up;
  const bool may_end = stalled || convergence_.newton_may_end(scale, age_ > 2);
  if (iterate_.next_stage(decrement, may_end)) return start_afresh();
  if (may_end && iterate_.release_hinges()) return start_afresh();
  iterate_.observe_gap(decrement, scale);

  if (may_end) {
    // Within any step a corner's curvature may vanish, and so may the last of a runaway's.
    const bool usable = age_ == 0 || !(problem_.properties().piecewise ||
                                       (may_run_away(problem_) && hessian_.faint()));
    Vector step = step_;
    const NewtonStep newton{measured_at_, here.theta, step,
                            memory_.empty() ? decrement : plan(step, false),
                            hessian_.conditioning()};
    double allowed = convergence_.allowed_gap(scale);
    if (!convergence_.within_tolerance(scale))
      allowed -= iterate_.hidden_gap(newton.decrement, scale);
    if (usable && decrement_proves(problem_, newton, allowed)) return conclude(scale);
    if (age_ != 0) {
      measure();
      return judge(true);
    }
  }
  // A tiny decrement that a fresh Hessian cannot prove comes from rows that are running away.
  const bool linear = age_ == 0 && (may_end || (!remeasured && convergence_.linear(here.value)));
  if (linear && has_escapes(problem_.family()) && iterate_.leap(step_) != 0) return start_afresh();
  return stalled ? Progress::stuck : Progress::going;
}

/// The point is the minimum in every direction that has curvature. This deals with the others.
template <Real T>
Progress Newton<T>::conclude(GapScale scale) {
  if (iterate_.needs_double(scale)) return Progress::stuck;
  auto& here = iterate_.here();
  const auto rebase = [&] {
    --rebasings_left_;
    hessian_.rebase();
    return start_afresh();
  };
  if (hessian_.doubtful() && may_run_away(problem_) && rebasings_left_ > 0) return rebase();
  const std::vector<Vector> null_space = hessian_.null_space();

  // A row that is far on its wrong side has a slope, and no curvature.
  const double faint = 1e6 * gradient_noise(problem_, problem_.null_loss());
  for (const Vector& null : null_space) {
    const double slope = dot(null, here.gradient);
    if (std::abs(slope) <= faint * std::sqrt(dot(null, null))) continue;
    std::ranges::fill(step_, 0);
    axpy(-std::copysign(1, slope), null, step_);
    return blocked_ ? Progress::stuck : Progress::going;
  }

  if (convergence_.at_rounding(scale, convergence_.contraction()))
    iterate_.finish(step_, convergence_.decrement());
  std::optional<Recession> recession;
  if (!null_space.empty())
    recession = follow_recession(problem_, projection(here.theta, null_space), here.theta);
  // Beside other columns that are nearly dependent, the null space may be too coarse to follow.
  if (!recession && (null_space.empty() || rebasings_left_ == 0))
    recession = follow_flat_columns(problem_, hessian_.diagonal(), here.theta);
  if (recession) {
    iterate_.evaluate();
    unbounded_ = std::move(recession->features);
    return is_separable(problem_.family(), recession->share) ? Progress::separable
                                                             : Progress::converged;
  }
  // The directions may only be faint. If they are null in a better basis too, rows that are
  // saturated on both sides hold them, and J is flat there.
  return !null_space.empty() && rebasings_left_ > 0 ? rebase() : Progress::converged;
}

template <Real T>
Diagnosis Newton<T>::diagnosis() const {
  Diagnosis found{.unbounded = unbounded_};
  for (std::size_t j = 0; j < problem_.shape().features; ++j) {
    if (hessian_.redundant()[j]) found.redundant.push_back(j);
  }
  return found;
}

template class Newton<float>;
template class Newton<double>;

}  // namespace descent::detail
