#include "solvers/exact/quasi_newton.hpp"

#include <algorithm>
#include <cmath>
#include <descent/error.hpp>
#include <limits>

#include "linalg/vectors.hpp"
#include "objective/link.hpp"

namespace descent::detail {
namespace {

/// Gaps to the minimum, as fractions of the value.
template <Real T>
struct Gap {
  /// So small that the next step needs no pass to confirm it.
  static constexpr double small = std::same_as<T, float> ? 1e-6 : 1e-10;
  /// Parameters are then as good as rounding lets them be.
  static constexpr double none = std::same_as<T, float> ? 1e-13 : 1e-18;
};

/// Steps that fail to halve the predicted fall before the solver gives up.
constexpr std::size_t most_idle_steps = 300;

/// What forming and factoring a Hessian costs beyond a gradient, in passes.
double hessian_cost(const Statistics& statistics) {
  const auto columns = static_cast<double>(statistics.columns);
  return columns / 24 * (1 + columns / static_cast<double>(statistics.rows));
}

}  // namespace

template <Real T>
QuasiNewton<T>::QuasiNewton(Problem<T>& problem, ConstSpan start, double tolerance, double noise)
    : problem_(problem),
      tolerance_(tolerance),
      lasso_(problem.penalty().has_l1()),
      determined_(problem.statistics().rows >= problem.size() || problem.penalty().any()),
      noise_(noise),
      stages_(problem.family().corner().value_or(0)),
      separation_(problem),
      here_{{start.begin(), start.end()}, Vector(problem.size())},
      trial_(here_),
      step_(problem.size()) {}

template <Real T>
void QuasiNewton<T>::restart(const Vector& start) {
  here_.theta = start;
  begun_ = false;
  verdict_ = std::nullopt;
  stages_ = Continuation(stages_.final_delta());
}

template <Real T>
bool QuasiNewton<T>::doubtful() const {
  const bool failed = verdict_ && verdict_ != Status::separable && !sure_ &&
                      (hessian_ || verdict_ != Status::converged);
  // Parameters far larger than their joint effect cancel each other's digits.
  const double epsilon = std::numeric_limits<T>::epsilon();
  const bool cancelling = verdict_ == Status::converged &&
                          rounding_floor() > 1e4 * epsilon * epsilon * problem_.null_loss() &&
                          rounding_floor() > Gap<T>::none * here_.value;
  return failed || cancelling || (hessian_ && hessian_->shaky()) || stages_.left() >= 2;
}

template <Real T>
double QuasiNewton<T>::value() {
  if (begun_ && stages_.left() == 0) return here_.value;
  if (cornered()) problem_.round_corner(stages_.final_delta(), 0);
  return problem_.loss(here_.theta) + problem_.penalty().value(here_.theta);
}

template <Real T>
void QuasiNewton<T>::refuse(std::optional<std::span<const std::size_t>> order) {
  if (order)
    throw Error(
        "an order of rows needs a rule or a batch size; Auto alone uses all the rows at once");
}

template <Real T>
void QuasiNewton<T>::run_epoch(std::optional<std::span<const std::size_t>> order) {
  refuse(order);
  ++epochs_;
  if (verdict_) return;
  const bool moved = !begun_ && begin();
  if (!moved && !verdict_) take_step();
}

template <Real T>
void QuasiNewton<T>::forget_progress() {
  idle_steps_ = 0;
  predicted_ = least_predicted_ = HUGE_VAL;
}

/// With no coefficients yet, the gradient and the Hessian both follow from XᵀX, so Newton's first
/// step needs no pass. Returns whether it was taken.
template <Real T>
bool QuasiNewton<T>::step_from_products() {
  const bool flat = std::all_of(here_.theta.begin(), here_.theta.end() - 1,
                                [](double value) { return value == 0; });
  const double mean = mean_at(problem_.loss_function(), here_.theta.back());
  // The mean's products with the columns come from the intercept's.
  const bool known = mean == 0 || problem_.mean_squares().back() > 0;
  if (!hessian_ || !flat || !known || !hessian_->estimate_gradient(mean, here_.gradient))
    return false;
  plan_step();

  double length = 1;
  if (problem_.properties().classifies && !lasso_) {
    // Stretched to the linear discriminant, it is the answer itself for normal classes.
    const double variance = std::max(mean * (1 - mean), 1e-3);
    const double r_squared = 2 * predicted_ * problem_.curvature(0) / variance;
    length = problem_.curvature(0) / variance / std::max(1 - r_squared, 0.25);
  }
  here_.theta = stepped(length);
  if (!quadratic()) forget_progress();
  return true;
}

/// Ends least squares without a second pass, if that is safe and saves more than the test costs.
template <Real T>
bool QuasiNewton<T>::end_at_products() {
  if (!hessian_ || !quadratic() || lasso_ || problem_.statistics().rows < 2000) return false;
  const std::optional<double> minimum = hessian_->trusted_minimum(here_.theta);
  if (!minimum) return false;
  here_.value = *minimum;
  begun_ = sure_ = true;
  verdict_ = Status::converged;
  return true;
}

/// Finds the first step. Returns true if one could be taken at once, from XᵀX alone.
template <Real T>
bool QuasiNewton<T>::begin() {
  forget_progress();
  steps_ = 0;
  hessian_age_ = 1;
  lbfgs_.clear();

  const bool linear = problem_.properties().identity_link;
  if (!problem_.statistics().products.empty() && determined_)
    hessian_.emplace(problem_, linear ? 1 : problem_.curvature(0), noise_);
  const bool moved = step_from_products();
  if (moved && end_at_products()) return true;
  const bool measuring = moved && !linear && hessian_cost(problem_.statistics()) < 2;
  evaluate(here_, measuring);
  if (!linear && !(here_.value <= (moved ? 1 : 4) * problem_.null_loss())) {
    // So far out, these losses' curvature says nothing about the way back.
    here_.theta = problem_.start({});
    forget_progress();
    refresh();
  } else if (measuring && hessian_) {
    hessian_->adopt();
    hessian_age_ = 0;
  }
  if (cornered()) {
    stages_.start(problem_.margin_spread(here_.value - problem_.penalty().value(here_.theta)));
    forget_progress();
    refresh();
  }
  begun_ = true;

  if (separation_.by_intercept()) {
    verdict_ = Status::separable;
  } else if (!std::isfinite(here_.value)) {
    verdict_ = Status::diverged;
  } else {
    plan_step();
    first_predicted_ = predicted_;
    judge();
  }
  return moved;
}

template <Real T>
void QuasiNewton<T>::evaluate(Point& point, bool with_hessian) {
  if (cornered()) problem_.round_corner(stages_.delta(), stages_.outlier_curvature());
  point.value = with_hessian && hessian_ ? hessian_->measure(point.theta, point.gradient)
                                         : problem_.loss(point.theta, point.gradient);
  point.value += problem_.penalty().value(point.theta);
  problem_.penalty().add_smooth_gradient(point.theta, point.gradient);
}

/// Drops what is known of the curvature, and measures it here.
template <Real T>
void QuasiNewton<T>::refresh() {
  const bool varies = hessian_ && !quadratic();
  evaluate(here_, varies);
  if (varies) hessian_->adopt();
  lbfgs_.clear();
  hessian_age_ = 0;
}

template <Real T>
void QuasiNewton<T>::plan_step() {
  const std::size_t size = step_.size();
  const Vector& l1 = problem_.penalty().l1();
  Vector downhill(size);
  for (std::size_t j = 0; j < size; ++j) {
    downhill[j] = -problem_.penalty().residual(j, here_.theta[j], here_.gradient[j]);
  }

  step_ = downhill;
  if (hessian_ && lasso_) {
    hessian_->proximal_step(here_.theta, here_.gradient, step_);
  } else if (hessian_) {
    lbfgs_.solve(
        step_, [&](Span x) { hessian_->solve(x); }, false);
  } else {
    const double curvature = problem_.curvature(here_.value);
    lbfgs_.solve(
        step_,
        [&](Span x) {
          for (std::size_t j = 0; j < size; ++j) {
            const double diagonal =
                curvature * problem_.mean_squares()[j] + problem_.penalty().l2()[j];
            x[j] = diagonal > 0 ? x[j] / diagonal : 0;
          }
        },
        true);
  }
  // A parameter leaves zero only downhill.
  for (std::size_t j = 0; orthant_wise() && j < size; ++j) {
    if (l1[j] > 0 && here_.theta[j] == 0 && step_[j] * downhill[j] <= 0) step_[j] = 0;
  }

  double fall = dot(downhill, step_);
  for (std::size_t j = 0; hessian_ && lasso_ && j < size; ++j) {
    // Past zero the penalty rises again.
    const double next = here_.theta[j] + step_[j];
    if (next * here_.theta[j] < 0) fall -= 2 * l1[j] * std::abs(next);
    if (here_.theta[j] == 0)
      fall -= (downhill[j] + here_.gradient[j]) * next + l1[j] * std::abs(next);
  }
  const double before = std::exchange(predicted_, std::abs(fall) / 2);
  contraction_ = before == HUGE_VAL || before == 0 ? 1 : predicted_ / before;
}

template <Real T>
Vector QuasiNewton<T>::stepped(double length) const {
  Vector theta = here_.theta;
  for (std::size_t j = 0; j < theta.size(); ++j) {
    theta[j] += length * step_[j];
    if (orthant_wise() && problem_.penalty().l1()[j] > 0 && theta[j] * here_.theta[j] < 0)
      theta[j] = 0;
  }
  return theta;
}

template <Real T>
Trial QuasiNewton<T>::attempt(double length, bool with_hessian) {
  trial_.theta = stepped(length);
  evaluate(trial_, with_hessian);
  Trial trial{trial_.value - here_.value, 0, 0};
  for (std::size_t j = 0; j < step_.size(); ++j) {
    const double move = trial_.theta[j] - here_.theta[j];

    const double l1_change = problem_.penalty().l1_change(j, here_.theta[j], trial_.theta[j]);
    trial.slope_before += here_.gradient[j] * move + l1_change;
    trial.slope_after += trial_.gradient[j] * move + l1_change;
  }
  return trial;
}

template <Real T>
void QuasiNewton<T>::take_step() {
  // The first trial is usually taken, so its pass measures the Hessian too when one is due.
  const bool measuring = hessian_due();
  const double floor = rounding_floor();
  const double noise =
      8 * std::numeric_limits<T>::epsilon() * here_.value + std::sqrt(floor * here_.value) + floor;
  int trials = 0;
  step_length_ =
      search_line([&](double length) { return attempt(length, measuring && trials++ == 0); },
                  {noise, hessian_ && lasso_ ? 1 : 1e12});

  if (step_length_ == 0) {
    // With nothing stale to blame, this is as low as rounding lets the value go.
    idle_steps_ = hessian_age_ == 0 ? most_idle_steps : idle_steps_ + 1;
    refresh();
  } else {
    std::swap(here_, trial_);
    ++steps_;
    ++hessian_age_;
    ++idle_steps_;
    stages_.observe_step(step_length_);
    learn_from_step(measuring && trials == 1, measuring);
  }

  plan_step();
  if (step_length_ != 0 && predicted_ < least_predicted_ / 2) {
    least_predicted_ = predicted_;
    idle_steps_ = 0;
  }
  judge();
}

/// Brings what is known of the curvature up to date. The last point is now in `trial_`.
template <Real T>
void QuasiNewton<T>::learn_from_step(bool measured, bool wanted) {
  if (hessian_ && measured) {
    hessian_->adopt();
    lbfgs_.clear();
    hessian_age_ = 0;
  } else if (wanted) {
    refresh();
  } else if (going_dense_pays()) {
    go_dense();
  } else if (!hessian_ || !(lasso_ || quadratic())) {
    Vector move = here_.theta;
    Vector change = here_.gradient;
    for (std::size_t j = 0; j < move.size(); ++j) {
      move[j] -= trial_.theta[j];
      // What the penalty holds at zero is no part of the problem for now.
      change[j] = move[j] == 0 && here_.theta[j] == 0 ? 0 : change[j] - trial_.gradient[j];
    }
    lbfgs_.add(std::move(move), std::move(change));
  }
}

template <Real T>
void QuasiNewton<T>::go_dense() {
  hessian_.emplace(problem_, quadratic() ? 1 : problem_.curvature(here_.value), noise_);
  refresh();
  forget_progress();
}

template <Real T>
bool QuasiNewton<T>::may_go_dense() const {
  const Rows<T>& rows = problem_.data().rows();
  return !hessian_ &&
         rows.columns() <= most_dense_columns(rows.in_memory() && rows.cluster() == nullptr);
}

/// A new Hessian is due when progress is slow, and as much has been spent on steps as it costs.
template <Real T>
bool QuasiNewton<T>::hessian_due() const {
  if (!hessian_ || quadratic()) return false;
  const double patience = lasso_ || cornered() ? 0.125 : 1;  // Lbfgs help these little.
  return contraction_ > 1e-3 &&
         static_cast<double>(hessian_age_ + 1) >= patience * hessian_cost(problem_.statistics());
}

/// Whether the steps still needed, at the pace so far, would cost more than a dense Hessian.
template <Real T>
bool QuasiNewton<T>::going_dense_pays() const {
  const Statistics& statistics = problem_.statistics();
  if (!may_go_dense()) return false;
  const auto steps = static_cast<double>(steps_);
  const double cost = hessian_cost(statistics) * (quadratic() ? 1 : 3) + 2;
  if (statistics.rows <= statistics.columns) return steps > 200 + cost;
  const double pace = std::log(first_predicted_ / least_predicted_) / steps;
  const double distance =
      std::log(least_predicted_ / std::max(Gap<T>::none * gap_unit(), rounding_floor()));
  return steps > 2 * cost || (steps >= 6 + cost / 8 && distance > pace * cost);
}

template <Real T>
double QuasiNewton<T>::rounding_floor() const {
  return problem_.rounding_floor(here_.theta, here_.value);
}

/// What gaps are measured against. One outlier can swell the value of a loss with a corner.
template <Real T>
double QuasiNewton<T>::gap_unit() const {
  const double delta = stages_.delta();
  return cornered() ? std::min(here_.value, delta * delta) : here_.value;
}

template <Real T>
bool QuasiNewton<T>::at_minimum() const {
  const double unit = gap_unit();
  // Only a dense Hessian sees every direction, so only then is the next step's effect known.
  const double left_after_step = predicted_ * (hessian_ ? std::min(1.0, contraction_) : 1);
  return predicted_ <= rounding_floor() ||
         (predicted_ <= Gap<T>::small * unit && left_after_step <= Gap<T>::none * unit);
}

/// Decides, from the planned step, whether to go on.
template <Real T>
void QuasiNewton<T>::judge() {
  const Statistics& statistics = problem_.statistics();
  const double floor = rounding_floor();
  const bool fast = contraction_ < 1e-2;
  const bool exact = at_minimum();
  const bool near = predicted_ <= std::max(Gap<T>::small * here_.value, 1e4 * floor) ||
                    here_.value <= std::max(Gap<T>::none, 1e-15) * problem_.null_loss();
  const bool stalled = idle_steps_ >= (!near ? most_idle_steps : hessian_ ? 3 : 50);
  // The prediction is only an estimate of the gap, and a poor one without a Hessian.
  const bool close_enough = predicted_ <= tolerance_ * gap_unit() * (hessian_ ? 1e-2 : 1e-5) &&
                            (fast || !separation_.possible());
  const bool ending = exact || stalled || close_enough;

  const bool crawling =
      !fast && steps_ != 0 && (ending || (hessian_age_ == 0 && predicted_ < 1e-4 * here_.value));
  if (separation_.by_parameters(here_.theta, here_.value) ||
      (crawling && separation_.by_step(step_, ending))) {
    verdict_ = Status::separable;
    return;
  }

  // With more columns than rows a perfect fit is likely, so gradients that show no way to one may
  // only be too faint.
  const bool misled = ending && may_go_dense() && statistics.rows <= problem_.size() &&
                      here_.value > 1e4 * floor && predicted_ > Gap<double>::none * here_.value &&
                      !close_enough;
  const double parameters_per_row =
      static_cast<double>(problem_.size()) / static_cast<double>(statistics.rows);
  if (stages_.left() != 0 && (ending || stages_.stage_done(predicted_, parameters_per_row))) {
    stages_.next();
    refresh();
    forget_progress();
    plan_step();
  } else if (misled) {
    go_dense();
    plan_step();
  } else if (ending) {
    sure_ = exact || close_enough;
    verdict_ = sure_ || near ? Status::converged : Status::max_epochs;
    if (!exact) return;
    here_.theta = stepped(1);
    here_.value = std::max(0.0, here_.value - predicted_);
  }
}

template class QuasiNewton<float>;
template class QuasiNewton<double>;

}  // namespace descent::detail
