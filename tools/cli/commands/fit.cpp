#include <algorithm>
#include <descent/io/files.hpp>
#include <descent/io/model_file.hpp>

#include "commands/commands.hpp"
#include "report/report.hpp"
#include "system/process.hpp"
#include "text.hpp"
#include "training/steps.hpp"
#include "training/watch.hpp"

namespace descent::cli {
namespace {

// All that a fit needs besides the table, read and checked before that is.
struct FitPlan {
  Options options;
  std::vector<std::byte> checkpoint;
  std::vector<std::vector<std::size_t>> orders;
  bool own_budget = false;  // The user chose the number of epochs.
};

void check_fit_files(const FitSettings& settings) {
  check_training_files(settings,
                       {{"--model", settings.model}, {"--checkpoint", settings.checkpoint}},
                       {settings.order, initial_path(settings.choices)});
  // A run may keep its state in one file, so --checkpoint alone may replace the resumed one.
  check_destinations({{"the report", "-"},
                      {"--model", settings.model},
                      {"--plot", settings.plot},
                      {"--history", settings.history}},
                     {settings.resume});
}

void plan_orders(const FitSettings& settings, const Job& job, FitPlan& plan) {
  if (settings.stream || job.cluster != nullptr) {
    throw Error("--order needs the table in one process's memory");
  }
  if (settings.choices.contains("sampling")) throw Error("--order takes the place of --sampling");
  plan.orders = io::read_orders(settings.order);
  const std::size_t epochs = plan.orders.size();
  if (epochs == 1 || plan.options.max_epochs <= epochs) return;
  if (epochs == 0 || settings.choices.contains("epochs")) {
    throw Error(settings.order.string() + " has orders for " + counted(epochs, "epoch") +
                ", and --epochs is " + std::to_string(plan.options.max_epochs));
  }
  plan.options.max_epochs = epochs;
  plan.own_budget = true;
}

Error cannot_resume(const FitSettings& settings, const Error& error) {
  return Error("cannot resume from " + settings.resume.string() + ": " +
               with_flag_names(error.what()));
}

FitPlan plan_fit(const FitSettings& settings, const Job& job) {
  FitPlan plan;
  Options base;
  if (!settings.resume.empty()) {
    job.together([&] {
      plan.checkpoint = io::read_bytes(settings.resume);
      try {
        base = checkpoint_options(plan.checkpoint);
      } catch (const Error& error) {
        throw cannot_resume(settings, error);
      }
    });
  }
  plan.options = training_options(settings, settings.choices, job, base);
  plan.own_budget = settings.choices.contains("epochs") || base.max_epochs != Options{}.max_epochs;
  if (!settings.order.empty()) plan_orders(settings, job, plan);
  if (job.ranks() > 1 && std::count(settings.files.begin(), settings.files.end(), "-") != 0) {
    throw Error("the ranks cannot share standard input; give them a file");
  }
  job.on_leader([&] { check_fit_files(settings); });
  return plan;
}

std::string_view as_text(const std::vector<std::byte>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <Real T>
struct Trained {
  Result<T> result;
  std::vector<std::byte> checkpoint;
  bool interrupted = false;
};

template <Real T>
Trained<T> train(Problem<T>& problem, const FitSettings& settings, const FitPlan& plan,
                 Options options, const Job& job) {
  if (!settings.plot.empty() && options.record_every == 0) options.record_every = only_the_start;

  Watch watch(job, "");
  Hooks<T> hooks{.on_epoch = [&watch](const Epoch& epoch) { return watch.proceed(epoch); },
                 .cancelled = interrupted};
  if (!plan.orders.empty()) {
    hooks.order = [&plan](std::size_t epoch) {
      return std::span(plan.orders[epoch % plan.orders.size()]);
    };
  }
  Trainer<T> trainer = problem.trainer(options, std::move(hooks));
  if (!settings.resume.empty()) {
    try {
      trainer.restore(plan.checkpoint);
    } catch (const Error& error) {
      throw cannot_resume(settings, error);
    }
  }
  if (!settings.checkpoint.empty()) {
    watch.save_every(settings.checkpoint_seconds,
                     [&] { write_whole(settings.checkpoint, as_text(trainer.checkpoint())); });
  }

  Trained<T> trained{trainer.run(), {}, job.max(interrupted() ? 1 : 0) != 0};
  if (!settings.checkpoint.empty()) trained.checkpoint = trainer.checkpoint();
  Result<T>& result = trained.result;
  result.reason = trained.interrupted && result.status == Status::stopped
                      ? "interrupted; this is the model so far"
                      : with_flag_names(result.reason);
  return trained;
}

template <Real T>
bool is_usable(const Result<T>& result, const FitPlan& plan) {
  if (result.status != Status::max_epochs) return has_model(result.status);
  return plan.own_budget && result.epochs >= plan.options.max_epochs;
}

template <Real T>
std::optional<double> minimum_for(Problem<T>& problem, const Trained<T>& trained,
                                  const Options& options) {
  if (trained.interrupted) return std::nullopt;
  const Result<T> exact = problem.solve(options);
  return exact.status == Status::converged ? std::optional(exact.objective) : std::nullopt;
}

template <Real T>
Ending fit_in(const FitSettings& settings, const FitPlan& plan, const Job& job) {
  Problem<T> problem(settings, plan.options, is_stochastic(plan.options) || !plan.orders.empty(),
                     job);
  const Options options =
      complete_options(plan.options, settings.choices, problem.description(), job);
  Trained<T> trained = train(problem, settings, plan, options, job);
  Context context = context_of(problem, job);
  for (io::Notice& notice : coefficient_notices(trained.result, context.table.schema)) {
    job.notice(notice.text);
    context.table.notices.push_back(std::move(notice));
  }
  const bool usable = is_usable(trained.result, plan);

  // What took long to make is saved before the passes for metrics and plots, which could fail.
  job.on_leader([&] {
    if (usable && !settings.model.empty()) {
      io::save_model(settings.model, {trained.result.model, context.table.schema});
    }
    if (!settings.checkpoint.empty() && trained.result.status != Status::diverged) {
      write_whole(settings.checkpoint, as_text(trained.checkpoint));
    }
  });

  const bool plotted = !settings.plot.empty();
  const auto minimum = plotted ? minimum_for(problem, trained, options) : std::nullopt;
  FitPicture picture;
  const std::string method(trained.result.method);
  const Run run =
      assess(problem, method, std::move(trained.result), options, plotted ? &picture : nullptr);

  job.on_leader([&] {
    if (!settings.history.empty()) {
      const bool traced = plan.options.record_every != 0;
      write_whole(settings.history, history_csv({&run}, context.table.schema, traced, false));
    }
    if (plotted) write_whole(settings.plot, training_svg({&run}, minimum, run, picture, context));
    write_whole("-", settings.json ? fit_json(run, context) : fit_text(run, context));
  });
  if (usable) return {};
  return {ExitCode::no_model, std::string(name(run.result.status)) + ": " + run.result.reason +
                                  (settings.model.empty() ? "" : " (no model was saved)")};
}

}  // namespace

Ending run_command(const FitSettings& settings, const Job& job) {
  const FitPlan plan = plan_fit(settings, job);
  return settings.float32 ? fit_in<float>(settings, plan, job)
                          : fit_in<double>(settings, plan, job);
}

}  // namespace descent::cli
