#pragma once

#include <descent/io/scoring.hpp>
#include <string>
#include <vector>

#include "training/outcome.hpp"

// Each command's answer, for a person (text) and for a program (json).

namespace descent::cli {

[[nodiscard]] std::string fit_text(const Run& run, const Context& context);
[[nodiscard]] std::string fit_json(const Run& run, const Context& context);

[[nodiscard]] std::string comparison_text(const Comparison& comparison, const Context& context);
[[nodiscard]] std::string comparison_json(const Comparison& comparison, const Context& context);

[[nodiscard]] std::string evaluation_text(const Metrics& metrics, const io::Schema& schema);
[[nodiscard]] std::string evaluation_json(const Metrics& metrics, const io::ScoringSummary& summary,
                                          const io::Schema& schema);

/// What follows the predictions in predict's object: the members, and the closing brace.
[[nodiscard]] std::string prediction_json_end(const io::ScoringSummary& summary,
                                              std::size_t overflowed, const io::Schema& schema);

/// Users' text as a JSON string.
[[nodiscard]] std::string json_string(const std::string& text);

[[nodiscard]] std::string info_text();
[[nodiscard]] std::string info_json();

/// A line for each epoch of each run, or with `traced`, for each point of its trace. Several runs
/// are told apart by a first column of `labelled`.
[[nodiscard]] std::string history_csv(const std::vector<const Run*>& runs, const io::Schema& schema,
                                      bool traced, bool labelled);

/// A metric that the loss has, under its JSON key and its name for a person.
struct NamedMetric {
  const char* key;
  const char* title;
  std::optional<double> value;
};

[[nodiscard]] inline std::vector<NamedMetric> named_metrics(const Metrics& metrics) {
  std::vector<NamedMetric> named{{"loss", "loss", metrics.loss}};
  // A margin or a class's number is nothing to take squared errors of.
  if (!metrics.accuracy || (metrics.log_loss && metrics.confusion.size() == 2)) {
    named.push_back({"mean_squared_error", "mean squared error", metrics.mean_squared_error});
    named.push_back({"r_squared", "R²", metrics.r_squared});
  }
  if (metrics.accuracy) named.push_back({"accuracy", "accuracy", metrics.accuracy});
  if (metrics.log_loss) named.push_back({"log_loss", "log loss", metrics.log_loss});
  if (metrics.deviance) named.push_back({"deviance", "mean deviance", metrics.deviance});
  return named;
}

}  // namespace descent::cli
