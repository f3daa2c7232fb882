#include "solvers/online/filter.hpp"

#include <algorithm>
#include <cmath>

#include "objective/link.hpp"
#include "runtime/require.hpp"
#include "solvers/online/one_row.hpp"
#include "solvers/stochastic/rule_traits.hpp"

namespace descent::detail {
namespace {

/// Past this the triangle leaves the second cache of a modest core, and a row takes microseconds.
constexpr std::size_t most_full_columns = 256;

/// Enough to leave two sound ones after a wild value.
constexpr std::uint64_t first_moves = 4;

bool asks_for_first_order(const Options& options) {
  const auto finite = [](double bound) { return std::isfinite(bound); };
  return named_rule(options.optimizer) || options.l1 > 0 ||
         std::ranges::any_of(options.lower, finite) || std::ranges::any_of(options.upper, finite) ||
         options.schedule || options.batch_size.value_or(1) != 1;
}

bool wants_diagonal(std::size_t columns, const Options& options) {
  return asks_for_first_order(options) || is_wide(columns, options);
}

/// A link does its turning within about 2 of zero. Any other margin may be of any size, but the
/// prior must hold collinear columns back from fitting their rounding.
template <Real T>
double prior_variance(const Family& family, bool exact) {
  if (!family.properties().identity_link) return 4;
  return !exact ? 1e6 : std::same_as<T, float> ? 1e8 : 1e12;
}

}  // namespace

bool is_wide(std::size_t columns, const Options& options) {
  const bool exact = options.memory == forever && properties_of(options.loss).quadratic &&
                     !asks_for_first_order(options);
  return columns > most_full_columns && !exact;
}

template <Real T>
Filter<T>::Filter(std::size_t columns, const Options& options)
    : options_(options),
      family_(make_family(options.loss)),
      penalties_(options, columns),
      fit_(columns, wants_diagonal(columns, options)),
      exact_(options.memory == forever && family_->properties().quadratic && !fit_.diagonal()),
      prior_(prior_variance<T>(*family_, exact_)),
      forgetting_(options.memory == forever ? 0
                  : options.memory          ? 1 / static_cast<double>(*options.memory - 1)
                                            : 1 / usual_memory()),
      row_(columns),
      step_(options.loss, exact_),
      starts_(columns, exact_ ? 1 : first_moves, !options.intercept),
      stalls_(columns),
      priors_(columns),
      growing_(fit_.diagonal() ? columns : 0),
      l1_slopes_(fit_.diagonal() ? columns : 0),
      penalised_weights_(fit_.diagonal() ? 0 : columns) {
  if (options.schedule) schedule_ = Rates{*options.schedule, 1};
  const auto* start = std::get_if<Parameters>(&options.initial);
  if (start != nullptr) {
    require_size("initial.coefficients", start->coefficients.size(), columns);
    std::ranges::copy(start->coefficients, fit_.coefficients().begin());
    fit_.intercept = options.intercept ? start->intercept : 0;
  }
  confine();
  begin(start != nullptr ? usual_memory() : 0);
}

/// Moves the coefficients into their bounds. The margin at the means stays as it is.
template <Real T>
void Filter<T>::confine() {
  for (std::size_t j = 0; penalties_.bounded() && j < fit_.columns(); ++j) {
    double& coefficient = fit_.coefficients()[j];
    const double within = penalties_.confined(j, coefficient);
    fit_.intercept -= (within - std::exchange(coefficient, within)) * fit_.means()[j];
  }
}

/// It costs half a percent in loss.
template <Real T>
double Filter<T>::usual_memory() const {
  return 100 * static_cast<double>(fit_.columns() + 1);
}

/// It touches no column's memory, which a sparse stream never needs.
template <Real T>
void Filter<T>::begin(double trusted_rows) {
  trusted_rows_ = trusted_rows;
  step_.restart(trusted_rows == 0 ? prior_ : 0);
}

/// Keeps the model, and forgets the curvature.
template <Real T>
void Filter<T>::restart(double trusted_rows) {
  weight_ = 0;
  steps_ = 0;
  for (const std::span<double> values :
       {fit_.variances(), fit_.ceilings(), std::span<double>(priors_),
        std::span<double>(l1_slopes_), std::span<double>(penalised_weights_)})
    std::ranges::fill(values, 0);
  gain_ = {};
  growing_.restart();
  starts_.restart();
  begin(trusted_rows);
}

template <Real T>
double Filter<T>::first_variance(double margin, double target) const {
  if (trusted_rows_ == 0) return prior_;
  // Either the target or the prediction may be wild.
  const double mean = std::min(target, mean_at(options_.loss, margin));
  const double curvature = family_->properties().identity_link ? 1 : family_->curvature(1, mean);
  return 1 / (trusted_rows_ * std::max(1.0, curvature));
}

/// Gives a prior to the intercept at the first row, and to each column when it first moves. Returns
/// whether any changed.
template <Real T>
[[gnu::noinline]] bool Filter<T>::start_columns(const T* row, double margin, double target,
                                                double weight) {
  constexpr double wild = 1000;  // So much narrower a prior came from a wild value.
  const auto unit = [&] { return weight * step_.typical_curvature(); };
  bool changed = steps_ == 0;
  if (changed) {
    starts_.take_first_row(row);
    if (options_.intercept) {
      std::copy_n(row, fit_.columns(), fit_.means().begin());
      fit_.intercept_variance = first_variance(margin, target) / unit();
    }
  }
  starts_.observe(row, [&](const Move& move) {
    if (trusted_rows_ != 0 && !move.settled) return;  // A trusted coefficient can wait.
    const std::size_t j = move.column;
    const double scale = 1 / (unit() * move.scale * move.scale);
    if (!(scale > 0 && std::isfinite(wild * prior_ * scale))) return;
    const bool widens = prior_ * scale > wild * priors_[j];
    if (!widens && trusted_rows_ == 0) return;
    if (widens && priors_[j] != 0) fit_.means()[j] = move.last_value;
    fit_.ceilings()[j] = priors_[j] = prior_ * scale;
    // A link's whole margin has that variance, however many columns add to it.
    const bool shared = trusted_rows_ == 0 && !family_->properties().identity_link;
    const double share = shared ? std::min(1.0, 4 / static_cast<double>(move.company)) : 1;
    fit_.reset_column(j, share * first_variance(margin, target) * scale);
    changed = true;
  });
  return changed;
}

/// False for a row that is set aside. Otherwise it is counted, and the fit holds its projection.
template <Real T>
bool Filter<T>::weigh(const T* row, Projection found, double target, double weight, double offset,
                      RowEffect& effect) {
  found.margin += offset;
  if (weight == 0 || !std::isfinite(found.margin) || step_.only_sizes_errors(found.margin - target))
    return false;
  if ((steps_ == 0 || starts_.any_young()) && start_columns(row, found.margin, target, weight))
    found.variance = fit_.project(row).variance;
  if (!std::isfinite(found.variance)) return false;
  if (fit_.diagonal()) found.variance *= gain_.gain();
  effect = step_(found, target, weight);
  if (!std::isfinite(effect.step)) return false;
  ++steps_;
  weight_ += weight;
  return true;
}

template <Real T>
void Filter<T>::apply(const RowEffect& effect, double growth, bool moves) {
  fit_.correct(moves ? effect.step : 0, effect.information, growth);
  if (options_.l2 == 0 || fit_.columns() == 0) return;

  // The columns take turns, since each costs as much as a row.
  const std::size_t j = steps_ % fit_.columns();
  const double l2 = options_.l2 * penalties_.factor(j);
  if (priors_[j] != 0 && l2 != 0)
    fit_.penalise(j, l2 * (weight_ - std::exchange(penalised_weights_[j], weight_)), moves);
}

/// `share` is the schedule's.
template <Real T>
void Filter<T>::apply_first_order(const RowEffect& effect, double share, double growth) {
  const double factor = share * gain_.gain();
  const double trend = fit_.trend();
  double penalty_trend = 0;
  const Shrinkage shrinkage{factor * effect.rate,
                            options_.l1,
                            options_.l2,
                            std::min(static_cast<double>(steps_), usual_memory()),
                            l1_slopes_.data(),
                            &penalty_trend,
                            penalties_.factors.data(),
                            penalties_.lower.data(),
                            penalties_.upper.data()};
  const bool penalised = options_.l1 > 0 || options_.l2 > 0 || penalties_.bounded();
  fit_.correct_diagonal(factor * effect.step, factor * (effect.step - effect.damping * trend),
                        effect.information, growth, penalised ? &shrinkage : nullptr);
  growing_.add_row(effect.information, growth);
  if (steps_ % StallWatch::rows_apart == 0 || steps_ < StallWatch::rows_apart) {
    growing_.shrink(fit_,
                    step_.dispersion() * gain_.gain() * weight_ / static_cast<double>(steps_));
    confine();
  }
  if (effect.step == 0) return;
  const double slope = -effect.step / effect.rate;
  gain_.observe(slope, trend, penalty_trend, step_.typical_slope());
}

/// Forgetting would wind P up wherever the rows have stopped varying, and the next row to vary
/// there would then throw the model. So past 10⁵ times its least, D grows far more slowly.
template <Real T>
[[gnu::noinline]] void Filter<T>::review(const T* row, const RowEffect& effect, double forgetting) {
  constexpr double headroom = 1e5;
  constexpr std::size_t rows_apart = 8 * StallWatch::rows_apart;
  const Stall stall = stalls_.observe(row, effect, forgetting, fit_.variances());
  if (stall == Stall::lost) {
    std::ranges::fill(fit_.coefficients(), 0);
    fit_.intercept = 0;
    confine();
  }
  if (stall != Stall::none)
    return restart(stall == Stall::lost ? 0 : static_cast<double>(fit_.columns() + 1));
  for (std::size_t j = 0; steps_ % rows_apart == 0 && j < fit_.columns(); ++j) {
    double& ceiling = fit_.ceilings()[j];
    ceiling = std::min({ceiling * (1 + forgetting), headroom * fit_.variances()[j], priors_[j]});
  }
}

template <Real T>
[[gnu::flatten]] bool Filter<T>::learn(const T* row, T target, T weight, T offset,
                                       std::uint64_t index) {
  const Projection found = fit_.project(row);
  const auto finite = [](T value) { return std::isfinite(value); };
  if (!std::isfinite(found.margin) && !std::all_of(row, row + fit_.columns(), finite)) return false;
  const double share =
      schedule_ ? std::min(1.0, schedule_->at(index / options_.batch_size.value_or(1))) : 1;

  RowEffect effect;
  if (!weigh(row, found, target, weight, offset, effect)) return true;

  const double forgetting = options_.memory ? forgetting_ : forgetting_ * effect.news;
  if (fit_.diagonal()) {
    apply_first_order(effect, share, 1 + forgetting);
  } else {
    apply(effect, 1 + forgetting, true);
  }
  if (steps_ % StallWatch::rows_apart == 0 && forgetting_ != 0) review(row, effect, forgetting);
  return true;
}

template <Real T>
template <class Visit>
void Filter<T>::for_each_row(const Data<T>& chunk, Visit visit) {
  for (std::size_t i = 0; i < chunk.rows(); ++i)
    visit(dense_row(chunk.features, i, row_.data()), chunk.targets[i], weight_of(chunk, i),
          offset_of(chunk, i));
}

template <Real T>
void Filter<T>::learn(const Data<T>& chunk, std::uint64_t index) {
  for_each_row(chunk, [&](const T* row, T target, T weight, T offset) {
    learn(row, target, weight, offset, index++);
  });
}

template <Real T>
void Filter<T>::take_curvature(const Data<T>& rows) {
  restart(0);
  for_each_row(rows, [&](const T* row, T target, T weight, T offset) {
    RowEffect effect;
    if (!weigh(row, fit_.project(row), target, weight, offset, effect)) return;
    if (!fit_.diagonal()) return apply(effect, 1, false);
    fit_.correct_diagonal(0, 0, effect.information, 1, nullptr);
    growing_.add_row(effect.information, 1);
  });
}

template <Real T>
T Filter<T>::margin(const MatrixView<T>& one_row) const {
  double sum = 0;
  for_each_stored(one_row, 0, [&](std::size_t j, T x) { sum += fit_.coefficient(j) * x; });
  return static_cast<T>(sum + fit_.intercept);
}

template <Real T>
void Filter<T>::transfer(Archive& archive) {
  fit_.transfer_model(archive);
  archive.optional(has_curvature_, [&](Archive& part) {
    fit_.transfer_curvature(part);
    step_.transfer(part);
    starts_.transfer(part);
    stalls_.transfer(part);
    gain_.transfer(part);
    part.field("filter.priors", priors_);
    growing_.transfer(part);
    part.field("filter.l1_slopes", l1_slopes_);
    part.field("filter.penalised_weights", penalised_weights_);
    part.field("filter.trusted_rows", trusted_rows_);
    part.field("filter.weight", weight_);
    part.field("filter.steps", steps_);
  });
}

template <Real T>
void Filter<T>::resume(std::uint64_t rows) {
  if (std::exchange(has_curvature_, true)) return starts_.resume();
  const bool settled = static_cast<double>(rows) >= usual_memory() / 10 ||
                       std::holds_alternative<Parameters>(options_.initial);
  restart(settled ? usual_memory() : 0);
}

template class Filter<float>;
template class Filter<double>;

}  // namespace descent::detail
