#include "solvers/stochastic/rule_solver.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "data/checks.hpp"
#include "runtime/require.hpp"

namespace descent::detail {
namespace {

template <Real T>
std::size_t chosen_batch_size(Problem<T>& problem, const Rule& rule, const Options& options) {
  // With a row for each rank, no synchronous step is empty.
  const Cluster* cluster = problem.data().rows().cluster();
  return std::max(options.batch_size.value_or(traits_of(rule).batch_size),
                  cluster ? cluster->size() : 1);
}

}  // namespace

template <Real T>
RuleSolver<T>::RuleSolver(Problem<T>& problem, const Rule& rule, const Options& options,
                          bool ordered, Observer observer)
    : problem_(problem),
      options_(options),
      observer_(std::move(observer)),
      loop_(rule, options,
            ParameterLayout::for_rows<T>(problem.shape(), problem.statistics().sparse),
            problem.penalty(), chosen_batch_size(problem, rule, options)),
      full_batch_(!ordered && loop_.batch_size() >= problem.statistics().rows &&
                  (options.sampling != Sampling::replacement || options.batch_size == full_batch)),
      shortcut_(problem, options),
      gradient_(problem.size()),
      iterate_(full_batch_ && options.average ? problem.size() : 0) {
  if (!options.learning_rate || !std::holds_alternative<Parameters>(options.initial))
    null_fit_ = problem.robust_null_fit();
  if (options.average) average_.emplace(problem.size());
  theta_ = problem.start(options, null_fit_);
  for (double& value : theta_) value = static_cast<T>(value);
  set_theta(theta_);
  // Sparse rows need no packing, and a checkpoint may have state from an order of them.
  if (!full_batch_ || (problem.statistics().sparse && problem.data().rows().local())) loader();
  if (full_batch_ && !average_ && !shortcut_.enabled() && ColumnSweep<T>::suits(problem))
    columns_.emplace(problem);
  if (!options.learning_rate)
    tuner_.emplace(problem, shortcut_, loop_, full_batch_ ? nullptr : &loader(), options.average);
}

template <Real T>
void RuleSolver<T>::start_tuner() {
  // By θ and not by the options, which a checkpoint need not share.
  const ConstSpan coefficients = ConstSpan(theta_).first(theta_.size() - 1);
  const bool at_null_fit =
      std::ranges::all_of(coefficients, [](double value) { return value == 0; }) &&
      theta_.back() == static_cast<T>(null_fit_.intercept);
  const double loss = at_null_fit                   ? null_fit_.loss
                      : problem_.resists_outliers() ? problem_.robust_progress(theta_, theta_).loss
                                                    : measured_loss();
  tuner_->start(theta_, loss, null_fit_.loss);
  loop_.rates().base *= plateau_.factor;
  tuner_started_ = true;
}

template <Real T>
BatchLoader<T>& RuleSolver<T>::loader() {
  if (loader_) return *loader_;
  PreparedData<T>& data = problem_.data();
  BatchLoader<T>& made =
      loader_.emplace(data.rows(), data.statistics(), problem_.scaling(), data.threads());
  const Statistics& statistics = data.statistics();
  const bool saga = std::holds_alternative<Saga>(options_.optimizer) && !full_batch_;
  if (saga) {
    made.identify_rows();
    loop_.remember_slopes(statistics.local_rows, statistics.rows);
  }
  if (statistics.sparse) {
    loop_.expect_sparse_rows(
        {problem_.scaling(), problem_.penalty(), problem_.spec().weight_scale, statistics.centres,
         saga ? std::span(data.fills()) : std::span<const float>(), problem_.shape().outputs});
  }
  if (BatchReducer<T>::needed(loop_, data, made.row_bytes()))
    reducer_.emplace(loop_, data, made.row_bytes());
  return made;
}

template <Real T>
void RuleSolver<T>::run_epoch(std::optional<std::span<const std::size_t>> order) {
  const Rows<T>& rows = problem_.data().rows();
  if (order && (!rows.in_memory() || rows.cluster() != nullptr)) {
    throw Error("an order of rows needs them all in memory, in one process");
  }
  if (order) check_rows(*order, problem_.statistics().rows);

  // Here its passes can be cancelled, and the ranks of a cluster take them together.
  if (tuner_ && !tuner_started_) start_tuner();

  updates_before_ = observed_ = updates();
  updates_in_epoch_ =
      divide_up(order ? order->size() : problem_.statistics().rows, loop_.batch_size());
  if (recovers()) tuner_->schedule(epochs_, updates_in_epoch_);
  if (average_)
    average_->start_epoch(updates_in_epoch_, loop_.batch_size(),
                          updates_to_repay_a_sweep(problem_.statistics(), loop_.batch_size()));

  if (full_batch_ && !order) {
    columns_ ? epoch_by_columns(*columns_) : full_batch_epoch();
  } else {
    stochastic_epoch(order);
  }
  finish_epoch();
}

/// Centring puts the intercept at its best from the start. Its gradient is then only rounding,
/// which adaptive rules would blow up into whole steps.
template <Real T>
void RuleSolver<T>::ignore_rounding(double& intercept_slope, double loss) const {
  if (!adaptive() || !options_.standardize) return;
  const double rounding = std::pow(double{std::numeric_limits<T>::epsilon()}, 0.8);
  const double noise = problem_.rounding_floor(theta_, loss, rounding) + rounding * rounding * loss;
  if (intercept_slope * intercept_slope <= problem_.curvature(loss) * noise) intercept_slope = 0;
}

template <Real T>
void RuleSolver<T>::full_batch_epoch() {
  if (average_) loop_.read(iterate_);
  const double now = average_ ? shortcut_.loss(epochs_, iterate_, gradient_) : loss();
  for (std::size_t k = 0; k < problem_.shape().outputs; ++k)
    ignore_rounding(gradient_[problem_.shape().intercept(k)], now);
  loop_.apply(gradient_);
  after_update();
}

/// Each band of columns is updated as soon as its gradient is known, and is added to the next
/// epoch's margins while it is still in cache.
template <Real T>
void RuleSolver<T>::epoch_by_columns(ColumnSweep<T>& columns) {
  const double now = loss();
  ignore_rounding(columns.intercept_slope(), now);
  loop_.start_update();
  columns.run([&](std::size_t first, ConstSpan gradient, Span next) {
    loop_.update_part(first, gradient);
    std::ranges::copy(loop_.theta().subspan(first, next.size()), next.begin());
  });
  after_update();
}

template <Real T>
void RuleSolver<T>::stochastic_epoch(std::optional<std::span<const std::size_t>> order) {
  BatchLoader<T>& rows = loader();
  Cluster* cluster = problem_.data().rows().cluster();
  const auto take_run = [&](const RowRun<T>& run) { take(run); };
  if (reducer_) reducer_->start_epoch();

  // A rank whose source fails still joins the epoch's remaining steps, or the others would wait.
  std::exception_ptr failure;
  try {
    const std::uint64_t stream = epochs_ + (cluster ? std::uint64_t{cluster->rank()} << 40 : 0);
    order ? rows.epoch(*order, take_run)
          : rows.epoch(options_.sampling, Random(options_.seed, stream), take_run);
  } catch (...) {
    if (cluster == nullptr) throw;
    failure = std::current_exception();
  }

  while (reducer_ && reducer_->batch_left()) {
    reducer_->finish_batch(whole_rows());
    after_update();
  }
  loop_.finish_batch(whole_rows());
  after_update();
  if (cluster != nullptr) {
    cluster->together([&] {
      if (failure) std::rethrow_exception(failure);
    });
  }
}

/// The loop stops for each record, and for each sample of the average.
template <Real T>
std::size_t RuleSolver<T>::rows_to_next_stop(std::size_t most) const {
  Wide rows = most;
  const auto stop_every = [&](std::uint64_t every, std::uint64_t done) {
    rows = std::min(rows, Wide{every - done % every} * loop_.batch_size() - loop_.pending());
  };
  if (options_.record_every != 0) stop_every(options_.record_every, updates());
  if (average_) stop_every(average_->spacing(), updates() - updates_before_);
  return static_cast<std::size_t>(rows);
}

template <Real T>
void RuleSolver<T>::take(const RowRun<T>& run) {
  for (std::size_t first = 0; first < run.count;) {
    if (!reducer_) {
      first += run.with_rows(
          first, rows_to_next_stop(run.count - first), 0,
          [&](const auto& rows, const std::size_t* ids) { loop_.advance(rows, ids); });
    } else if (reducer_->batch_full()) {
      reducer_->finish_batch(whole_rows());
    } else {
      first += reducer_->add(run, first);
    }
    after_update();
  }
}

template <Real T>
void RuleSolver<T>::after_update() {
  if (average_)
    average_->observe(updates() - updates_before_, std::span<const T>(loop_.theta()),
                      loop_.layout());
  if (options_.record_every == 0 || updates() == observed_ ||
      updates() % options_.record_every != 0)
    return;
  observed_ = updates();
  read_theta();
  observer_(static_cast<double>(epochs_) + static_cast<double>(observed_ - updates_before_) /
                                               static_cast<double>(updates_in_epoch_));
}

template <Real T>
void RuleSolver<T>::finish_epoch() {
  ++epochs_;
  rate_ = loop_.take_first_rate();
  if (average_) average_->finish_epoch();
  read_theta();

  if (const auto* plateau = std::get_if<Plateau>(&loop_.rates().schedule)) {
    const double before = plateau_.factor;
    plateau_.observe(*plateau, value());
    if (plateau_.factor != before) loop_.rates().base *= plateau->factor;
  }
  if (recovers() && RateTuner<T>::cycle_ends(epochs_)) turn_cycle();
}

template <Real T>
void RuleSolver<T>::turn_cycle() {
  // A full batch needs the loss anyway. Otherwise the shortcut's rounding would depend on what else
  // had been evaluated, and the rates with it.
  if (!full_batch_) measured_loss_ = problem_.loss(theta_, gradient_);
  const double reached = full_batch_ ? loss() : measured_loss();
  RateTuner<T>& tuner = *tuner_;
  const CycleOutcome outcome = tuner.turn(epochs_, theta_, reached, gradient_);
  if (outcome == CycleOutcome::bad) {
    set_theta(tuner.cycle_theta());
    loop_.forget_slopes();
  }
  // While the loss falls that fast, old iterates only hold the average back.
  if (outcome == CycleOutcome::halved_loss && average_) average_->restart(theta_);
}

template <Real T>
void RuleSolver<T>::set_theta(ConstSpan theta) {
  loop_.write(theta);
  if (average_) average_->restart(theta);
  read_theta();
}

template <Real T>
void RuleSolver<T>::read_theta() {
  if (average_) {
    average_->read(theta_);
  } else {
    loop_.read(theta_);
  }
  loss_ = measured_loss_ = std::nullopt;
}

template <Real T>
double RuleSolver<T>::loss() {
  if (loss_) return *loss_;
  if (columns_ || (measured_loss_ && !full_batch_)) return measured_loss();
  loss_ = shortcut_.loss(epochs_, theta_, full_batch_ && !average_ ? Span(gradient_) : Span());
  if (!shortcut_.estimated()) measured_loss_ = loss_;
  return *loss_;
}

template <Real T>
double RuleSolver<T>::measured_loss() {
  if (!measured_loss_) measured_loss_ = columns_ ? columns_->loss(theta_) : problem_.loss(theta_);
  return *measured_loss_;
}

template <Real T>
double RuleSolver<T>::measured_value() {
  return measured_loss() + problem_.penalty().value(theta_);
}

template <Real T>
Vector RuleSolver<T>::settled_theta() {
  if (!tuner_ || !tuner_started_ || !recovers() || epochs_ == 0) return {};
  return tuner_->above_cycle(theta_, loss()) ? tuner_->cycle_theta() : Vector();
}

template <Real T>
std::string_view RuleSolver<T>::name() const {
  const RuleTraits& traits = loop_.rule().traits();
  if (full_batch_) return traits.full_batch_name;
  return loop_.remembers_slopes() ? descent::name(options_.optimizer) : traits.name;
}

template <Real T>
std::size_t RuleSolver<T>::batch_size() const {
  return std::min(loop_.batch_size(), problem_.statistics().rows);
}

template <Real T>
void RuleSolver<T>::transfer(Archive& archive) {
  archive.field("epochs", epochs_);
  archive.field("plateau.factor", plateau_.factor);
  archive.field("plateau.best", plateau_.best);
  archive.field("plateau.epochs", plateau_.epochs);
  archive.field("plateau.stale", plateau_.stale);
  loop_.transfer(archive);
  // One rank's checkpoint serves them all, so it cannot have their rows' slopes.
  if (problem_.data().rows().cluster() == nullptr) loop_.transfer_slopes(archive);
  shortcut_.transfer(archive);
  if (average_) average_->transfer(archive);
  if (tuner_) archive.optional(tuner_started_, [&](Archive& part) { tuner_->transfer(part); });
}

template <Real T>
void RuleSolver<T>::resume() {
  loop_.resume();
  if (average_) average_->drop_epoch();
  read_theta();
}

template class RuleSolver<float>;
template class RuleSolver<double>;

}  // namespace descent::detail
