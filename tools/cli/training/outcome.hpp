#pragma once

#include <descent/io/table.hpp>
#include <descent/metrics.hpp>
#include <descent/result.hpp>
#include <optional>
#include <string>
#include <vector>

// What the commands found, in double precision, for the reports and plots.

namespace descent::cli {

/// One method's run.
struct Run {
  std::string label{};
  Result<double> result{};
  std::optional<Metrics> training{};
  std::optional<Metrics> validation{};
  std::optional<Metrics> test{};
  std::vector<std::size_t> at_bound{};  ///< Features with a coefficient that a bound holds.
};

/// Where and how the runs took place.
struct Context {
  io::Description table{};
  bool float32 = false;
  bool streamed = false;
  std::size_t ranks = 1;
};

struct ComparedRun : Run {
  double epoch_seconds = 0;  ///< The median time of an epoch's updates alone.

  /// (J − J*) / (J* − the loss of perfect predictions). Unset for an exact fit or a diverged run.
  std::optional<double> excess{};
  double coefficient_error = 0;  ///< The largest difference from the exact answer's.
};

struct Comparison {
  Run exact{};
  std::vector<ComparedRun> runs{};
  std::optional<Parameters> truth{};
};

/// Whether a run's model is worth scoring and showing.
[[nodiscard]] inline bool has_model(Status status) {
  return status != Status::diverged && status != Status::separable;
}

/// The loss of perfect predictions, which is zero for most losses.
[[nodiscard]] inline double perfect_loss(const Run& run) {
  if (!run.training || !run.training->deviance) return 0;
  return run.training->loss - *run.training->deviance / 2;
}

template <Real T>
[[nodiscard]] Parameters parameters_of(const Model<T>& model) {
  return {{model.coefficients.begin(), model.coefficients.end()},
          model.intercept,
          {model.intercepts.begin(), model.intercepts.end()}};
}

/// One for each output.
[[nodiscard]] inline std::vector<double> intercepts_of(const Parameters& parameters) {
  return parameters.intercepts.empty() ? std::vector{parameters.intercept} : parameters.intercepts;
}

template <Real T>
[[nodiscard]] Result<double> widened(Result<T> result) {
  Parameters wide = parameters_of(result.model);
  return {.status = result.status,
          .reason = std::move(result.reason),
          .model = {std::move(wide.coefficients), wide.intercept, result.model.loss,
                    std::move(wide.intercepts)},
          .objective = result.objective,
          .method = result.method,
          .rows = result.rows,
          .batch_size = result.batch_size,
          .epochs = result.epochs,
          .updates = result.updates,
          .passes = result.passes,
          .threads = result.threads,
          .seconds = result.seconds,
          .history = std::move(result.history),
          .trace = std::move(result.trace),
          .unbounded = std::move(result.unbounded),
          .redundant = std::move(result.redundant)};
}

}  // namespace descent::cli
