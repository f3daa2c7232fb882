#include "solvers/exact/coordinate_descent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/sampling.hpp"
#include "solvers/exact/certificates.hpp"

namespace descent::detail {

CoordinateDescent::CoordinateDescent(Problem<double>& problem, Vector start, Goal goal,
                                     double rival_passes)
    : problem_(problem),
      iterate_(problem, std::move(start), goal),
      convergence_(goal.tolerance),
      rival_passes_(std::min(rival_passes, 10 * goal.most_passes)),
      rows_(problem.statistics().rows),
      coordinates_(problem.shape().features),
      order_(coordinates_.size()),
      step_(problem.size()) {
  copy_columns();
}

void CoordinateDescent::copy_columns() {
  const CompressedRows<double>& x = problem_.data().rows().in_memory()->x->sparse()->compressed();
  const Centring<double> centring = centring_of(problem_.predictors(theta()).front());
  const double* factors = problem_.scaling().factors.data();
  // Each column's count goes two places on, so that filling it leaves its end one place on.
  offsets_.resize(coordinates_.size() + 2);
  for (std::size_t i = 0; i < rows_.size(); ++i)
    x.visit(i, centring, [&](std::size_t j, double) { ++offsets_[j + 2]; });
  std::partial_sum(offsets_.begin(), offsets_.end(), offsets_.begin());
  places_.resize(offsets_.back());
  values_.resize(offsets_.back());
  for (std::uint32_t i = 0; i < rows_.size(); ++i) {
    x.visit(i, centring, [&](std::size_t j, double value) {
      places_[offsets_[j + 1]] = i;
      values_[offsets_[j + 1]++] = value * factors[j];
    });
  }
}

void CoordinateDescent::measure() {
  ++passes_;
  iterate_.evaluate(
      [&](ConstSpan theta, Span gradient) { return problem_.measure_curvatures(theta, gradient); });
}

Progress CoordinateDescent::step() {
  if (passes_ == 0) {
    measure();
    if (iterate_.settle(4)) measure();
    plan({iterate_.here().value, 0});
  }
  blocked_ = !iterate_.search(step_, 1, false, [&](ConstSpan theta, Span gradient) {
    ++passes_;
    return problem_.measure_curvatures(theta, gradient);
  });
  if (blocked_) measure();
  return judge();
}

void CoordinateDescent::start_model() {
  constexpr double least_share = 1e-12;  // Of a curvature, beside the terms that cancel in it.
  const double share = 1 / problem_.statistics().total_weight;
  total_curvature_ = total_change_ = 0;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    rows_[i] = {problem_.row_curvatures()[i] * share, 0};
    total_curvature_ += rows_[i].curvature;
  }
  const bool follows = problem_.mean_squares().back() > 0 && total_curvature_ > 0;
  for (std::size_t j = 0; j < coordinates_.size(); ++j) {
    const Entries own = column(j);
    double sum = 0;
    double square = 0;
    for (std::size_t k = 0; k < own.count; ++k) {
      const double weighted = rows_[own.columns[k]].curvature * own.values[k];
      sum += weighted;
      square += weighted * own.values[k];
    }
    const double mean = follows ? sum / total_curvature_ : 0;
    const double least = least_share * (square > 0 ? square : problem_.mean_squares()[j]);
    coordinates_[j] = {mean, std::max(square - mean * sum, least) + problem_.penalty().l2()[j]};
  }
  point_ = iterate_.here().theta;
}

/// Minimises the model in each coordinate, in a random order. Returns about how much it fell.
double CoordinateDescent::sweep(bool with_zeros) {
  problem_.poll();
  const Penalty& penalty = problem_.penalty();
  const auto& here = iterate_.here();
  Row* rows = rows_.data();
  double fall = 0;
  std::size_t visited = order_.size();
  for (const std::size_t j : order_) {
    const auto [mean, curvature] = coordinates_[j];
    if (curvature == 0 || (!with_zeros && penalty.at_corner(j, point_[j]))) continue;
    const Entries own = column(j);
    visited += own.count;
    const double slope = here.gradient[j] + penalty.l2()[j] * (point_[j] - here.theta[j]) +
                         dot(own, [=](std::size_t i) { return rows[i].slope_change; }) -
                         mean * (here.gradient.back() + total_change_);
    const double next = penalty.proximal(j, curvature * point_[j] - slope, curvature);
    const double move = next - std::exchange(point_[j], next);
    if (move == 0) continue;
    for (std::size_t k = 0; k < own.count; ++k) {
      Row& row = rows[own.columns[k]];
      row.slope_change += move * own.values[k] * row.curvature;
    }
    total_change_ += move * mean * total_curvature_;
    fall += move * curvature * move / 2;
  }
  passes_ += static_cast<double>(visited) / static_cast<double>(values_.size() + rows_.size());
  return fall;
}

/// Zeros seldom move after the first sweep, so they are visited only then, and last.
void CoordinateDescent::plan(GapScale scale) {
  constexpr double accuracy = 1e-3;  // Of a sweep's fall, beside the first one's.
  start_model();
  shuffle(order_, random_);
  const double enough =
      std::max(accuracy * sweep(true), std::max(Gap<double>::none * scale.unit, scale.floor) / 1e4);
  for (bool settled = false; passes_ < rival_passes_;) {
    shuffle(order_, random_);
    const bool quiet = !(sweep(settled) > enough);
    if (std::exchange(settled, quiet) && quiet) break;
  }

  const auto& here = iterate_.here();
  const bool follows = problem_.mean_squares().back() > 0 && total_curvature_ > 0;
  point_.back() -= follows ? (here.gradient.back() + total_change_) / total_curvature_ : 0;
  double slope = 0;
  for (std::size_t j = 0; j < step_.size(); ++j) {
    step_[j] = point_[j] - here.theta[j];
    slope +=
        here.gradient[j] * step_[j] + problem_.penalty().l1_change(j, here.theta[j], point_[j]);
  }
  convergence_.observe(std::abs(slope) / 2);
}

Progress CoordinateDescent::judge() {
  const auto& here = iterate_.here();
  if (!std::isfinite(here.value) || passes_ >= rival_passes_) return Progress::stuck;
  for (std::size_t j = 0; j < coordinates_.size(); ++j) step_[j] = coordinates_[j].curvature;
  step_.back() = total_curvature_;
  const GapScale scale = iterate_.gap_scale(step_);
  const double gap = duality_gap(problem_, here.theta, here.gradient, here.value,
                                 gradient_noise(problem_, here.value));
  if (iterate_.stages_left() == 0 && gap <= convergence_.tolerated_gap(scale))
    return Progress::converged;

  plan(scale);
  const bool finished = blocked_ || convergence_.at_rounding(scale) ||
                        convergence_.idle_steps() >= newton_steps_to_give_up;
  if (iterate_.next_stage(convergence_.decrement(), finished)) {
    measure();
    convergence_.forget();
    plan(scale);
    return Progress::going;
  }
  iterate_.observe_gap(convergence_.decrement(), scale);
  if (!finished) return Progress::going;
  const bool proved = !iterate_.needs_double(scale) && gap <= convergence_.allowed_l1_gap(scale);
  return proved ? Progress::converged : Progress::stuck;
}

}  // namespace descent::detail
