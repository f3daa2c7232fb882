#include "solvers/exact/working_sets.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/exact/certificates.hpp"
#include "solvers/exact/choice.hpp"
#include "solvers/exact/convergence.hpp"
#include "solvers/exact/subproblem.hpp"

namespace descent::detail {

template <Real T>
WorkingSets<T>::WorkingSets(Problem<T>& problem, const Options& objective, Vector start, Goal goal)
    : problem_(problem),
      objective_(objective),
      goal_(goal),
      theta_(std::move(start)),
      gradient_(theta_.size()),
      scores_(problem.shape().features),
      cleared_(scores_.size()) {}

template <Real T>
double WorkingSets<T>::evaluate() {
  const double value = problem_.loss(theta_, gradient_) + problem_.penalty().value(theta_);
  problem_.penalty().add_smooth_gradient(theta_, gradient_);
  return value;
}

template <Real T>
void WorkingSets<T>::score_columns() {
  const Penalty& penalty = problem_.penalty();
  const Vector& squares = problem_.mean_squares();
  // At a set's minimum the nonzero coefficients' residuals are zero, so they measure the rounding.
  double noise = gradient_noise(problem_, value_);
  for (std::size_t j = 0; solved_ && j < theta_.size(); ++j) {
    if (theta_[j] != 0)
      noise = std::max(noise, 2 * std::abs(penalty.residual(j, theta_[j], gradient_[j])) /
                                  std::sqrt(squares[j]));
  }
  for (std::size_t j = 0; j < scores_.size(); ++j) {
    const bool open = theta_[j] == 0 && squares[j] > 0;
    scores_[j] = open ? (std::abs(gradient_[j]) - penalty.l1()[j]) / std::sqrt(squares[j]) + noise
                      : -HUGE_VAL;
  }
}

template <Real T>
Progress WorkingSets<T>::step() {
  constexpr std::size_t least_growth =
      64;  // Fewer columns cost less than the pass that picks them.
  constexpr double rough_tolerance = 1e-4;  // Enough to tell which columns come next.
  if (value_ == HUGE_VAL) {
    const auto zeros = static_cast<std::size_t>(std::ranges::count(theta_, 0.0));
    // A minimiser needs no more nonzero coefficients than rows, so such a start is no help.
    if (theta_.size() - zeros > problem_.statistics().rows) theta_ = problem_.start({});
    value_ = evaluate();
    score_columns();
  }

  std::vector<std::size_t> columns;
  std::vector<std::size_t> candidates;
  for (std::size_t j = 0; j < scores_.size(); ++j) {
    if (theta_[j] != 0) columns.push_back(j);
    if (scores_[j] > -HUGE_VAL && !(cleared_[j] && scores_[j] > 0)) candidates.push_back(j);
  }
  const auto suspects = static_cast<std::size_t>(
      std::ranges::count_if(candidates, [&](std::size_t j) { return scores_[j] > 0; }));
  // Near misses come too, since the suspects may push them over the edge.
  const std::size_t growth = std::min(
      {std::max(columns.size(), least_growth), 2 * suspects + least_growth / 4, candidates.size()});
  const auto last = candidates.begin() + static_cast<std::ptrdiff_t>(growth);
  std::ranges::nth_element(candidates, last, [&](std::size_t a, std::size_t b) {
    return std::pair(scores_[a], b) > std::pair(scores_[b], a);
  });
  columns.insert(columns.end(), candidates.begin(), last);
  if (columns.size() > scores_.size() / 2 && may_factor(problem_)) return Progress::stuck;
  std::ranges::sort(columns);

  // The whole problem's gap is of the first order in the error, and so needs the tolerance squared.
  const double before = value_;
  solved_ = solved_ || suspects <= growth;
  const double tolerance = goal_.tolerance * goal_.tolerance;
  if (const Progress inner =
          solve_on(columns, solved_ ? tolerance : std::max(tolerance, rough_tolerance));
      inner != Progress::converged)
    return inner;
  if (value_ < before * (1 - 1e4 * Gap<double>::none))
    std::fill(cleared_.begin(), cleared_.end(), false);
  for (const std::size_t j : columns) cleared_[j] = solved_;

  const double measured = evaluate();
  score_columns();
  bool done = solved_;
  for (std::size_t j = 0; done && j < scores_.size(); ++j) done = cleared_[j] || scores_[j] <= 0;
  const auto gap = [&] {
    return duality_gap(problem_, theta_, gradient_, measured, gradient_noise(problem_, measured));
  };
  return done || (goal_.tolerance > 0 && gap() <= goal_.tolerance / 2 * value_)
             ? Progress::converged
             : Progress::going;
}

template <Real T>
Progress WorkingSets<T>::solve_on(std::vector<std::size_t> columns, double tolerance) {
  Subproblem<T> part(problem_, objective_, std::move(columns), false, tolerance);
  MethodChain<double> chain(part.problem(), objective_, part.restrict(theta_),
                            {tolerance, goal_.data_noise}, true);
  Progress progress = Progress::going;
  for (std::size_t steps = 0; progress == Progress::going; ++steps) {
    progress = steps < Options{}.max_epochs ? chain.step() : Progress::stuck;
  }
  if (const double reached = chain.value(); std::isfinite(reached)) {
    value_ = reached;
    part.extend(chain.theta(), theta_);
  }
  return progress;
}

template class WorkingSets<float>;
template class WorkingSets<double>;

}  // namespace descent::detail
