#include <algorithm>
#include <cmath>
#include <descent/fit.hpp>
#include <limits>

#include "fit/checkpoint.hpp"
#include "fit/fingerprint.hpp"
#include "fit/stopping.hpp"
#include "fit/stopwatch.hpp"
#include "runtime/require.hpp"
#include "solvers/exact/auto_solver.hpp"
#include "solvers/stochastic/rule_solver.hpp"

namespace descent {
namespace detail {
namespace {

constexpr double default_rule_tolerance = 5e-4;

/// The rule to run; nothing for Auto's own solver. Adam is the one least hurt by a poor rate.
std::optional<Rule> chosen_rule(const Options& options, bool ordered) {
  if (const auto rule = named_rule(options.optimizer)) return rule;
  const bool stochastic = options.learning_rate || options.schedule || options.average || ordered ||
                          options.batch_size.value_or(full_batch) != full_batch;
  return stochastic ? std::optional<Rule>(Adam{}) : std::nullopt;
}

template <Real T>
PreparedData<T> examine(Rows<T> rows, const Options& options, bool by_rule) {
  validate(options);
  const auto count = rows.in_memory() && rows.cluster() == nullptr
                         ? std::optional(rows.in_memory()->rows())
                         : std::nullopt;
  // A derived rate has several uses for XᵀX, which costs little more than the pass when narrow.
  const bool with_products = by_rule ? !options.learning_rate && rows.columns() <= 32
                                     : wants_products(options, rows.columns(), count);
  return {std::move(rows), *make_family(options.loss), with_products, options.threads};
}

Spread chosen_spread(const Options& options, bool by_rule) {
  if (by_rule && !options.standardize) return Spread::none;
  return options.learning_rate ? Spread::deviation : Spread::size;
}

}  // namespace
}  // namespace detail

template <Real T>
class Trainer<T>::Run {
 public:
  Run(detail::Rows<T> rows, Options options, Hooks<T> hooks)
      : options_(std::move(options)),
        hooks_(std::move(hooks)),
        rule_(detail::chosen_rule(options_, hooks_.order != nullptr)),
        data_(detail::examine(std::move(rows), options_, rule_.has_value())),
        problem_(data_, options_, detail::chosen_spread(options_, rule_.has_value())),
        losses_(options_, detail::LossWatch::Risk::overflow),
        validation_watch_(options_, problem_.size()) {
    if (hooks_.validation) examine_validation(*hooks_.validation);
    if (!rule_) {
      solver_ =
          make_auto(problem_, options_, problem_.start(options_), options_.tolerance.value_or(0));
      return;
    }
    auto method =
        std::make_unique<detail::RuleSolver<T>>(problem_, *rule_, options_, hooks_.order != nullptr,
                                                [this](double epochs) { record(epochs); });
    using Risk = detail::LossWatch::Risk;
    losses_ = {options_, method->recovers()   ? Risk::none
                         : method->adaptive() ? Risk::overflow
                                              : Risk::growth};
    const bool from_zero = std::holds_alternative<ZeroStart>(options_.initial);
    losses_.start(std::max(problem_.null_loss(), from_zero ? 0 : method->measured_value()));
    solver_ = std::move(method);
  }

  [[nodiscard]] detail::Solver& method() { return *solver_; }

  void run_epoch() {
    solver_->run_epoch(hooks_.order ? std::optional(hooks_.order(solver_->epochs()))
                                    : std::nullopt);
  }

  Result<T> run() {
    Result<T> result;
    recording_ = options_.record_every != 0;
    if (recording_ && solver_->updates() == 0) record(0);

    std::optional<detail::Ending> ending;
    while (!ending && solver_->epochs() < options_.max_epochs) {
      run_epoch();
      if (!rule_ && recording_ && solver_->updates() % options_.record_every == 0)
        record(static_cast<double>(solver_->epochs()));
      ending = review_epoch(result.history);
    }
    recording_ = false;
    result.trace = std::exchange(trace_, {});
    conclude(ending.value_or(detail::ending_for(Status::max_epochs)), result);
    return result;
  }

  [[nodiscard]] Model<T> model(detail::ConstSpan theta) const {
    Model<T> made{.loss = options_.loss};
    detail::to_model(problem_.scaling(), theta, made);
    return made;
  }

  [[nodiscard]] double to_objective(double value) const {
    return value + data_.statistics().perfect_loss;
  }

  std::vector<std::byte> checkpoint() {
    return detail::save_checkpoint({"trainer", sizeof(T)}, options_,
                                   [&](detail::Archive& archive) { transfer(archive); });
  }

  void restore(std::span<const std::byte> checkpoint) {
    detail::restore_checkpoint(checkpoint, {"trainer", sizeof(T)}, options_,
                               [&](detail::Archive& archive) { transfer(archive); });
    solver_->resume();
  }

 private:
  static Parameters parameters_of(const Model<T>& model) {
    return {{model.coefficients.begin(), model.coefficients.end()}, model.intercept};
  }

  void examine_validation(const Data<T>& data) {
    try {
      validation_.emplace(detail::Rows<T>(data, hooks_.cluster), problem_.family(), false,
                          options_.threads);
      detail::require_size("a row", validation_->statistics().columns, data_.statistics().columns);
      validation_sweep_.emplace(*validation_, problem_.family());
    } catch (const Error& error) {
      throw Error(std::string("in the validation data, ") + error.what());
    }
  }

  void transfer(detail::Archive& archive) {
    fingerprint_.transfer(archive, data_);
    const std::uint64_t ordered = hooks_.order ? 1 : 0;
    detail::Archive::require_same(archive.matches("ordered", ordered),
                                  "options: only one has an order of rows");
    solver_->transfer(archive);
    losses_.transfer(archive);
    validation_watch_.transfer(archive);
  }

  void record(double epochs) {
    if (!recording_) return;
    const double seconds = clock_.seconds();
    trace_.push_back({solver_->updates(), epochs, to_objective(solver_->value()), seconds,
                      parameters_of(model(solver_->theta()))});
    clock_.rewind_to(seconds);
  }

  /// Adds the epoch to the history, and applies the stopping rules.
  std::optional<detail::Ending> review_epoch(std::vector<Epoch>& history) {
    const double value = solver_->value();
    std::optional<detail::Ending> ending = losses_.observe(value);
    std::optional<double> validation_loss;
    if (validation_ && validation_sweep_) {
      validation_loss = problem_.loss_on(*validation_sweep_, solver_->theta()) +
                        validation_->statistics().perfect_loss;
      auto stale = validation_watch_.observe(*validation_loss, solver_->theta());
      if (!ending) ending = std::move(stale);
    }
    if (auto verdict = find_verdict(value)) ending = std::move(verdict);

    const Epoch& epoch =
        history.emplace_back(Epoch{solver_->epochs(), solver_->updates(), to_objective(value),
                                   solver_->rate(), clock_.seconds(), validation_loss});
    double stop = 0;
    data_.rows().together([&] { stop = hooks_.on_epoch && !hooks_.on_epoch(epoch) ? 1 : 0; });
    data_.rows().max_over_ranks({&stop, 1});
    return !ending && stop != 0 ? detail::ending_for(Status::stopped) : ending;
  }

  /// Whether the run is at the minimum, or has none to reach.
  std::optional<detail::Ending> find_verdict(double value) {
    const bool endless = options_.tolerance == 0.0;
    if (const auto verdict = solver_->verdict()) {
      if (endless && (verdict == Status::converged || verdict == Status::max_epochs))
        return std::nullopt;
      if (verdict != Status::max_epochs) return detail::ending_for(*verdict);
      return detail::Ending{
          *verdict,
          "rounding stopped all progress short of the minimum; set l2 above 0, or fit in double"};
    }
    if (!rule_ || endless || !std::isfinite(value)) return std::nullopt;

    // Neither a small change nor a small gradient shows that a rule is near the minimum, so Auto's
    // solver finds out where that is, once the value has stopped falling fast.
    const double tolerance = options_.tolerance.value_or(detail::default_rule_tolerance);
    if (!minimum_ && (losses_.last_fall() < 0.1 + tolerance || value == 0))
      minimum_ = find_minimum(tolerance);
    if (!minimum_) return std::nullopt;
    if (minimum_->status == Status::separable) return detail::ending_for(Status::separable);
    const double gap = problem_.resists_outliers()
                           ? problem_.robust_progress(minimum_->theta, solver_->theta()).rise
                           : value - minimum_->value;
    if (minimum_->status == Status::converged && gap <= minimum_->allowance)
      return detail::ending_for(Status::converged);
    return std::nullopt;
  }

  struct Goal {
    Status status;
    detail::Vector theta;
    double value;
    double allowance;  ///< How far above that counts as converged.
  };

  Goal find_minimum(double tolerance) {
    detail::Problem<T> problem(data_, options_, detail::Spread::size);
    const auto solver = make_auto(problem, options_, problem.start({}),
                                  problem.resists_outliers() ? 0 : tolerance / 10);
    while (!solver->verdict() && solver->epochs() < Options{}.max_epochs)
      solver->run_epoch(std::nullopt);

    // An exact fit has no distance to take a fraction of. A rule's steps are lost to rounding well
    // before its last digit, so a quarter of the digits are forgiven.
    const double least = solver->value();
    const double forgiven = std::pow(double{std::numeric_limits<T>::epsilon()}, 0.75);
    detail::Vector best_theta(problem_.size());
    detail::change_coordinates(problem.scaling(), solver->theta(), problem_.scaling(), best_theta);
    const double floor = std::max(problem.rounding_floor(solver->theta(), least, forgiven),
                                  problem_.rounding_floor(best_theta, least));
    return {solver->verdict().value_or(Status::max_epochs), best_theta, least,
            std::max(tolerance * problem_.tolerance_base(best_theta, least), floor)};
  }

  /// Parameters that are better to return than the last ones, if there are any.
  detail::Vector better_theta(Status status) {
    if (status != Status::stopped && status != Status::max_epochs) return {};
    if (const auto best = validation_watch_.best_theta(); !best.empty())
      return {best.begin(), best.end()};
    return options_.tolerance == 0.0 ? detail::Vector() : solver_->settled_theta();
  }

  void conclude(detail::Ending ending, Result<T>& result) {
    const detail::Vector best = better_theta(ending.status);
    const bool keep_best = !best.empty();
    result.model = model(keep_best ? best : solver_->theta());
    result.objective = to_objective(keep_best ? problem_.loss(best) + problem_.penalty().value(best)
                                              : solver_->measured_value());

    const auto finite = [](double value) { return std::isfinite(value); };
    if (!finite(result.objective) || !finite(result.model.intercept) ||
        !std::ranges::all_of(result.model.coefficients, finite)) {
      ending = detail::ending_for(Status::diverged);
    }
    const detail::Statistics& statistics = data_.statistics();
    if (ending.status == Status::separable && options_.intercept &&
        statistics.deviations[statistics.target()] == 0) {
      ending.reason = "every label is the same, so no finite intercept minimises the loss";
    }
    result.status = ending.status;
    result.reason = std::move(ending.reason);
    result.method = solver_->name();
    result.rows = statistics.rows;
    result.batch_size = solver_->batch_size();
    result.epochs = solver_->epochs();
    result.updates = solver_->updates();
    result.passes = data_.rows().passes();
    result.threads = data_.threads();
    result.seconds = clock_.seconds();
  }

  detail::Stopwatch clock_;
  Options options_;
  Hooks<T> hooks_;
  std::optional<Rule> rule_;
  detail::PreparedData<T> data_;
  std::optional<detail::PreparedData<T>> validation_;
  std::optional<detail::LossSweep<T>> validation_sweep_;
  detail::Problem<T> problem_;
  std::unique_ptr<detail::Solver> solver_;

  detail::LossWatch losses_;
  detail::ValidationWatch validation_watch_;
  std::optional<Goal> minimum_;
  detail::Fingerprint<T> fingerprint_;
  bool recording_ = false;
  std::vector<TracePoint> trace_;
};

template <Real T>
Trainer<T>::Trainer(const Data<T>& data, const Options& options, Hooks<T> hooks) {
  detail::Rows<T> rows(data, hooks.cluster);
  run_ = std::make_unique<Run>(std::move(rows), options, std::move(hooks));
}

template <Real T>
Trainer<T>::Trainer(RowSource<T> source, const Options& options, Hooks<T> hooks) {
  detail::Rows<T> rows(std::move(source), hooks.cluster);
  run_ = std::make_unique<Run>(std::move(rows), options, std::move(hooks));
}

template <Real T>
Trainer<T>::Trainer(Trainer&&) noexcept = default;
template <Real T>
Trainer<T>& Trainer<T>::operator=(Trainer&&) noexcept = default;
template <Real T>
Trainer<T>::~Trainer() = default;

template <Real T>
void Trainer<T>::run_epoch() {
  run_->run_epoch();
}

template <Real T>
void Trainer<T>::run_epoch(std::span<const std::size_t> order) {
  run_->method().run_epoch(order);
}

template <Real T>
Result<T> Trainer<T>::run() {
  return run_->run();
}

template <Real T>
Model<T> Trainer<T>::model() const {
  return run_->model(run_->method().theta());
}

template <Real T>
double Trainer<T>::objective() {
  return run_->to_objective(run_->method().measured_value());
}

template <Real T>
std::size_t Trainer<T>::epochs() const noexcept {
  return run_->method().epochs();
}

template <Real T>
std::uint64_t Trainer<T>::updates() const noexcept {
  return run_->method().updates();
}

template <Real T>
std::vector<std::byte> Trainer<T>::checkpoint() const {
  return run_->checkpoint();
}

template <Real T>
void Trainer<T>::restore(std::span<const std::byte> checkpoint) {
  run_->restore(checkpoint);
}

template class Trainer<float>;
template class Trainer<double>;

}  // namespace descent
