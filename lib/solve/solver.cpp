#include "solve/solver.hpp"

#include <algorithm>
#include <cmath>
#include <descent/error.hpp>
#include <limits>

#include "solve/vectors.hpp"

namespace descent::detail {
namespace {

/// Gaps to the minimum, as fractions of the value.
template <Real T>
struct Gap {
  /// So small that the next step needs no pass to confirm it.
  static constexpr double small = std::same_as<T, float> ? 1e-6 : 1e-10;
  /// Parameters are then as good as rounding lets them be.
  static constexpr double none = std::same_as<T, float> ? 1e-13 : 1e-20;
};

/// The most columns for a dense Hessian, whose two copies then take 256 MiB, or 64 MiB for chunks.
constexpr std::size_t most_dense_columns(bool in_memory) { return in_memory ? 4096 : 2048; }

/// What forming and factoring a Hessian costs beyond a gradient, in passes.
double hessian_cost(const Survey& survey) {
  const auto columns = static_cast<double>(survey.columns);
  return columns / 24 * (1 + columns / static_cast<double>(survey.rows));
}

/// Huber's delta falls by this factor from one stage to the next.
constexpr double stage_ratio = 4;

}  // namespace

bool wants_products(const Options& options, std::size_t columns, std::optional<std::size_t> rows) {
  if (!rows) return columns <= most_dense_columns(false);
  // With more columns than rows, gradients alone lead to the solution of least norm.
  const bool determined = *rows > columns || options.l1 > 0 || options.l2 > 0;
  return determined && columns <= 400;
}

template <Real T>
Solver<T>::Solver(Problem<T>& problem, Vector start, double tolerance)
    : problem_(problem),
      tolerance_(tolerance),
      lasso_(std::ranges::any_of(problem.l1(), [](double l1) { return l1 > 0; })),
      unbounded_(is(LossKind::logistic) && problem.penalty(Vector(start.size(), 1)) == 0),
      delta_(problem.spec().delta),
      here_{std::move(start), Vector(problem.size())},
      trial_(here_),
      step_(problem.size()) {}

template <Real T>
void Solver<T>::resume() {
  begun_ = false;
  verdict_ = std::nullopt;
  problem_.set_huber_delta(delta_);
}

template <Real T>
double Solver<T>::value() {
  const double stage = problem_.spec().delta;
  if (begun_ && stage == delta_) return here_.value;
  problem_.set_huber_delta(delta_);
  const double loss = problem_.loss(here_.theta);
  problem_.set_huber_delta(stage);
  return loss + problem_.penalty(here_.theta);
}

template <Real T>
void Solver<T>::run_epoch(std::optional<std::span<const std::size_t>> order) {
  if (order)
    throw Error(
        "an order of rows needs a rule or a batch size; Auto alone uses all the rows at once");
  ++epochs_;
  if (verdict_) return;
  const bool moved = !begun_ && begin();
  if (!moved && !verdict_) take_step();
}

/// Finds the first step. Returns true if it could be taken at once, from XᵀX alone.
template <Real T>
bool Solver<T>::begin() {
  const Survey& survey = problem_.survey();
  steps_ = idle_steps_ = 0;
  predicted_ = least_predicted_ = HUGE_VAL;
  hessian_age_ = 1;
  secants_.clear();
  next_separation_check_ = problem_.null_loss() / 100;

  const bool linear = is(LossKind::squared) || is(LossKind::huber);
  if (!survey.products.empty()) hessian_.emplace(problem_, linear ? 1 : problem_.curvature(0));
  const bool moved = linear && hessian_ && hessian_->estimate_gradient(here_.theta, here_.gradient);
  if (moved) {
    plan_step();
    here_.theta = stepped(1);
  }
  evaluate(here_, false);

  if (is(LossKind::huber)) {
    // Far from the residuals' size, the loss has nearly no curvature to go by. So delta starts near
    // that size, and each stage starts from the last one's minimum.
    const double spread = problem_.margin_spread(here_.value - problem_.penalty(here_.theta));
    const double stages = std::floor(std::log(spread / delta_) / std::log(stage_ratio));
    if (stages >= 1 && std::isfinite(spread))
      problem_.set_huber_delta(delta_ * std::pow(stage_ratio, stages));
    last_stage_.clear();
    predicted_ = HUGE_VAL;
    refresh();
  }
  begun_ = true;

  // With one class, only the intercept needs to grow, and nothing holds it back.
  if (is(LossKind::logistic) && survey.deviations[survey.target()] == 0 &&
      problem_.mean_squares().back() > 0) {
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
void Solver<T>::evaluate(Point& point, bool with_hessian) {
  point.value = with_hessian && hessian_ ? hessian_->measure(point.theta, point.gradient)
                                         : problem_.loss(point.theta, point.gradient);
  point.value += problem_.penalty(point.theta);
  for (std::size_t j = 0; j < point.theta.size(); ++j)
    point.gradient[j] += problem_.l2()[j] * point.theta[j];
}

/// Drops what is known of the curvature, and measures it here.
template <Real T>
void Solver<T>::refresh() {
  const bool varies = hessian_ && !is(LossKind::squared);
  evaluate(here_, varies);
  if (varies) hessian_->adopt();
  secants_.clear();
  hessian_age_ = 0;
}

template <Real T>
void Solver<T>::plan_step() {
  const std::size_t size = step_.size();
  const Vector& l1 = problem_.l1();
  Vector downhill(size);
  for (std::size_t j = 0; j < size; ++j) {
    // The least subgradient: at zero, the penalty takes up as much of the slope as it can.
    const double slope = here_.gradient[j];
    const double theta = here_.theta[j];
    downhill[j] =
        -slope - (theta == 0 ? std::clamp(-slope, -l1[j], l1[j]) : std::copysign(l1[j], theta));
  }

  step_ = downhill;
  if (hessian_ && lasso_) {
    hessian_->proximal_step(here_.theta, here_.gradient, step_);
  } else if (hessian_) {
    secants_.solve(
        step_, [&](Span x) { hessian_->solve(x); }, false);
  } else {
    const double curvature = problem_.curvature(here_.value);
    secants_.solve(
        step_,
        [&](Span x) {
          for (std::size_t j = 0; j < size; ++j) {
            const double diagonal = curvature * problem_.mean_squares()[j] + problem_.l2()[j];
            x[j] = diagonal > 0 ? x[j] / diagonal : 0;
          }
        },
        true);
  }
  // A parameter leaves zero only downhill.
  for (std::size_t j = 0; orthant_wise() && j < size; ++j) {
    if (l1[j] > 0 && here_.theta[j] == 0 && step_[j] * downhill[j] <= 0) step_[j] = 0;
  }

  const double before = std::exchange(predicted_, std::abs(dot(downhill, step_)) / 2);
  contraction_ = before == HUGE_VAL || before == 0 ? 1 : predicted_ / before;
}

template <Real T>
Vector Solver<T>::stepped(double length) const {
  Vector theta = here_.theta;
  for (std::size_t j = 0; j < theta.size(); ++j) {
    theta[j] += length * step_[j];
    if (orthant_wise() && problem_.l1()[j] > 0 && theta[j] * here_.theta[j] < 0) theta[j] = 0;
  }
  return theta;
}

template <Real T>
Trial Solver<T>::attempt(double length, bool with_hessian) {
  trial_.theta = stepped(length);
  evaluate(trial_, with_hessian);
  Trial trial{trial_.value - here_.value, 0, 0};
  for (std::size_t j = 0; j < step_.size(); ++j) {
    const double move = trial_.theta[j] - here_.theta[j];
    const double l1_change =
        problem_.l1()[j] * (std::abs(trial_.theta[j]) - std::abs(here_.theta[j]));
    trial.slope_before += here_.gradient[j] * move + l1_change;
    trial.slope_after += trial_.gradient[j] * move + l1_change;
  }
  return trial;
}

template <Real T>
void Solver<T>::take_step() {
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
    const bool hopeless = hessian_age_ == 0;
    refresh();
    idle_steps_ = hopeless ? std::numeric_limits<std::size_t>::max() : idle_steps_ + 1;
  } else {
    std::swap(here_, trial_);
    ++steps_;
    ++hessian_age_;
    if (measuring && trials == 1) {
      hessian_->adopt();  // NOLINT(bugprone-unchecked-optional-access)
      secants_.clear();
      hessian_age_ = 0;
    } else if (measuring) {
      refresh();
    } else if (going_dense_pays()) {
      hessian_.emplace(problem_, is(LossKind::squared) ? 1 : problem_.curvature(here_.value));
      refresh();
      predicted_ = least_predicted_ = HUGE_VAL;
    } else if (!hessian_ || !(lasso_ || is(LossKind::squared))) {
      Vector move = here_.theta;
      Vector change = here_.gradient;
      for (std::size_t j = 0; j < move.size(); ++j) {
        move[j] -= trial_.theta[j];
        change[j] = move[j] == 0 && here_.theta[j] == 0 ? 0 : change[j] - trial_.gradient[j];
      }
      secants_.add(std::move(move), std::move(change));
    }
    ++idle_steps_;
  }

  plan_step();
  if (step_length_ != 0 && predicted_ < least_predicted_ / 2) {
    least_predicted_ = predicted_;
    idle_steps_ = 0;
  }
  judge();
}

/// A new Hessian is due when progress is slow, and as much has been spent on steps as it costs.
template <Real T>
bool Solver<T>::hessian_due() const {
  if (!hessian_ || is(LossKind::squared)) return false;
  const double patience = lasso_ || is(LossKind::huber) ? 0.125 : 1;  // Secants help these little.
  return contraction_ > 1e-3 &&
         static_cast<double>(hessian_age_ + 1) >= patience * hessian_cost(problem_.survey());
}

/// Whether the steps still needed, at the pace so far, would cost more than a dense Hessian.
template <Real T>
bool Solver<T>::going_dense_pays() const {
  const Survey& survey = problem_.survey();
  const Rows<T>& rows = problem_.examples().rows();
  if (hessian_ ||
      survey.columns > most_dense_columns(rows.in_memory() && rows.cluster() == nullptr))
    return false;

  const auto steps = static_cast<double>(steps_);
  const double cost = hessian_cost(survey) * (is(LossKind::squared) ? 1 : 3) + 2;
  if (survey.rows <= survey.columns) return steps > 200 + cost;
  const double pace = std::log(first_predicted_ / least_predicted_) / steps;
  const double distance =
      std::log(least_predicted_ / std::max(Gap<T>::none * gap_unit(), rounding_floor()));
  return steps > 2 * cost || (steps >= 6 + cost / 8 && distance > pace * cost);
}

template <Real T>
double Solver<T>::rounding_floor() const {
  return problem_.rounding_floor(here_.theta, std::numeric_limits<T>::epsilon());
}

/// What gaps are measured against. One outlier can swell Huber's value without limit.
template <Real T>
double Solver<T>::gap_unit() const {
  const double delta = problem_.spec().delta;
  return is(LossKind::huber) ? std::min(here_.value, delta * delta) : here_.value;
}

template <Real T>
bool Solver<T>::at_minimum() const {
  const double unit = gap_unit();
  // Only a dense Hessian sees every direction, so only then is the next step's effect known.
  const double left_after_step = predicted_ * (hessian_ ? std::min(1.0, contraction_) : 1);
  return predicted_ <= rounding_floor() ||
         (predicted_ <= Gap<T>::small * unit && left_after_step <= Gap<T>::none * unit);
}

/// Whether moving along `direction` raises some row's margin and lowers none, within `tolerance`.
template <Real T>
bool Solver<T>::separates(ConstSpan direction, double tolerance, double least_margin) {
  const auto [least, greatest] = problem_.examples().signed_margin_range(problem_.line(direction));
  return greatest > least_margin && least >= -tolerance * greatest;
}

/// With a gap between the classes, θ itself comes to separate them. With ties on the boundary, the
/// steps settle on a separating direction and stop getting shorter.
template <Real T>
bool Solver<T>::separable(bool ending) {
  if (!unbounded_) return false;
  if (here_.value < next_separation_check_) {
    next_separation_check_ = here_.value / 10;
    if (separates(here_.theta, 0, 0)) return true;
  }
  if (contraction_ < 1e-2 || steps_ == 0) return false;
  if (ending) return separates(step_, 1e-2, 0.05);
  return predicted_ < 1e-4 * here_.value && hessian_age_ == 0 &&
         separates(step_, std::same_as<T, float> ? 1e-5 : 1e-9, 0.05);
}

/// Starts Huber's next stage. Returns false if there is none.
template <Real T>
bool Solver<T>::narrow_delta() {
  const double stage = problem_.spec().delta;
  if (stage == delta_) return false;
  problem_.set_huber_delta(stage < delta_ * stage_ratio * 2 ? delta_ : stage / stage_ratio);

  // While the same rows are outliers, the minimum moves in proportion to delta.
  const Vector before = std::exchange(last_stage_, stepped(1));
  here_.theta = last_stage_;
  if (!before.empty() && !lasso_) {
    axpy(1 / stage_ratio, last_stage_, here_.theta);
    axpy(-1 / stage_ratio, before, here_.theta);
  }
  refresh();
  idle_steps_ = 0;
  predicted_ = least_predicted_ = HUGE_VAL;
  plan_step();
  return true;
}

template <Real T>
void Solver<T>::judge() {
  const bool stalled = idle_steps_ >= (hessian_ ? 3 : 50);
  const bool near = predicted_ <= std::max(Gap<T>::small * here_.value, 1e4 * rounding_floor());
  const bool exact = at_minimum();
  const bool hopeless = idle_steps_ >= 1000;
  // The prediction is only an estimate of the gap, and a poor one without a Hessian.
  const bool close_enough = predicted_ <= tolerance_ * gap_unit() * (hessian_ ? 1e-2 : 1e-5);
  const bool stage_done =
      problem_.spec().delta != delta_ &&
      predicted_ * static_cast<double>(problem_.survey().rows) <= 1e-2 * gap_unit();

  const bool ending = exact || (stalled && near) || hopeless || stage_done ||
                      (close_enough && (!unbounded_ || contraction_ < 1e-2));
  if (separable(ending)) {
    verdict_ = Status::separable;
  } else if (ending && !narrow_delta()) {
    verdict_ = exact || near || close_enough ? Status::converged : Status::max_epochs;
    if (!exact) return;
    here_.theta = stepped(1);
    here_.value = std::max(0.0, here_.value - predicted_);
  }
}

template class Solver<float>;
template class Solver<double>;

}  // namespace descent::detail
