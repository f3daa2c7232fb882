#include "fit/minimum_bound.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solvers/exact/auto_solver.hpp"
#include "solvers/exact/convergence.hpp"

namespace descent::detail {

template <Real T>
void MinimumBound<T>::search(const Solver& rule) {
  constexpr double share = 0.2;  // Of the tolerance, for the bound. Auto proves half of that.
  const std::size_t budget = 8 + 2 * rule.epochs();
  Options options = options_;
  options.initial = to_parameters(rule.position().template model<double>(options_.loss));
  options.tolerance = share * tolerance_;
  AutoSolver<T> exact(problem_.data(), options, {.most_passes = static_cast<double>(budget)});
  while (!exact.verdict() && exact.epochs() < budget) exact.run_epoch(std::nullopt);

  if (exact.verdict() == Status::converged) {
    const Position reached = exact.position();
    Vector theta(problem_.size());
    change_coordinates(reached.coordinates, reached.theta, problem_.scaling(), theta);
    // An exact fit has no distance to take a fraction of. A rule's steps are lost to rounding well
    // before its last digit, so a quarter of the digits are forgiven, unless a far row inflates
    // them.
    const double forgiven = std::pow(double{std::numeric_limits<T>::epsilon()}, 0.75);
    const double least = exact.value();
    const double base = problem_.tolerance_base(theta, least);
    const double most =
        Gap<T>::proved * (problem_.resists_outliers() ? HUGE_VAL : problem_.null_loss());
    const double floor = std::min(problem_.rounding_floor(theta, least, forgiven), most);
    allowance_ = std::max((1 - share / 2) * tolerance_ * base, floor);
    value_ = least;
    near_minimum_ = std::move(theta);
    unbounded_ = exact.diagnosis().unbounded;
  }
  if (exact.verdict() == Status::converged || exact.verdict() == Status::separable)
    found_ = exact.verdict();
  next_search_ = 2 * rule.epochs();
}

template <Real T>
std::optional<Status> MinimumBound<T>::judge(const Solver& rule, double value) {
  if (!found_ && rule.epochs() >= next_search_) search(rule);
  if (found_ != Status::converged) return found_;
  // An outlier's share of the value can hide every digit of the gap.
  const double gap = problem_.resists_outliers()
                         ? problem_.robust_progress(near_minimum_, rule.theta()).rise
                         : value - value_;
  return gap <= allowance_ ? found_ : std::nullopt;
}

template class MinimumBound<float>;
template class MinimumBound<double>;

}  // namespace descent::detail
