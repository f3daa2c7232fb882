#include "solvers/exact/iterate.hpp"

#include <limits>

#include "solvers/exact/certificates.hpp"

namespace descent::detail {

template <Real T>
Iterate<T>::Iterate(Problem<T>& problem, Vector start, Goal goal)
    : problem_(problem),
      stages_(problem.family().corner().value_or(0), problem.properties().kinked),
      here_{std::move(start), Vector(problem.size())},
      other_(here_),
      suspicious_value_(problem.null_loss() * (goal.past_separation ? 1e-12 : 1e-2)),
      widest_corner_(goal.widest_corner) {
  problem.penalty().confine(here_.theta);
}

template <Real T>
void Iterate<T>::restore_corner() {
  if (problem_.family().corner()) problem_.round_corner(stages_.final_delta(), 0);
}

template <Real T>
void Iterate<T>::evaluate(Point& point, Pass pass) {
  if (problem_.family().corner())
    problem_.round_corner(stages_.delta(), released_ ? 0 : stages_.tail_curvature());
  point.value = pass(point.theta, point.gradient) + problem_.penalty().value(point.theta);
  problem_.penalty().add_smooth_gradient(point.theta, point.gradient);
}

template <Real T>
void Iterate<T>::evaluate() {
  evaluate([&](ConstSpan theta, Span gradient) { return problem_.loss(theta, gradient); });
}

template <Real T>
bool Iterate<T>::settle(double most) {
  if (problem_.family().corner()) {
    const double loss = here_.value - problem_.penalty().value(here_.theta);
    stages_.start(std::min(problem_.margin_spread(loss), widest_corner_));
    return true;
  }
  if (problem_.properties().identity_link || here_.value <= most * problem_.start_value())
    return false;
  here_.theta = problem_.start({});
  return true;
}

template <Real T>
bool Iterate<T>::search(ConstSpan step, double longest, bool in_orthant, Pass pass) {
  released_ = false;
  const Penalty& penalty = problem_.penalty();
  const auto attempt = [&](double length) {
    step_length_ = length;
    for (std::size_t j = 0; j < step.size(); ++j) {
      const double next = here_.theta[j] + length * step[j];
      other_.theta[j] = in_orthant && penalty.l1()[j] > 0 && next * here_.theta[j] < 0 ? 0 : next;
    }
    penalty.confine(other_.theta);
    evaluate(other_, pass);
    Trial trial{other_.value - here_.value, 0, 0};
    for (std::size_t j = 0; j < step.size(); ++j) {
      const double move = other_.theta[j] - here_.theta[j];
      const double l1_change = penalty.l1_change(j, here_.theta[j], other_.theta[j]);
      trial.slope_before += here_.gradient[j] * move + l1_change;
      trial.slope_after += other_.gradient[j] * move + l1_change;
    }
    return trial;
  };
  // A far row would make the floor larger than the value, and then any rise would pass for noise.
  const double floor =
      std::min(problem_.rounding_floor(here_.theta, here_.value), here_.value * Gap<T>::proved);
  const double noise =
      8 * std::numeric_limits<T>::epsilon() * here_.value + std::sqrt(floor * here_.value);
  step_length_ = search_line(attempt, {noise, longest});
  if (step_length_ == 0) return false;
  std::swap(here_, other_);
  stages_.observe_step(step_length_);
  return true;
}

template <Real T>
void Iterate<T>::go_to_line_minimum() {
  constexpr double most_gradient_error = 16;
  Vector move = here_.theta;
  axpy(-1, other_.theta, move);
  const double slope = dot(here_.gradient, move);
  const double length = slope / (dot(other_.gradient, move) - slope);
  gradient_error_ = std::abs(length) * gradient_error_ + std::abs(1 + length);
  if (!(gradient_error_ <= most_gradient_error)) return void(gradient_error_ = 1);
  axpy(length, move, here_.theta);
  for (std::size_t j = 0; j < move.size(); ++j)
    here_.gradient[j] += length * (here_.gradient[j] - other_.gradient[j]);
  here_.value = std::max(0.0, here_.value + length * slope / 2);
  step_length_ *= 1 + length;
}

template <Real T>
bool Iterate<T>::move_unless_worse(ConstSpan step, double length, double slack) {
  other_.theta = here_.theta;
  axpy(length, step, other_.theta);
  problem_.penalty().confine(other_.theta);
  evaluate(other_, [&](ConstSpan theta, Span gradient) { return problem_.loss(theta, gradient); });
  if (!(other_.value <= (1 + slack) * here_.value)) return false;
  std::swap(here_, other_);
  return true;
}

template <Real T>
double Iterate<T>::leap(ConstSpan step) {
  constexpr double length = 1.5 * saturation<T>;
  constexpr double harm = 1e-3;  // Of the value. Two of Newton's steps undo that much.
  if (leaps_left_ == 0) return 0;
  if (!move_unless_worse(step, length, harm)) return 0;
  --leaps_left_;
  return length;
}

template <Real T>
std::optional<double> Iterate<T>::release_hinges() {
  constexpr int most_releases = 3;  // One that lends nothing, and a stretch each way.
  if (!is_hinged(problem_.family()) || releases_ == most_releases || here_.value == 0)
    return std::nullopt;
  const double depth = std::min(std::sqrt(Gap<T>::proved) / 10, stages_.delta() / 100);
  const bool hanging = hangs_on_hinge(problem_, here_.theta, depth);
  if (!hanging && releases_ != 0) return std::nullopt;
  released_ = true;
  ++releases_;
  if (!hanging) return 0;
  // An offset may have put such a row's own margin on the other side of zero.
  const bool shrink = releases_ == most_releases && problem_.statistics().has_row_offsets;
  const double share = shrink ? -10 * depth : 10 * depth;
  axpy(share, here_.theta, here_.theta);
  problem_.penalty().confine(here_.theta);
  return share;
}

template <Real T>
void Iterate<T>::finish(ConstSpan step, double decrement) {
  const bool modelled = has_escapes(problem_.family()) ? margin_bound(problem_, step) <= 1
                                                       : !problem_.properties().piecewise;
  if (modelled) {
    axpy(1, step, here_.theta);
    problem_.penalty().confine(here_.theta);
    here_.value = std::max(0.0, here_.value - decrement);
    return;
  }
  // The model knows nothing of rows that have no curvature, and the step might bring a far one
  // back.
  move_unless_worse(step, 1, Gap<T>::proved);
}

template <Real T>
bool Iterate<T>::next_stage(double decrement, bool ended) {
  const double parameters_per_row =
      static_cast<double>(problem_.size()) / static_cast<double>(problem_.statistics().rows);
  if (stages_.left() == 0 || !(ended || stages_.stage_done(decrement, parameters_per_row)))
    return false;
  stages_.next();
  return true;
}

// A row with residual r is lent c = t δ² / r², so the model expects its slope to change by c Δz. It
// does not, which adds |r c Δz| to the duality gap. Cauchy–Schwarz bounds the sum of those.
template <Real T>
double Iterate<T>::hidden_gap(double decrement, GapScale scale) const {
  return 2 * std::sqrt(problem_.spec().tail_curvature * decrement) * std::sqrt(scale.unit);
}

template <Real T>
void Iterate<T>::observe_gap(double gap, GapScale scale) {
  if (stages_.left() == 0 && step_length_ == 1) stages_.observe_gap(gap / scale.unit);
}

template <Real T>
double Iterate<T>::true_value() {
  if (stages_.left() == 0) return here_.value;
  restore_corner();
  const double value = problem_.loss(here_.theta) + problem_.penalty().value(here_.theta);
  problem_.round_corner(stages_.delta(), stages_.tail_curvature());
  return value;
}

template <Real T>
GapScale Iterate<T>::gap_scale(ConstSpan curvatures) const {
  // Each term of a margin is rounded, and so is a link's result.
  const double size = weighted_square(here_.theta, curvatures) +
                      (problem_.properties().identity_link ? 0 : curvatures.back());
  const double epsilon = std::numeric_limits<T>::epsilon();
  // Past a corner, one outlier can swell the value without limit.
  const double most = problem_.family().corner() ? stages_.delta() * stages_.delta() : HUGE_VAL;
  return {std::min(here_.value, most), epsilon * epsilon * size};
}

template <Real T>
bool Iterate<T>::needs_double(GapScale scale) const {
  if (std::same_as<T, double>) return false;
  // Parameters a hundred times their joint effect cancel each other's digits.
  const double epsilon = std::numeric_limits<T>::epsilon();
  const bool cancelling = scale.floor > 1e4 * epsilon * epsilon * problem_.null_loss();
  return scale.floor > (cancelling ? Gap<T>::none : Gap<T>::proved) * scale.unit;
}

template <Real T>
bool Iterate<T>::separates() {
  if (!problem_.properties().classifies || !may_run_away(problem_) ||
      here_.value >= suspicious_value_)
    return false;
  for (std::size_t j = 0; j < here_.theta.size(); ++j) {
    if (!problem_.penalty().lets_run(j, here_.theta[j])) return false;
  }
  suspicious_value_ = here_.value / 10;
  return classifies_every_row(problem_, here_.theta);
}

template class Iterate<float>;
template class Iterate<double>;

}  // namespace descent::detail
