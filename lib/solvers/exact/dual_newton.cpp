#include "solvers/exact/dual_newton.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "data/row_gram.hpp"
#include "objective/row_terms.hpp"
#include "runtime/threads.hpp"
#include "solvers/exact/certificates.hpp"
#include "solvers/exact/hessian.hpp"

namespace descent::detail {

template <Real T>
DualNewton<T>::DualNewton(Problem<T>& problem, Goal goal)
    : problem_(problem),
      rows_(*problem.data().rows().in_memory()),
      iterate_(problem, problem.start({}), goal),
      convergence_(goal.tolerance),
      slices_(rows_.rows(), rows_.x->row_bytes(),
              std::min<std::size_t>(2, rows_.x->most_row_slices(rows_.rows()))),
      slice_sums_(slices_.count(), problem.size()),
      margins_(rows_.rows()),
      slopes_(rows_.rows()),
      curvatures_(rows_.rows()),
      alpha_(rows_.rows()),
      alpha_step_(rows_.rows()),
      step_(problem.size()) {
  choose_scales();
  if (problem.mean_squares().back() > 0) centre_on_small_values();
  thresholded_.resize(problem.penalty().has_corners() ? scales_.size() : 0);
  if (thresholded_.empty()) form_system(scales_);
}

/// A penalty is in the user's units, where a few columns can be so much larger than the rest that
/// K would lose those. Such columns join the intercept in the border, as unpenalised ones do.
template <Real T>
void DualNewton<T>::choose_scales() {
  constexpr double most_ratio = 100;  // Its square is what K loses.
  const std::size_t columns = problem_.shape().features;
  const Buffer<T>& factors = problem_.scaling().factors;
  scales_.assign(factors.begin(), factors.begin() + columns);
  if (problem_.penalty().has_l2()) {
    // The roots of the penalties on θ, but for a common factor.
    const auto root_weight = [&](std::size_t j) {
      return std::sqrt(problem_.penalty().l2_weight(j));
    };
    Vector live;
    for (std::size_t j = 0; j < columns; ++j) {
      scales_[j] *= root_weight(j);
      if (scales_[j] != 0) live.push_back(scales_[j]);
    }
    if (live.empty()) live.push_back(1);
    const auto typical =
        live.begin() + static_cast<std::ptrdiff_t>(std::min(rows_.rows(), live.size() - 1));
    std::ranges::nth_element(live, typical);
    for (std::size_t j = 0; j < columns; ++j) {
      if (factors[j] == 0) continue;
      if (scales_[j] == *typical) typical_ = j;
      // The border has no bounds, so such a column stays in K for as long as half its digits do.
      const bool bounded = problem_.penalty().bounds(j);
      if (bounded && scales_[j] * most_ratio * most_ratio < *typical) sound_ = false;
      const bool large = scales_[j] * most_ratio < *typical && !bounded;
      if (large) border_.push_back(j);
      scales_[j] = large ? 0 : *typical / root_weight(j);
    }
  }
  if (factors[columns] != 0) border_.push_back(columns);
}

/// Any centres will do beside an intercept, and these keep a far row out of all the others.
template <Real T>
void DualNewton<T>::centre_on_small_values() {
  const Vector& centres = problem_.statistics().small_values;
  for (std::size_t j = 0; j < scales_.size(); ++j) {
    // A sparse column that has no centre has no need of one.
    if (problem_.mean_squares()[j] > 0 && !problem_.keeps_zeros(j))
      problem_.recentre(j, centres[j], iterate_.here().theta);
  }
}

/// How far θ[j] moves for a unit of its scaled column's product with α.
template <Real T>
double DualNewton<T>::metric(std::size_t j) const {
  const double ratio = scales_[j] == 0 ? 0 : scales_[j] / problem_.scaling().factors[j];
  return ratio * ratio;
}

template <Real T>
void DualNewton<T>::form_system(ConstSpan scales) {
  const std::size_t count = rows_.rows();
  const Scaling<T>& scaling = problem_.scaling();
  Square gram(count);
  row_gram(
      rows_, scaling.centres.data(), scales, problem_.data().threads(), [&] { problem_.poll(); },
      gram);
  problem_.data().rows().count_pass();

  RowSystem::Border border;

  for (const std::size_t j : border_) {
    Vector& column = border.columns.emplace_back(count);
    if (j < scales_.size()) rows_.x->extract(rows_.range, {&j, 1}, column.data(), count);
    for (double& value : column) value = (value - scaling.centres[j]) * scaling.factors[j];
    border.penalties.push_back(j < scales_.size() ? problem_.penalty().l2()[j] / ridge() : 0);
    border.thresholds.push_back(thresholded_.empty() ? 0 : problem_.penalty().l1()[j] / ridge());
  }
  if (problem_.mean_squares().back() > 0) {
    // α sums to zero, so a constant in K changes no answer. It fills the direction that centring
    // may have emptied.
    Vector norms(count);
    for (std::size_t i = 0; i < count; ++i) norms[i] = gram[i][i];
    const auto middle = norms.begin() + static_cast<std::ptrdiff_t>(count / 2);
    std::ranges::nth_element(norms, middle);
    constant_ = (*middle > 0 || ridge() > 0 ? *middle : 1) / static_cast<double>(count);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t k = 0; k <= i; ++k) gram[i][k] += constant_;
    }
  }
  const double least_pivot = std::same_as<T, float> ? Pivot<T>::weak : Pivot<T>::lost;
  system_ = std::make_unique<RowSystem>(std::move(gram), std::move(border), least_pivot,
                                        problem_.data().threads());
}

/// out = the scaled columns' products with `factors`, the intercept's excepted.
template <Real T>
void DualNewton<T>::combine_rows(const T* factors, Span out) {
  problem_.poll();
  const LinearPredictor<T> centred{nullptr, problem_.scaling().centres.data(), 0, false,
                                   problem_.scaling().centred_columns()};
  std::ranges::fill(out, 0);
  slice_sums_.add(slices_, 1, problem_.data().threads(), out,
                  [&](std::size_t slice, auto, auto, double* sums) {
                    rows_.x->add_products({slices_.first(slice), slices_.size(slice)},
                                          {&centred, 1}, factors + slices_.first(slice), 0, sums);
                  });
  for (std::size_t j = 0; j < out.size(); ++j) out[j] *= problem_.scaling().factors[j];
  problem_.data().rows().count_pass();
}

template <Real T>
void DualNewton<T>::find_margins(ConstSpan theta, T* out) {
  LinearPredictor<T> predictor = problem_.predictors(theta).front();
  predictor.sparse = std::ranges::count(theta, 0.0) > std::ssize(theta) / 2;
  parallel_for(slices_.tasks(), problem_.data().threads(), [&](std::size_t slice, auto) {
    rows_.x->margins({slices_.first(slice), slices_.size(slice)}, {&predictor, 1},
                     out + slices_.first(slice), 0);
  });
}

/// As Problem::loss, keeping each row's terms.
template <Real T>
double DualNewton<T>::find_terms(ConstSpan theta, Span gradient) {
  find_margins(theta, margins_.data());
  const MeanTerms mean = find_row_terms<T>(problem_, margins_, slopes_.data(), curvatures_.data());
  combine_rows(slopes_.data(), gradient);
  const double share = 1 / problem_.statistics().total_weight;
  for (double& entry : gradient) entry *= share;
  gradient.back() = mean.intercept_slope;
  return mean.loss;
}

template <Real T>
void DualNewton<T>::evaluate() {
  iterate_.evaluate([&](ConstSpan theta, Span gradient) { return find_terms(theta, gradient); });
}

/// Returns false if K has too few digits.
template <Real T>
bool DualNewton<T>::factor(ConstSpan curvatures) {
  dependent_rows_ = system_->factor(ridge(), curvatures, [&] { problem_.poll(); });
  return dependent_rows_ == 0 || std::same_as<T, double>;
}

/// Takes the equations' right side in `alpha_step_`, and writes both steps from α and θ.
template <Real T>
void DualNewton<T>::solve(ConstSpan alpha, ConstSpan theta) {
  Vector border;
  for (const std::size_t j : border_) border.push_back(theta[j]);
  system_->solve(alpha, alpha_step_, border);
  // The step takes back what rounding has left in α's sum, so its own sum is not zero. K's constant
  // then moves every margin, which only the intercept can really do.
  if (constant_ != 0)
    border.back() += constant_ * std::accumulate(alpha_step_.begin(), alpha_step_.end(), 0.0);

  // α must stay the combination that θ really is, so it takes the step as T rounds it.
  const double size = std::sqrt(dot(alpha_step_, alpha_step_)) + std::numeric_limits<double>::min();
  Buffer<T> factors(alpha_.size());
  for (std::size_t i = 0; i < alpha_.size(); ++i) {
    factors[i] = static_cast<T>(alpha_step_[i] / size);
    alpha_step_[i] = factors[i] * size;
  }
  combine_rows(factors.data(), step_);
  for (std::size_t j = 0; j < scales_.size(); ++j) step_[j] *= metric(j) * size;
  for (std::size_t k = 0; k < border_.size(); ++k) step_[border_[k]] = border[k];
}

/// K squares the rows' condition number, so a step may miss the margins that it aims at. Later
/// steps make up for that only if they are shorter, and those of rows that run away are not.
/// Iterative refinement then solves again for what the step's real margins leave.
template <Real T>
bool DualNewton<T>::solve_and_refine(ConstSpan curvatures) {
  constexpr int most_rounds = 8;
  const auto& here = iterate_.here();
  const Vector aim = alpha_step_;
  if (!factor(curvatures)) return false;
  solve(alpha_, here.theta);

  // Whether K's rounding is expected to add enough to J to spoil the step or the proof.
  const double fall = std::abs(dot(here.gradient, step_));
  const auto last_solve_harms = [&] {
    double size = 0;
    double trace = 0;
    for (std::size_t i = 0; i < aim.size(); ++i) {
      size += alpha_step_[i] * system_->row_norm(i) * alpha_step_[i];
      trace += curvatures[i] * system_->row_norm(i);
    }
    const double harm = std::pow(std::numeric_limits<T>::epsilon(), 2) * size * trace;
    return harm > fall / 1000 && harm > convergence_.allowed_gap(iterate_.gap_scale(diagonal()));
  };

  Vector alpha_total = alpha_step_;
  Vector total = step_;
  for (int round = 0; round < most_rounds && last_solve_harms(); ++round) {
    Buffer<T> changes(aim.size());
    find_margins(total, changes.data());
    Vector alpha = alpha_;
    Vector theta = here.theta;
    axpy(1, alpha_total, alpha);
    axpy(1, total, theta);
    for (std::size_t i = 0; i < aim.size(); ++i)
      alpha_step_[i] = aim[i] - changes[i] - ridge() * alpha_total[i] / curvatures[i];
    solve(alpha, theta);
    axpy(1, alpha_step_, alpha_total);
    axpy(1, step_, total);
  }
  alpha_step_ = std::move(alpha_total);
  step_ = std::move(total);
  return true;
}

/// The dual of the quadratic model is convex and piecewise quadratic, so Newton's method on the
/// free coefficients' K, with an exact line search, ends when none meets a corner.
template <Real T>
bool DualNewton<T>::solve_thresholded(ConstSpan curvatures) {
  constexpr int most_rounds = 200;  // It usually takes under 20.
  const Penalty& penalty = problem_.penalty();
  const Vector& theta = iterate_.here().theta;
  const double share = 1 / problem_.statistics().total_weight;
  const auto moved = [&](std::size_t j, double length) {
    return scales_[j] == 0
               ? Thresholded{}
               : thresholded_[j].plus(length * step_[j], penalty.l1()[j] / penalty.l2()[j]);
  };
  const auto coefficient = [&](std::size_t j, Thresholded own) {
    return std::clamp(own.left, penalty.lower(j), penalty.upper(j));
  };
  // Which piece of its penalty a coefficient is on: 0 or ±2 at a corner, and ±1 between corners.
  const auto piece = [&](std::size_t j, Thresholded own) {
    if (own.left != coefficient(j, own)) return own.left < penalty.lower(j) ? -2 : 2;
    return penalty.l1()[j] == 0 ? 1 : int{own.left > 0} - int{own.left < 0};
  };
  Buffer<T> changes(alpha_.size());
  bool reshaped = system_ == nullptr;
  for (int round = 0; round < most_rounds; ++round) {
    Vector scales = scales_;
    for (std::size_t j = 0; j < scales.size(); ++j) {
      step_[j] = scales_[j] == 0 ? 0 : coefficient(j, thresholded_[j]) - theta[j];
      if (std::abs(piece(j, thresholded_[j])) != 1) scales[j] = 0;
    }
    if (reshaped) form_system(scales);
    step_.back() = 0;
    find_margins(step_, changes.data());
    for (std::size_t i = 0; i < alpha_.size(); ++i) {
      alpha_step_[i] = -(ridge() * alpha_[i] + slopes_[i] * share) / curvatures[i] - changes[i];
    }
    if (!factor(curvatures)) return false;
    solve(alpha_, theta);

    // The slope along the step is 0 at length 1, but for the coefficients that meet a corner.
    // The border's are solved exactly, and by convexity could only lower it.
    double curvature = 0;
    for (std::size_t i = 0; i < alpha_.size(); ++i)
      curvature += alpha_step_[i] * ridge() / curvatures[i] * alpha_step_[i];
    const auto slope_at = [&](double length) {
      double slope = (length - 1) * curvature;
      for (std::size_t j = 0; j < scales.size(); ++j) {
        if (scales_[j] == 0) continue;
        const double change = coefficient(j, moved(j, length)) - coefficient(j, thresholded_[j]);
        slope += (change - (scales[j] == 0 ? 0 : step_[j])) * step_[j] / metric(j);
      }
      return slope;
    };

    const auto keeps_pieces = [&](double length) {
      for (std::size_t j = 0; j < scales.size(); ++j) {
        if (piece(j, moved(j, length)) != piece(j, thresholded_[j])) return false;
      }
      return true;
    };
    reshaped = !keeps_pieces(1);
    const double length = reshaped ? first_rise(slope_at) : 1;
    axpy(length, alpha_step_, alpha_);
    for (std::size_t j = 0; j < scales.size(); ++j) thresholded_[j] = moved(j, length);
    if (reshaped) continue;

    for (std::size_t j = 0; j < scales.size(); ++j) {
      if (scales_[j] != 0) step_[j] = coefficient(j, thresholded_[j]) - theta[j];
    }
    std::ranges::fill(alpha_step_, 0);  // α is the model's now, however far θ goes towards it.
    return true;
  }
  return false;
}

/// At the minimum, ridge α + the rows' slopes = 0.
template <Real T>
bool DualNewton<T>::plan() {
  constexpr double least_curvature = 1e-100;  // Stands for none, and can be divided by.
  const auto& here = iterate_.here();
  const double share = 1 / problem_.statistics().total_weight;
  Vector curvatures(alpha_.size());
  for (std::size_t i = 0; i < alpha_.size(); ++i) {
    curvatures[i] = std::max(curvatures_[i] * share, least_curvature);
    alpha_step_[i] = -(ridge() * alpha_[i] + slopes_[i] * share) / curvatures[i];
  }
  if (!(thresholded_.empty() ? solve_and_refine(curvatures) : solve_thresholded(curvatures)))
    return false;

  double rise = 0;
  for (std::size_t j = 0; j < step_.size(); ++j) {
    step_[j] = thresholded_.empty() ? step_[j] : (here.theta[j] + step_[j]) - here.theta[j];
    rise += here.gradient[j] * step_[j] +
            problem_.penalty().l1_change(j, here.theta[j], here.theta[j] + step_[j]);
  }
  convergence_.observe(std::min(std::abs(rise) / 2, here.value));
  return true;
}

template <Real T>
Progress DualNewton<T>::step() {
  if (!sound_) return Progress::stuck;
  if (!std::exchange(begun_, true)) {
    evaluate();
    if (iterate_.settle(HUGE_VAL)) evaluate();
    if (!plan()) return Progress::stuck;
  }
  blocked_ =
      !iterate_.search(step_, thresholded_.empty() ? 1e12 : 1, false,
                       [&](ConstSpan theta, Span gradient) { return find_terms(theta, gradient); });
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
    trace += curvatures_[i] * share * system_->row_norm(i);
  Vector diagonal(step_.size());
  for (std::size_t j = 0; j < scales_.size(); ++j) {
    if (scales_[j] != 0) diagonal[j] = trace / metric(j) / static_cast<double>(scales_.size());
  }
  for (std::size_t k = 0; k < border_.size(); ++k) {
    const Vector& column = system_->border().columns[k];
    for (std::size_t i = 0; i < column.size(); ++i)
      diagonal[border_[k]] += curvatures_[i] * share * column[i] * column[i];
  }
  return diagonal;
}

/// Rows that K takes for dependent may not quite be, and a faint penalty lets that matter. The
/// gradient itself then shows it.
template <Real T>
bool DualNewton<T>::level(GapScale scale) const {
  if (dependent_rows_ == 0) return true;
  const auto& here = iterate_.here();
  const Vector curvatures = diagonal();
  double fall = 0;
  for (std::size_t j = 0; j < curvatures.size(); ++j) {
    const double slope = problem_.penalty().residual(j, here.theta[j], here.gradient[j]);
    if (curvatures[j] > 0) fall = std::max(fall, slope / curvatures[j] * slope);
  }
  return fall <= Gap<T>::none * scale.unit + 1e4 * scale.floor;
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
  // Rows that are all but dependent leave a decrement that no step can realise.
  if (!jumped && convergence_.idle_steps() >= 3 && iterate_.fits_exactly()) return conclude();
  if (!jumped && may_end && thresholded_.empty()) {
    const std::optional<double> share = iterate_.release_hinges();
    axpy(share.value_or(0), alpha_, alpha_);
    jumped = share.has_value();
  }
  if (!jumped && may_end) {
    // Rounding that would void the proof can also keep it out of reach.
    if (ridge() > 0 && iterate_.needs_double(scale)) return Progress::stuck;
    // With no penalty each row is fitted apart from the others, so none can hide another's slope.
    const double allowed = convergence_.allowed_gap(scale);
    if (ridge() == 0
            ? decrement <= allowed
            : level(scale) &&
                  decrement_proves(problem_, {here.theta, here.theta, step_, decrement}, allowed)) {
      // Float refuses dependent rows, so with no penalty it must have fitted them all.
      if (!iterate_.fits_exactly() && iterate_.needs_double(scale)) return Progress::stuck;
      if (convergence_.at_rounding(scale, convergence_.contraction()))
        iterate_.finish(step_, decrement);
      return conclude();
    }
  }
  if (!jumped && ridge() > 0 && convergence_.linear(here.value) && has_escapes(problem_.family())) {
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
  for (std::size_t i = 0; ridge() == 0 && i < alpha_.size(); ++i) {
    if (problem_.family().escape_direction(rows_.targets[i]) * margins_[i] <
        running * problem_.family().escape_length())
      continue;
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
