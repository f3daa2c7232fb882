#include "solvers/exact/dual_newton.hpp"

#include <algorithm>
#include <numeric>

#include "data/row_gram.hpp"
#include "runtime/threads.hpp"
#include "solvers/exact/centres.hpp"
#include "solvers/exact/certificates.hpp"
#include "solvers/exact/hessian.hpp"

namespace descent::detail {

template <Real T>
DualNewton<T>::DualNewton(Problem<T>& problem, Goal goal)
    : problem_(problem),
      rows_(*problem.data().rows().in_memory()),  // NOLINT(bugprone-unchecked-optional-access)
      iterate_(problem, problem.start({})),
      convergence_(goal.tolerance),
      slices_(rows_.rows(), rows_.x->row_bytes(), 2),
      slice_sums_(slices_.count(), problem.size()),
      system_(make_system()),
      margins_(rows_.rows()),
      slopes_(rows_.rows()),
      curvatures_(rows_.rows()),
      alpha_(rows_.rows()),
      alpha_step_(rows_.rows()),
      step_(problem.size()) {}

/// A penalty is in the user's units, where a few columns can be so much larger than the rest that
/// K would lose those. Such columns join the intercept in the border.
template <Real T>
void DualNewton<T>::choose_scales() {
  constexpr double most_ratio = 100;  // Its square is what K loses.
  const std::size_t columns = problem_.shape().features;
  const Buffer<T>& factors = problem_.scaling().factors;
  scales_.assign(factors.begin(), factors.begin() + columns);
  if (problem_.penalty().has_l2()) {
    Vector live = scales_;
    std::erase(live, 0.0);
    if (live.empty()) live.push_back(1);
    const auto typical =
        live.begin() + static_cast<std::ptrdiff_t>(std::min(rows_.rows(), live.size() - 1));
    std::ranges::nth_element(live, typical);
    for (std::size_t j = 0; j < columns; ++j) {
      if (factors[j] == 0) continue;
      const bool large = factors[j] * most_ratio < *typical;
      if (large) border_.push_back(j);
      scales_[j] = large ? 0 : *typical;
      if (factors[j] == *typical) ridge_ = problem_.penalty().l2()[j];
    }
  }
  if (factors[columns] != 0) border_.push_back(columns);
}

template <Real T>
RowSystem DualNewton<T>::make_system() {
  choose_scales();
  const std::size_t count = rows_.rows();
  const bool intercept = problem_.mean_squares().back() > 0;
  if (intercept) {
    // Any centres will do beside an intercept, and these keep a far row out of all the others.
    const Vector medians = typical_values(problem_).medians;
    for (std::size_t j = 0; j < medians.size(); ++j) {
      if (problem_.mean_squares()[j] > 0) problem_.recentre(j, medians[j], iterate_.here().theta);
    }
  }
  const Scaling<T>& scaling = problem_.scaling();
  Square gram(count);
  row_gram(
      rows_, scaling.centres.data(), scales_, problem_.data().threads(), [&] { problem_.poll(); },
      gram);
  problem_.data().rows().count_pass();

  RowSystem::Border border;
  const double unit = scales_.empty() ? 0 : std::ranges::max(scales_);
  for (const std::size_t j : border_) {
    Vector& column = border.columns.emplace_back(count);
    if (j < scales_.size()) rows_.x->extract(rows_.range, {&j, 1}, column.data(), count);
    for (double& value : column) value = (value - scaling.centres[j]) * scaling.factors[j];
    border.penalties.push_back(j < scales_.size() ? std::pow(scaling.factors[j] / unit, 2) : 0);
  }
  if (intercept) {
    // α sums to zero, so a constant in K changes no answer. It fills the direction that centring
    // may have emptied.
    Vector norms(count);
    for (std::size_t i = 0; i < count; ++i) norms[i] = gram[i][i];
    const auto middle = norms.begin() + static_cast<std::ptrdiff_t>(count / 2);
    std::ranges::nth_element(norms, middle);
    const double constant = (*middle > 0 ? *middle : 1) / static_cast<double>(count);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t k = 0; k <= i; ++k) gram[i][k] += constant;
    }
  }
  const double least_pivot = std::same_as<T, float> ? Pivot<T>::weak : Pivot<T>::lost;
  return {std::move(gram), ridge_, std::move(border), least_pivot, problem_.data().threads()};
}

/// out = the scaled columns' products with `factors`, the intercept's excepted.
template <Real T>
void DualNewton<T>::combine_rows(const T* factors, Span out) {
  problem_.poll();
  const LinearPredictor<T> centred{nullptr, problem_.scaling().centres.data(), 0};
  std::ranges::fill(out, 0);
  slice_sums_.add(slices_.count(), 1, problem_.data().threads(), out,
                  [&](std::size_t slice, auto, auto, double* sums) {
                    rows_.x->add_products({slices_.first(slice), slices_.size(slice)},
                                          {&centred, 1}, factors + slices_.first(slice), 0, sums);
                  });
  for (std::size_t j = 0; j < out.size(); ++j) out[j] *= problem_.scaling().factors[j];
  problem_.data().rows().count_pass();
}

/// As Problem::loss, keeping each row's terms.
template <Real T>
double DualNewton<T>::find_terms(ConstSpan theta, Span gradient) {
  const Predictors<T> predictors = problem_.predictors(theta);
  parallel_for(slices_.count(), problem_.data().threads(), [&](std::size_t slice, auto) {
    rows_.x->margins({slices_.first(slice), slices_.size(slice)}, predictors,
                     &margins_[slices_.first(slice)], 0);
  });
  std::ranges::copy(margins_, slopes_.begin());
  double loss = 0;
  double slope = 0;
  const auto [targets, weights] = rows_.labels();
  active_kernels<T>().loss_terms(
      problem_.spec(), {rows_.rows(), targets, weights, slopes_.data(), curvatures_.data()}, &loss,
      &slope);

  combine_rows(slopes_.data(), gradient);
  gradient.back() = slope * problem_.scaling().factors[gradient.size() - 1];
  const double share = 1 / problem_.statistics().total_weight;
  for (double& entry : gradient) entry *= share;
  return loss * share;
}

template <Real T>
void DualNewton<T>::evaluate() {
  iterate_.evaluate([&](ConstSpan theta, Span gradient) { return find_terms(theta, gradient); });
}

/// At the minimum, ridge α + the rows' slopes = 0. Returns false if K has too few digits for that.
template <Real T>
bool DualNewton<T>::plan() {
  constexpr double least_curvature = 1e-100;  // Stands for none, and can be divided by.
  const auto& here = iterate_.here();
  const double share = 1 / problem_.statistics().total_weight;
  Vector curvatures(alpha_.size());
  for (std::size_t i = 0; i < alpha_.size(); ++i) {
    curvatures[i] = std::max(curvatures_[i] * share, least_curvature);
    alpha_step_[i] = -(ridge_ * alpha_[i] + slopes_[i] * share) / curvatures[i];
  }
  const std::size_t dependent_rows = system_.factor(curvatures, [&] { problem_.poll(); });
  if (dependent_rows != 0 && (ridge_ > 0 || std::same_as<T, float>)) return false;

  Vector border_step;
  for (const std::size_t j : border_) border_step.push_back(here.theta[j]);
  system_.solve(alpha_, alpha_step_, border_step);

  // α must stay the combination that θ really is, so it takes the step as T rounds it.
  const double size = std::sqrt(dot(alpha_step_, alpha_step_)) + std::numeric_limits<double>::min();
  Buffer<T> factors(alpha_.size());
  for (std::size_t i = 0; i < alpha_.size(); ++i) {
    factors[i] = static_cast<T>(alpha_step_[i] / size);
    alpha_step_[i] = factors[i] * size;
  }
  combine_rows(factors.data(), step_);
  for (std::size_t j = 0; j < scales_.size(); ++j) {
    const double ratio = scales_[j] == 0 ? 0 : scales_[j] / problem_.scaling().factors[j];
    step_[j] *= ratio * size * ratio;
  }
  for (std::size_t k = 0; k < border_.size(); ++k) step_[border_[k]] = border_step[k];
  convergence_.observe(std::abs(dot(here.gradient, step_)) / 2);
  return true;
}

template <Real T>
Progress DualNewton<T>::step() {
  if (!std::exchange(begun_, true)) {
    evaluate();
    if (iterate_.settle(HUGE_VAL)) evaluate();
    if (!plan()) return Progress::stuck;
  }
  blocked_ = !iterate_.search(step_, 1e12, false, [&](ConstSpan theta, Span gradient) {
    return find_terms(theta, gradient);
  });
  axpy(iterate_.step_length(), alpha_step_, alpha_);
  if (blocked_) evaluate();
  return judge();
}

/// Roughly the Hessian's diagonal, as if each row were spread evenly over the columns.
template <Real T>
Vector DualNewton<T>::diagonal() const {
  const double share = 1 / problem_.statistics().total_weight;
  double trace = 0;
  for (std::size_t i = 0; i < alpha_.size(); ++i)
    trace += curvatures_[i] * share * system_.row_norm(i);
  Vector diagonal(step_.size());
  for (std::size_t j = 0; j < scales_.size(); ++j) {
    const double ratio = scales_[j] == 0 ? 0 : problem_.scaling().factors[j] / scales_[j];
    diagonal[j] = ratio * ratio * trace / static_cast<double>(scales_.size());
  }
  for (std::size_t k = 0; k < border_.size(); ++k) {
    const Vector& column = system_.border().columns[k];
    for (std::size_t i = 0; i < column.size(); ++i)
      diagonal[border_[k]] += curvatures_[i] * share * column[i] * column[i];
  }
  return diagonal;
}

template <Real T>
Progress DualNewton<T>::judge() {
  const auto& here = iterate_.here();
  if (!std::isfinite(here.value)) return Progress::stuck;
  if (iterate_.separates()) return Progress::separable;
  if (!plan()) return Progress::stuck;

  const double decrement = convergence_.decrement();
  const GapScale scale = iterate_.gap_scale(diagonal());
  const bool stalled = blocked_ || convergence_.idle_steps() >= newton_steps_to_give_up;
  const bool may_end = stalled || convergence_.newton_may_end(scale);
  bool jumped = iterate_.next_stage(decrement, may_end);
  if (!jumped && may_end) {
    // With no penalty each row is fitted apart from the others, so none can hide another's slope.
    const double allowed = convergence_.allowed_gap(scale);
    if (ridge_ == 0
            ? decrement <= allowed
            : decrement_proves(problem_, {here.theta, here.theta, step_, decrement}, allowed)) {
      if (ridge_ > 0 && iterate_.needs_double(scale)) return Progress::stuck;
      if (convergence_.at_rounding(scale, convergence_.contraction()))
        iterate_.finish(step_, decrement);
      return conclude();
    }
  }
  if (!jumped && ridge_ > 0 && convergence_.linear(here.value) && has_escapes(problem_.family())) {
    const double length = iterate_.leap(step_);
    axpy(length, alpha_step_, alpha_);
    jumped = length != 0;
  }
  if (!jumped) return stalled ? Progress::stuck : Progress::going;
  evaluate();
  convergence_.forget();
  return plan() ? Progress::going : Progress::stuck;
}

/// With no penalty, a row that only infinity fits drags every coefficient along.
template <Real T>
Progress DualNewton<T>::conclude() {
  constexpr double running = 15;  // A margin that no finite minimiser has to within the gap.
  double share = 0;
  for (std::size_t i = 0; ridge_ == 0 && i < alpha_.size(); ++i) {
    if (problem_.family().escape_direction(rows_.targets[i]) * margins_[i] < running) continue;
    share += (rows_.weights.empty() ? 1 : rows_.weights[i]) * problem_.statistics().weight_scale;
  }
  for (std::size_t j = 0; share > 0 && j < scales_.size(); ++j) {
    if (iterate_.here().theta[j] != 0) unbounded_.push_back(j);
  }
  return is_separable(problem_.family(), share / problem_.statistics().total_weight)
             ? Progress::separable
             : Progress::converged;
}

template class DualNewton<float>;
template class DualNewton<double>;

}  // namespace descent::detail
