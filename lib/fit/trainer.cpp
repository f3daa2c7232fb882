#include <algorithm>
#include <cmath>
#include <descent/fit.hpp>

#include "data/predictors.hpp"
#include "fit/checkpoint.hpp"
#include "fit/fingerprint.hpp"
#include "fit/minimum_bound.hpp"
#include "fit/stopping.hpp"
#include "fit/stopwatch.hpp"
#include "objective/classes.hpp"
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
PreparedData<T> examine(Rows<T> rows, Options& options, bool by_rule, Vector& class_weights) {
  validate(options);
  class_weights = settle_classes(rows, options);
  const auto count = rows.local() ? std::optional(rows.block_rows()) : std::nullopt;
  // A derived rate has several uses for XᵀX, which costs little more than the pass when narrow.
  const bool one_output = !properties_of(options.loss).many_classes;
  const bool with_products = by_rule ? one_output && !options.learning_rate && rows.columns() <= 32
                                     : wants_products(options, rows, count);
  return {std::move(rows), *make_family(options.loss), with_products, options.threads};
}

Spread chosen_spread(const Options& options, const Statistics& statistics) {
  if (!options.standardize) return Spread::none;
  if (statistics.sparse)
    return options.batch_size.value_or(1) >= statistics.rows ? Spread::rounded_size
                                                             : Spread::entries;
  return options.learning_rate ? Spread::deviation : Spread::size;
}

/// Unwinds from wherever Hooks::cancelled was asked.
struct Cancelled {};

/// The mean loss of a model as the user will get it, above that of perfect predictions.
template <Real T>
double loss_of(const Model<T>& model, LossSweep<T>& sweep) {
  return sweep.run(predictors_of(model), to_spec<T>(model.loss), Want::loss).back();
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
        data_(detail::examine(std::move(rows), options_, rule_.has_value(), class_weights_)),
        losses_(options_, detail::LossWatch::Risk::overflow) {
    if (hooks_.validation) examine_validation(*hooks_.validation);
    watch_for_cancelling();
    solver_ = rule_
                  ? make_rule_solver(*rule_)
                  : std::make_unique<detail::AutoSolver<T>>(
                        data_, options_, detail::Goal{.past_separation = validation_.has_value()});
    constant_penalty_ = constant_penalty();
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
    try {
      const Raised running(cancellable_);
      while (!ending && solver_->epochs() < options_.max_epochs) {
        data_.rows().poll();
        run_epoch();
        if (!rule_ && recording_ && solver_->updates() % options_.record_every == 0)
          record(static_cast<double>(solver_->epochs()));
        ending = review_epoch(result.history);
      }
    } catch (const detail::Cancelled&) {
      ending = {Status::stopped, "the run was cancelled"};
    }
    recording_ = false;
    result.trace = std::exchange(trace_, {});
    conclude(ending.value_or(detail::ending_for(Status::max_epochs)), result);
    return result;
  }

  [[nodiscard]] Model<T> model() const { return model_at(solver_->position()); }

  [[nodiscard]] double to_objective(double value) const {
    return value + constant_penalty_ + data_.statistics().perfect_loss;
  }

  std::vector<std::byte> checkpoint() {
    return detail::save_checkpoint({"trainer", sizeof(T)}, options_,
                                   [&](detail::Archive& archive) { transfer(archive); });
  }

  void restore(std::span<const std::byte> checkpoint) {
    detail::restore_checkpoint(checkpoint, {"trainer", sizeof(T)}, options_,
                               [&](detail::Archive& archive) { transfer(archive); });
    solver_->resume();
    validation_watch().resume(solver_->position().coordinates);
    if (minimum_) minimum_->resume();
  }

 private:
  /// Holds a flag up for its lifetime.
  struct Raised {
    explicit Raised(bool& held) : flag(held) { flag = true; }
    ~Raised() { flag = false; }
    bool& flag;
  };

  [[nodiscard]] detail::Penalty user_penalty() const {
    return {options_,
            {data_.columns(), detail::make_family(options_.loss)->outputs()},
            data_.statistics().deviations};
  }

  [[nodiscard]] Model<T> model_at(const detail::Position& position) const {
    Model<T> made = position.model<T>(options_.loss);
    if (bounded()) user_penalty().confine(made, data_.statistics().centres);
    if (made.outputs() > 1) user_penalty().centre_classes(made);
    return made;
  }

  [[nodiscard]] bool bounded() const { return !options_.lower.empty() || !options_.upper.empty(); }

  /// What the penalty costs constant columns that bounds hold away from zero. Training omits them.
  [[nodiscard]] double constant_penalty() const {
    if (!bounded()) return 0;
    Model<T> held = model();
    for (std::size_t at = 0; at < held.coefficients.size(); ++at) {
      if (!is_constant(at % data_.columns())) held.coefficients[at] = 0;
    }
    return user_penalty().value(held);
  }

  /// Whether a column says nothing that the intercept, if there is one, does not.
  [[nodiscard]] bool is_constant(std::size_t j) const {
    const detail::Statistics& statistics = data_.statistics();
    return statistics.deviations[j] == 0 && (options_.intercept || statistics.centres[j] == 0);
  }

  std::unique_ptr<detail::Solver> make_rule_solver(const Rule& rule) {
    detail::Problem<T>& problem =
        problem_.emplace(data_, options_, detail::chosen_spread(options_, data_.statistics()));
    auto solver =
        std::make_unique<detail::RuleSolver<T>>(problem, rule, options_, hooks_.order != nullptr,
                                                [this](double epochs) { record(epochs); });
    using Risk = detail::LossWatch::Risk;
    losses_ = {options_, solver->recovers()   ? Risk::none
                         : solver->adaptive() ? Risk::overflow
                                              : Risk::growth};
    const bool from_zero = std::holds_alternative<ZeroStart>(options_.initial);
    losses_.start(std::max(problem.start_value(), from_zero ? 0 : solver->measured_value()));
    if (const double tolerance = options_.tolerance.value_or(detail::default_rule_tolerance);
        tolerance > 0) {
      minimum_.emplace(problem, options_, tolerance);
    }
    return solver;
  }

  /// Made on demand, since it holds a copy of the parameters.
  detail::ValidationWatch& validation_watch() {
    if (!validation_watch_)
      validation_watch_ = std::make_unique<detail::ValidationWatch>(options_, solver_->position());
    return *validation_watch_;
  }

  /// Whether `wish` is true on any rank. If it throws on one, it throws on all.
  bool any_rank(detail::FunctionRef<bool()> wish) {
    double any = 0;
    data_.rows().together([&] { any = wish() ? 1 : 0; });
    data_.rows().max_over_ranks({&any, 1});
    return any != 0;
  }

  void watch_for_cancelling() {
    if (!any_rank([&] { return hooks_.cancelled != nullptr; })) return;
    poll_ = [this] {
      if (cancellable_ && any_rank([&] { return hooks_.cancelled && hooks_.cancelled(); }))
        throw detail::Cancelled{};
    };
    data_.rows().watch(poll_);
  }

  void examine_validation(const Data<T>& data) {
    try {
      const auto family = detail::make_family(options_.loss);
      detail::Rows<T> rows(data, hooks_.cluster);
      rows.weigh_classes(class_weights_);
      validation_.emplace(std::move(rows), *family, false, options_.threads);
      detail::require_size("a row", validation_->statistics().columns, data_.statistics().columns);
      validation_sweep_.emplace(*validation_, *family);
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
    validation_watch().transfer(archive);
  }

  void record(double epochs) {
    if (!recording_) return;
    const double seconds = clock_.seconds();
    trace_.push_back({solver_->updates(), epochs, to_objective(solver_->value()), seconds,
                      detail::to_parameters(model())});
    clock_.rewind_to(seconds);
  }

  /// Adds the epoch to the history, and applies the stopping rules.
  std::optional<detail::Ending> review_epoch(std::vector<Epoch>& history) {
    const double value = solver_->value();
    std::optional<detail::Ending> ending = losses_.observe(value);
    std::optional<double> validation_loss;
    if (validation_ && validation_sweep_) {
      validation_loss =
          detail::loss_of(model(), *validation_sweep_) + validation_->statistics().perfect_loss;
      auto stale = validation_watch().observe(*validation_loss, solver_->position());
      if (!ending) ending = std::move(stale);
    }
    Epoch& epoch =
        history.emplace_back(Epoch{solver_->epochs(), solver_->updates(), to_objective(value),
                                   solver_->rate(), clock_.seconds(), validation_loss});
    if (auto verdict = find_verdict(value)) ending = std::move(verdict);
    if (minimum_) epoch.seconds = clock_.seconds();  // Its search may have taken passes.

    const bool stop = any_rank([&] { return hooks_.on_epoch && !hooks_.on_epoch(epoch); });
    return !ending && stop ? detail::ending_for(Status::stopped) : ending;
  }

  /// Whether the run is at the minimum, or has none to reach.
  std::optional<detail::Ending> find_verdict(double value) {
    const std::optional<Status> verdict =
        minimum_ && std::isfinite(value) ? minimum_->judge(*solver_, value) : solver_->verdict();
    if (!verdict) return std::nullopt;
    if (verdict == Status::separable && validation_) {
      // Held-out rows choose a finite model. A rule may still improve on it, and Auto has ended.
      if (rule_) return std::nullopt;
      return detail::Ending{
          Status::stopped,
          "the classes are separable; the model is the one with the best validation loss"};
    }
    if (verdict != Status::max_epochs) return detail::ending_for(*verdict);
    return detail::Ending{*verdict,
                          "rounding stopped all progress before the minimum could be proved; set "
                          "l2 above 0, or remove extreme values"};
  }

  /// Writes the model and its objective: the last ones, unless earlier ones are better to return.
  void choose_model(Status status, Result<T>& result) {
    const bool cut_short = status == Status::stopped || status == Status::max_epochs;
    if (const detail::Position* best = validation_watch_ ? validation_watch_->best() : nullptr;
        cut_short && best != nullptr) {
      result.model = model_at(*best);
      detail::LossSweep<T> sweep(data_, *detail::make_family(options_.loss));
      result.objective = to_objective(detail::loss_of(result.model, sweep) +
                                      user_penalty().value(result.model) - constant_penalty_);
      return;
    }
    detail::Position position = solver_->position();
    detail::Vector settled = cut_short && minimum_ ? solver_->settled_theta() : detail::Vector();
    if (!settled.empty() && problem_) {
      result.objective = to_objective(problem_->loss(settled) + problem_->penalty().value(settled));
      position.theta = std::move(settled);
    } else {
      result.objective = to_objective(solver_->measured_value());
    }
    result.model = model_at(position);
  }

  void diagnose(Result<T>& result) const {
    detail::Diagnosis found = solver_->diagnosis();
    result.unbounded = minimum_ ? minimum_->unbounded() : std::move(found.unbounded);
    for (std::size_t j = 0; j < data_.columns(); ++j) {
      if (is_constant(j) || std::ranges::binary_search(found.redundant, j))
        result.redundant.push_back(j);
    }
  }

  void conclude(detail::Ending ending, Result<T>& result) {
    choose_model(ending.status, result);
    diagnose(result);
    const auto finite = [](double value) { return std::isfinite(value); };
    if (!finite(result.objective) || !finite(result.model.intercept) ||
        !std::ranges::all_of(result.model.intercepts, finite) ||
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
  detail::Vector class_weights_;  ///< Of the training rows, which serve the validation rows too.
  detail::PreparedData<T> data_;
  std::optional<detail::PreparedData<T>> validation_;
  std::optional<detail::LossSweep<T>> validation_sweep_;
  std::optional<detail::Problem<T>> problem_;  ///< A rule's. Auto has its own.
  std::unique_ptr<detail::Solver> solver_;

  detail::LossWatch losses_;
  std::unique_ptr<detail::ValidationWatch> validation_watch_;
  std::optional<detail::MinimumBound<T>> minimum_;
  double constant_penalty_ = 0;
  detail::Poll poll_;
  bool cancellable_ = false;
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
  return run_->model();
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
