#include "solvers/exact/working_sets.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/exact/certificates.hpp"
#include "solvers/exact/choice.hpp"
#include "solvers/exact/convergence.hpp"
#include "solvers/exact/costs.hpp"
#include "solvers/exact/subproblem.hpp"

namespace descent::detail {
namespace {

/// Fewer columns cost less than the pass that picks them.
constexpr std::size_t least_growth = 64;

}  // namespace

template <Real T>
WorkingSets<T>::WorkingSets(Problem<T>& problem, const Options& objective, Vector start, Goal goal,
                            bool span_available)
    : problem_(problem),
      objective_(objective),
      goal_(goal),
      span_available_(span_available),
      theta_(std::move(start)),
      gradient_(theta_.size()),
      scores_(problem.shape().features),
      cleared_(scores_.size()) {}

template <Real T>
double WorkingSets<T>::evaluate() {
  const double value = problem_.sparse_loss(theta_, gradient_) + problem_.penalty().value(theta_);
  problem_.penalty().add_smooth_gradient(theta_, gradient_);
  return value;
}

/// Those of the nonzero parameters. At a set's minimum they are only rounding.
template <Real T>
Vector WorkingSets<T>::residuals(ConstSpan gradient) const {
  Vector found(theta_.size());
  for (std::size_t j = 0; j < theta_.size(); ++j) {
    if (theta_[j] != 0) found[j] = problem_.penalty().residual(j, theta_[j], gradient[j]);
  }
  return found;
}

template <Real T>
double WorkingSets<T>::noise_in(ConstSpan gradient) const {
  double noise = 0;
  const Vector errors = residuals(gradient);
  for (std::size_t j = 0; solved_ && j < errors.size(); ++j) {
    if (errors[j] != 0)
      noise = std::max(noise, 2 * std::abs(errors[j]) / std::sqrt(problem_.mean_squares()[j]));
  }
  return noise;
}

/// Returns whether the noise leaves many columns in doubt.
template <Real T>
bool WorkingSets<T>::score_columns() {
  const Vector& squares = problem_.mean_squares();
  const double noise = noise_in(gradient_);
  // Subtracting a far centre rounds a column's other values away, and their slope with them.
  const double least = gradient_noise(problem_, value_);
  std::size_t doubtful = 0;
  for (std::size_t j = 0; j < scores_.size(); ++j) {
    scores_[j] = -HUGE_VAL;
    if (theta_[j] != 0 || squares[j] == 0) continue;
    const double excess =
        problem_.penalty().excess_at_zero(j, gradient_[j]) / std::sqrt(squares[j]);
    scores_[j] = excess + noise + least;
    doubtful += std::abs(excess) < noise ? 1 : 0;
  }
  return doubtful > least_growth / 4;
}

/// The rounding of one far row's margin puts a multiple of that row in every slope. XᵀX times the
/// residuals is that row too, so it can be taken out. One pass. Returns whether that was the noise.
template <Real T>
bool WorkingSets<T>::remove_noise() {
  const Vector errors = residuals(gradient_);
  Vector product(errors.size());
  problem_.gram_product(errors, product);
  Vector corrected = gradient_;
  axpy(-dot(errors, errors) / dot(errors, product), product, corrected);
  if (!(noise_in(corrected) < noise_in(gradient_) / 100)) return false;
  gradient_ = std::move(corrected);
  return true;
}

template <Real T>
Progress WorkingSets<T>::step() {
  constexpr double rough_tolerance = 1e-4;  // Enough to tell which columns come next.
  if (value_ == HUGE_VAL) {
    const auto zeros = static_cast<std::size_t>(std::ranges::count(theta_, 0.0));
    // A minimiser needs no more nonzero coefficients than rows, so such a start is no help.
    if (theta_.size() - zeros > problem_.statistics().rows) theta_ = problem_.start({});
    // The first slopes only pick columns, so a guess will do. Outliers would spoil it.
    const bool guess = zeros + 1 >= theta_.size() && objective_.intercept &&
                       problem_.starts_flat() && !problem_.resists_outliers();
    if (guess) problem_.guess_null_gradient(gradient_);
    value_ = guess ? problem_.null_loss() : evaluate();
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
  // Only an L2 penalty leaves more nonzero coefficients than rows, and the rows' span is then
  // smaller.
  if (span_available_ && columns.size() > problem_.statistics().rows &&
      columns.size() + growth > most_working_columns(problem_.statistics()))
    return Progress::stuck;
  columns.insert(columns.end(), candidates.begin(), last);
  if (columns.size() > scores_.size() / 2 && may_factor(problem_)) return Progress::stuck;
  std::ranges::sort(columns);

  // The whole problem's gap is of the first order in the error, and so needs the tolerance squared.
  const double before = value_;
  const Vector start = theta_;
  solved_ = solved_ || suspects <= growth || last_fall_ < 10 * rough_tolerance * value_;
  const double tolerance = goal_.tolerance * goal_.tolerance;
  if (const Progress inner =
          solve_on(columns, solved_ ? tolerance : std::max(tolerance, rough_tolerance));
      inner != Progress::converged)
    return inner;
  if (value_ <= Gap<double>::none * problem_.null_loss())
    return Progress::converged;  // No value is negative.
  last_fall_ = before - value_;
  // The set holds the last point, so a higher minimum shows that rounding has misled its solver.
  if (-last_fall_ > rough_tolerance * before) return Progress::stuck;
  const bool same_support =
      std::ranges::equal(start, theta_, [](double a, double b) { return (a == 0) == (b == 0); });
  // Equal columns may trade places for ever, to no effect.
  if (!same_support && last_fall_ > 1e4 * Gap<double>::none * value_)
    std::fill(cleared_.begin(), cleared_.end(), false);
  for (const std::size_t j : columns) cleared_[j] = solved_;

  const double measured = evaluate();
  if (goal_.tolerance > 0 &&
      duality_gap(problem_, theta_, gradient_, measured, gradient_noise(problem_, measured)) <=
          goal_.tolerance / 2 * value_)
    return Progress::converged;
  bool noisy = score_columns();
  if (noisy && std::same_as<T, float> && goal_.tolerance == 0) return Progress::stuck;
  while (noisy && remove_noise()) noisy = score_columns();

  bool done = solved_;
  for (std::size_t j = 0; done && j < scores_.size(); ++j) done = cleared_[j] || scores_[j] <= 0;
  return done ? Progress::converged : Progress::going;
}

template <Real T>
Progress WorkingSets<T>::solve_on(const std::vector<std::size_t>& columns, double tolerance) {
  Subproblem<T> part(problem_, objective_, columns, false, tolerance);
  MethodChain<double> chain(part.problem(), objective_, part.restrict(theta_),
                            {tolerance, goal_.data_noise}, true);
  Progress progress = Progress::going;
  for (std::size_t steps = 0; progress == Progress::going; ++steps) {
    progress = steps < Options{}.max_epochs ? chain.step() : Progress::stuck;
  }
  if (const double reached = chain.value(); std::isfinite(reached)) {
    value_ = reached;
    part.extend(chain.theta(), theta_);
    diagnosis_ = chain.diagnosis();
    for (std::size_t& j : diagnosis_.unbounded) j = columns[j];
    // Penalised columns that depend on others would be named only if they were in the last set.
    for (std::size_t& j : diagnosis_.redundant) j = columns[j];
    std::erase_if(diagnosis_.redundant,
                  [&](std::size_t j) { return problem_.penalty().l1()[j] > 0; });
  }
  return progress;
}

template class WorkingSets<float>;
template class WorkingSets<double>;

}  // namespace descent::detail
