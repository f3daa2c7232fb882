#include <algorithm>
#include <chrono>
#include <cmath>

#include "commands/commands.hpp"
#include "flags/run_list.hpp"
#include "report/report.hpp"
#include "system/process.hpp"
#include "training/classes.hpp"
#include "training/steps.hpp"
#include "training/watch.hpp"

namespace descent::cli {
namespace {

struct Contender : PlannedRun {
  Options options;
};

// The median of a few epochs, without the loss evaluations between them. A rule's derived rate is
// held at its first value, since adjusting it takes passes of its own.
template <Real T>
double time_epoch(Problem<T>& problem, Options options, const Result<double>& result) {
  constexpr double enough_seconds = 0.1;
  std::size_t epochs = 15;
  if (std::holds_alternative<Auto>(options.optimizer) && !is_stochastic(options)) {
    epochs = std::min(epochs, result.epochs);  // Past the minimum the solver has nothing to do.
  } else if (!options.learning_rate && !result.history.empty() && result.history.front().rate > 0) {
    options.learning_rate = result.history.front().rate;
  }
  options.record_every = 0;
  Trainer<T> trainer = problem.trainer(options);
  std::vector<double> times;
  double total = 0;
  do {
    const auto start = std::chrono::steady_clock::now();
    trainer.run_epoch();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    total += times.back();
  } while (times.size() < epochs && total < enough_seconds);
  std::sort(times.begin(), times.end());
  return times[(times.size() - 1) / 2];
}

// Stochastic rules do most of their descending inside the first epoch, so a plot needs points
// there. They come from a repeat of that epoch, which leaves the timed run undisturbed.
template <Real T>
std::vector<TracePoint> trace_opening(Problem<T>& problem, Options options,
                                      const Result<double>& result) {
  if (result.history.empty()) return {};
  const Epoch& first = result.history.front();
  // Each point costs a pass over the table, and keeps a copy of the coefficients.
  constexpr double values_to_read = 2e8;
  constexpr double coefficients_to_keep = 1e7;
  const double values = static_cast<double>(problem.description().bytes) / sizeof(T);
  const auto features = static_cast<double>(result.model.coefficients.size());
  const double points =
      std::clamp(std::min(values_to_read / values, coefficients_to_keep / features), 1.0, 2000.0);
  options.record_every =
      static_cast<std::size_t>(std::ceil(static_cast<double>(first.updates) / points));
  options.max_epochs = 1;
  std::vector<TracePoint> trace = problem.trainer(options).run().trace;
  if (trace.empty()) return trace;

  const double start = std::min(trace.front().seconds, first.seconds);
  for (TracePoint& point : trace) point.seconds = std::lerp(start, first.seconds, point.epochs);
  return trace;
}

void measure_distance(ComparedRun& run, const Run& exact) {
  if (!has_model(run.result.status)) return;
  const Model<double>& model = run.result.model;
  const Model<double>& best = exact.result.model;
  run.coefficient_error = std::abs(model.intercept - best.intercept);
  for (const auto list : {&Model<double>::coefficients, &Model<double>::intercepts}) {
    for (std::size_t index = 0; index < (model.*list).size(); ++index) {
      const double error = std::abs((model.*list)[index] - (best.*list)[index]);
      run.coefficient_error = std::max(run.coefficient_error, error);
    }
  }

  // A ratio to a minimum that is itself rounding error would mean nothing.
  const bool exact_fit = exact.training && exact.training->r_squared >= 1 - 1e-12;
  const double scale = exact.result.objective - perfect_loss(exact);
  if (scale > 0 && !exact_fit) {
    run.excess = std::max(0.0, run.result.objective - exact.result.objective) / scale;
  }
}

template <Real T>
ComparedRun race(Problem<T>& problem, const Contender& contender, bool plotted, const Job& job) {
  const Options options =
      complete_options(contender.options, contender.choices, problem.description(), job);
  Watch watch(job, contender.label + ": ");
  Result<T> result =
      problem
          .trainer(options, {.on_epoch = [&watch](const Epoch& e) { return watch.proceed(e); },
                             .cancelled = interrupted})
          .run();
  result.reason = with_flag_names(result.reason);

  ComparedRun run{assess(problem, contender.label, std::move(result), options)};
  run.epoch_seconds = time_epoch(problem, options, run.result);
  if (plotted && options.record_every == 0) {
    run.result.trace = trace_opening(problem, options, run.result);
  }
  return run;
}

template <Real T>
Ending compare_in(const CompareSettings& settings, const std::vector<Contender>& contenders,
                  const Job& job) {
  const auto any = [&contenders](auto holds) {
    return std::any_of(contenders.begin(), contenders.end(),
                       [holds](const Contender& contender) { return holds(contender.options); });
  };
  const Choices common = shared_choices(settings.choices);
  Options shared = training_options(settings, common, job);
  Problem<T> problem(settings, shared, any(is_stochastic), job);
  const Context context = context_of(problem, job);
  shared = complete_options(shared, common, context.table, job);

  Comparison comparison;
  if (!settings.truth.empty()) {
    comparison.truth =
        load_parameters(settings.truth, context.table.schema, outputs_of(shared.loss));
  }
  FitPicture picture;
  comparison.exact = assess(problem, "the exact answer", problem.solve(shared), shared, &picture);
  const Result<double>& exact = comparison.exact.result;
  if (exact.status != Status::converged) {
    return {ExitCode::no_model,
            "there is no exact answer to compare with: " + std::string(name(exact.status)) + ": " +
                with_flag_names(exact.reason)};
  }

  for (const Contender& contender : contenders) {
    if (interrupted()) break;
    comparison.runs.push_back(race(problem, contender, !settings.plot.empty(), job));
    measure_distance(comparison.runs.back(), comparison.exact);
  }

  std::vector<const Run*> runs;
  runs.reserve(comparison.runs.size());
  for (const Run& run : comparison.runs) runs.push_back(&run);
  if (!settings.history.empty()) {
    const bool traced = any([](const Options& options) { return options.record_every != 0; });
    write_whole(settings.history, history_csv(runs, context.table.schema, traced, true));
  }
  if (!settings.plot.empty()) {
    write_whole(settings.plot,
                training_svg(runs, exact.objective, comparison.exact, picture, context));
  }
  write_whole("-", settings.json ? comparison_json(comparison, context)
                                 : comparison_text(comparison, context));
  return {};
}

}  // namespace

Ending run_command(const CompareSettings& settings, const Job& job) {
  std::vector<Contender> contenders;
  std::vector<Path> inputs{settings.truth};
  for (const PlannedRun& run : plan_runs(settings.choices, settings.runs)) {
    contenders.push_back({run, training_options(settings, run.choices, job)});
    contenders.back().options.gram_shortcut = false;  // Every epoch is a real pass over the rows.
    inputs.push_back(initial_path(run.choices));
  }
  check_training_files(settings, {}, inputs);
  return settings.float32 ? compare_in<float>(settings, contenders, job)
                          : compare_in<double>(settings, contenders, job);
}

}  // namespace descent::cli
