#include "solvers/exact/auto_solver.hpp"

#include <algorithm>
#include <descent/error.hpp>
#include <numeric>

#include "solvers/exact/certificates.hpp"
#include "solvers/exact/costs.hpp"

namespace descent::detail {

template <Real T>
AutoSolver<T>::AutoSolver(PreparedData<T>& data, const Options& options, Goal goal)
    : data_(data), options_(options), goal_(goal) {
  goal_.tolerance = options.tolerance.value_or(0);
  goal_.data_noise = data_noise<T>;
  const Problem<T>& problem = reset();
  position_ = {problem.start(options), Coordinates(problem.scaling())};
}

template <Real T>
Problem<T>& AutoSolver<T>::reset() {
  method_.reset();
  copy_.reset();
  rounded_.reset();
  problem_ = std::make_unique<Problem<T>>(data_, options_, Spread::size);
  return *problem_;
}

/// The rows' Gram matrix needs them in memory, all with weight.
template <Real T>
bool AutoSolver<T>::must_gather(bool in_double) const {
  const Statistics& statistics = data_.statistics();
  if (statistics.rows_with_weight > statistics.columns || problem_->shape().outputs != 1)
    return false;
  if (statistics.sparse && !may_span_sparse_rows(statistics)) return false;
  if (data_.rows().local())
    return (options_.l1 == 0 || options_.l2 > 0) &&
           (in_double || statistics.rows_with_weight != statistics.rows);
  return statistics.rows_with_weight * divide_up(statistics.entries, statistics.rows) *
             sizeof(double) <=
         spare_bytes;
}

template <Real T>
Vector AutoSolver<T>::position_in(const Problem<T>& problem) const {
  Vector theta(problem.size());
  change_coordinates(position_.coordinates, position_.theta, problem.scaling(), theta);
  return theta;
}

template <Real T>
Problem<T>& AutoSolver<T>::round_kinks() {
  copy_.reset();
  const KinkRounding& rounding =
      rounding_ ? *rounding_ : rounding_.emplace(goal_.tolerance, problem_->robust_null_fit().loss);
  rounded_ = std::make_unique<Problem<T>>(data_, options_, Spread::size, rounding.width());
  return *rounded_;
}

/// `afresh` is for when float has given up, and its point may be far off.
template <Real T>
void AutoSolver<T>::start(bool afresh) {
  method_.reset();
  const bool kinked = problem_->properties().kinked;
  Problem<T>& problem = kinked ? round_kinks() : afresh ? reset() : *problem_;
  problem.allow_cancelling();
  Goal goal = goal_;
  if (kinked && rounding_) {
    goal.tolerance = rounding_->own_tolerance();
    goal.widest_corner = rounding_->solved_width();
  }
  const bool least_norm =  // No step would remove a start's part outside the span of the rows.
      data_.statistics().rows_with_weight <= data_.columns() && !problem.penalty().any();
  const bool given = !least_norm && !std::holds_alternative<ZeroStart>(options_.initial);
  // With no coefficients, any centres give the same point.
  Vector theta = !afresh && (epochs_ != 0 || given) ? position_in(problem) : problem.start({});
  // A rounded kink is far narrower than float's rounding.
  const bool in_double = afresh || (kinked && std::same_as<T, float>);
  if (!in_double && !must_gather(false)) {
    method_ = std::make_unique<MethodChain<T>>(problem, options_, std::move(theta), goal);
    return;
  }
  std::vector<std::size_t> columns(data_.columns());
  std::ranges::iota(columns, 0UZ);
  Subproblem<T>& copy =
      copy_.emplace(problem, options_, std::move(columns), must_gather(in_double), goal.tolerance);
  method_ =
      std::make_unique<MethodChain<double>>(copy.problem(), options_, copy.restrict(theta), goal);
}

template <Real T>
Progress AutoSolver<T>::step() {
  if (!method_) start(false);
  const Statistics& statistics = data_.statistics();
  // With one class only the intercept needs to grow, and no penalty holds that back.
  if (problem_->properties().classifies && options_.intercept &&
      statistics.deviations[statistics.target()] == 0 &&
      problem_->family().escape_direction(statistics.typical_target) != 0) {
    return Progress::separable;
  }
  const Progress progress = method_->step();
  const bool failed = progress == Progress::stuck || progress == Progress::diverged;
  if (!failed || std::same_as<T, double> || copy_) return progress;
  start(true);
  return method_->step();
}

/// What a method's progress on a rounded loss means for the loss itself, once its point is kept.
template <Real T>
Progress AutoSolver<T>::judge_rounding(Progress progress) {
  if (!rounding_) return progress;
  if (rounding_->fits_exactly(value())) return Progress::converged;
  if (progress != Progress::converged) return progress;
  double gap = HUGE_VAL;
  if (copy_) {
    gap = rounding_gap(copy_->problem(), method_->theta());
  } else if constexpr (std::same_as<T, double>) {
    gap = rounding_gap(*rounded_, method_->theta());
  }
  const double reached = value();
  const double base = problem_->tolerance_base(position_in(*problem_), reached);
  if (rounding_->proves(gap, base)) return Progress::converged;
  method_.reset();
  return rounding_->narrow(gap, base) ? Progress::going : Progress::stuck;
}

template <Real T>
void AutoSolver<T>::keep_point() {
  value_ = rounded_ ? std::nullopt : std::optional(method_->value());
  position_.coordinates = copy_ ? Coordinates(copy_->problem().scaling())
                                : Coordinates((rounded_ ? rounded_ : problem_)->scaling());
  position_.theta.assign(method_->theta().begin(), method_->theta().end());
  name_ = method_->name();
  step_length_ = method_->step_length();
}

/// A model's intercept makes up for its coefficients' rounding at the centres, so those must be
/// among the ordinary rows. The fit's own centre or a small value may be far, but hardly both.
template <Real T>
void AutoSolver<T>::centre_on_small_values() {
  Position moved = position_;
  Vector centres = data_.statistics().small_values;
  data_.rows().max_over_ranks(centres);
  for (std::size_t j = 0; j < data_.columns(); ++j) {
    double& centre = moved.coordinates.centres[j];
    if (std::abs(centres[j]) < std::abs(centre)) centre = centres[j];
  }
  change_coordinates(position_.coordinates, position_.theta, moved.coordinates, moved.theta);
  position_ = std::move(moved);
}

template <Real T>
void AutoSolver<T>::run_epoch(std::optional<std::span<const std::size_t>> order) {
  if (order)
    throw Error(
        "an order of rows needs a rule or a batch size; Auto alone uses all the rows at once");
  if (verdict_) return (void)++epochs_;
  Progress progress = Progress::going;
  try {
    progress = step();
    if (progress != Progress::going) diagnosis_ = method_->diagnosis();
    keep_point();
    progress = judge_rounding(progress);
    // Training cuts an exponential off, so no proof holds out there.
    if (progress == Progress::converged && problem_->swamped(value())) progress = Progress::stuck;
    if (progress == Progress::converged && std::same_as<T, float> && copy_ && options_.intercept)
      centre_on_small_values();
  } catch (...) {
    reset();
    throw;
  }
  ++epochs_;
  if (progress == Progress::going) return;
  verdict_ = progress == Progress::converged   ? Status::converged
             : progress == Progress::separable ? Status::separable
             : progress == Progress::diverged  ? Status::diverged
                                               : Status::max_epochs;
}

template <Real T>
double AutoSolver<T>::value() {
  if (value_) return *value_;
  Problem<T>& problem = *problem_;
  Vector unused(problem.size());
  // A far value may have made the method move a centre.
  for (std::size_t j = 0; rounded_ && options_.intercept && j < data_.columns(); ++j) {
    if (!problem.keeps_zeros(j) && problem.mean_squares()[j] > 0)
      problem.recentre(j, position_.coordinates.centres[j], unused);
  }
  const Vector theta = position_in(problem);
  return value_.emplace(problem.loss(theta) + problem.penalty().value(theta));
}

template <Real T>
void AutoSolver<T>::transfer(Archive& archive) {
  archive.field("epochs", epochs_);
  position_.transfer(archive, "theta");
}

template <Real T>
void AutoSolver<T>::resume() {
  position_.resume(Coordinates(reset().scaling()));
  value_ = std::nullopt;
  rounding_ = std::nullopt;
  verdict_ = std::nullopt;
  diagnosis_ = {};
}

template class AutoSolver<float>;
template class AutoSolver<double>;

}  // namespace descent::detail
