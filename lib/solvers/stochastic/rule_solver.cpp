#include "solvers/stochastic/rule_solver.hpp"

#include <algorithm>
#include <exception>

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
      loop_(rule, options, problem.size(), chosen_batch_size(problem, rule, options)),
      full_batch_(!ordered && loop_.batch_size() >= problem.statistics().rows &&
                  (options.sampling != Sampling::replacement || options.batch_size == full_batch)),
      shortcut_(problem, options),
      theta_(problem.start(options)),
      gradient_(full_batch_ ? problem.size() : 0) {
  std::ranges::transform(theta_, loop_.theta().begin(),
                         [](double value) { return static_cast<T>(value); });
  read_theta();
  loop_.adopt(problem.penalty());
  if (!full_batch_) loader();
  if (options.learning_rate) return;

  tuner_.emplace(problem, shortcut_, loop_, full_batch_ ? nullptr : &loader());
  start_tuner(std::holds_alternative<ZeroStart>(options.initial) ? problem.null_loss()
                                                                 : measured_loss());
}

template <Real T>
void RuleSolver<T>::start_tuner(double loss) {
  tuner_->start(
      loss, loss + problem_.penalty().value(theta_));  // NOLINT(bugprone-unchecked-optional-access)
  loop_.rates().base *= plateau_.factor;
  tuner_started_ = true;
}

template <Real T>
BatchLoader<T>& RuleSolver<T>::loader() {
  if (loader_) return *loader_;
  PreparedData<T>& data = problem_.data();
  BatchLoader<T>& made =
      loader_.emplace(data.rows(), data.statistics(), problem_.scaling(), data.threads());
  if (BatchReducer<T>::needed(data, loop_.batch_size(), made.row_bytes()))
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

  // Here and not in resume, because the ranks of a cluster must take the pass together.
  if (tuner_ && !tuner_started_) start_tuner(measured_loss());

  updates_before_ = observed_ = updates();
  updates_in_epoch_ =
      divide_up(order ? order->size() : problem_.statistics().rows, loop_.batch_size());
  if (recovers())
    tuner_->schedule(epochs_, updates_in_epoch_);  // NOLINT(bugprone-unchecked-optional-access)

  if (full_batch_ && !order) {
    full_batch_epoch();
  } else {
    stochastic_epoch(order);
  }
  finish_epoch();
}

template <Real T>
void RuleSolver<T>::full_batch_epoch() {
  const double now = loss();
  if (adaptive() && options_.standardize) {
    // Centring puts the intercept at its best from the start. Its gradient is then only rounding,
    // which these rules would blow up into whole steps.
    const double rounding = std::pow(double{std::numeric_limits<T>::epsilon()}, 0.8);
    const double noise = problem_.rounding_floor(theta_, now, rounding) + rounding * rounding * now;
    if (gradient_.back() * gradient_.back() <= problem_.curvature(now) * noise)
      gradient_.back() = 0;
  }
  loop_.apply(gradient_);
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

template <Real T>
void RuleSolver<T>::take(const RowRun<T>& run) {
  for (std::size_t first = 0; first < run.count;) {
    if (!reducer_) {
      Wide wanted = run.count - first;
      if (const std::size_t every = options_.record_every; every != 0) {
        wanted = std::min(wanted,
                          Wide{every - updates() % every} * loop_.batch_size() - loop_.pending());
      }
      const PackedRows<T> rows = run.get(first, static_cast<std::size_t>(wanted), 0);
      loop_.advance(rows);
      first += rows.visit.count;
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
  read_theta();

  if (const auto* plateau = std::get_if<Plateau>(&loop_.rates().schedule)) {
    const double before = plateau_.factor;
    plateau_.observe(*plateau, value());
    if (plateau_.factor != before) loop_.rates().base *= plateau->factor;
  }
  if (tuner_ && recovers() && RateTuner<T>::cycle_ends(epochs_)) {
    // A full batch needs the loss anyway. Otherwise the shortcut's rounding would depend on what
    // else had been evaluated, and the rates with it.
    const double reached = full_batch_ ? loss() : measured_loss();
    tuner_->turn(epochs_, reached, reached + problem_.penalty().value(theta_));
    if (!std::ranges::equal(theta_, loop_.theta())) read_theta();
  }
}

template <Real T>
void RuleSolver<T>::read_theta() {
  std::ranges::copy(loop_.theta(), theta_.begin());
  loss_ = measured_loss_ = std::nullopt;
}

template <Real T>
double RuleSolver<T>::loss() {
  if (loss_) return *loss_;
  if (measured_loss_ && !full_batch_) return *measured_loss_;
  loss_ = shortcut_.loss(epochs_, theta_, gradient_);
  if (!shortcut_.estimated()) measured_loss_ = loss_;
  return *loss_;
}

template <Real T>
double RuleSolver<T>::measured_loss() {
  if (!measured_loss_) measured_loss_ = problem_.loss(theta_);
  return *measured_loss_;
}

template <Real T>
double RuleSolver<T>::measured_value() {
  return measured_loss() + problem_.penalty().value(theta_);
}

template <Real T>
Vector RuleSolver<T>::settled_theta() {
  if (!tuner_ || !tuner_started_ || !recovers() || epochs_ == 0 || value() <= tuner_->cycle_value())
    return {};
  return {tuner_->cycle_theta().begin(), tuner_->cycle_theta().end()};
}

template <Real T>
std::string_view RuleSolver<T>::name() const {
  const RuleTraits& traits = loop_.rule().traits();
  return full_batch_ ? traits.full_batch_name : traits.name;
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
  shortcut_.transfer(archive);
  if (tuner_) archive.optional(tuner_started_, [&](Archive& part) { tuner_->transfer(part); });
}

template class RuleSolver<float>;
template class RuleSolver<double>;

}  // namespace descent::detail
