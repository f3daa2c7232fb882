#include <algorithm>
#include <cmath>
#include <descent/io/text.hpp>
#include <descent/machine.hpp>
#include <ranges>

#include "report/report.hpp"
#include "text.hpp"
#include "training/classes.hpp"

namespace descent::cli {
namespace {

constexpr std::size_t most_classes_across = 26;  // Of a table with a column for each.

template <class Value>
using Titled = std::vector<std::pair<std::string, Value>>;

std::string fact(std::string title, const std::string& text) {
  title.resize(11, ' ');
  return title + io::printable(text) + '\n';
}

std::string problem_facts(const Result<double>& result, const Context& context) {
  std::string machine = std::string(instruction_set()) + ", " + counted(result.threads, "thread");
  if (context.ranks > 1) machine += " on each of " + counted(context.ranks, "rank");
  if (context.float32) machine += ", float32";
  if (context.streamed) machine += ", streamed";
  const io::Schema& schema = context.table.schema;
  const std::vector<std::string>& labels = schema.target.categories;
  std::string text =
      fact("Target", schema.target.name + ", by " + std::string(name(result.model.loss)) + " loss");
  if (result.model.outputs() > 1) {
    text += fact("Classes", std::to_string(result.model.outputs()));
  } else if (!labels.empty()) {
    text += fact("Positive", labels[1] + ", against " + labels[0]);
  }
  if (schema.offsets) text += fact(schema.exposure ? "Exposure" : "Offset", schema.offsets->name);
  return text +
         fact("Data",
              counted(result.rows, "row") + ", " + counted(result.model.columns(), "feature")) +
         fact("Machine", machine);
}

// All the features in order, or if that would be a long list, those with the largest coefficients.
std::vector<std::size_t> shown_features(const Model<double>& model) {
  constexpr std::size_t longest_list = 100;
  constexpr std::size_t largest = 20;
  const auto all = std::views::iota(0UZ, model.columns());
  if (all.size() <= longest_list) return {all.begin(), all.end()};
  const auto rank = [&](std::size_t j) {
    double size = 0;
    for (std::size_t at = j; at < model.coefficients.size(); at += all.size())
      size = std::max(size, std::abs(model.coefficients[at]));
    return std::pair(-size, j);
  };
  std::vector<std::size_t> shown(largest);
  std::ranges::partial_sort_copy(all, shown, {}, rank, rank);
  return shown;
}

/// A column for each model of one output. `run` picks the features, and has those to mark.
std::string coefficient_table(const io::Schema& schema, const Titled<Parameters>& models,
                              const Run& run) {
  const Result<double>& exact = run.result;
  const std::vector<std::size_t> shown = shown_features(exact.model);
  std::vector<TextRow> rows{{""}, {"(intercept)"}};
  for (const std::size_t feature : shown) {
    std::string name = schema.feature_name(feature);
    if (std::ranges::contains(exact.unbounded, feature)) name += " (unbounded)";
    if (std::ranges::contains(exact.redundant, feature)) name += " (redundant)";
    if (std::ranges::contains(run.at_bound, feature)) name += " (at a bound)";
    rows.push_back({name});
  }
  for (const auto& [title, model] : models) {
    rows[0].push_back(title);
    rows[1].push_back(plain_number(model.intercept));
    for (std::size_t k = 0; k < shown.size(); ++k) {
      rows[k + 2].push_back(plain_number(model.coefficients[shown[k]]));
    }
  }
  const std::size_t all = exact.model.columns();
  if (shown.size() == all) return aligned(std::move(rows));
  return aligned(std::move(rows)) + "These are the " + std::to_string(shown.size()) +
         " largest of " + counted(all, exact.model.outputs() > 1 ? "feature" : "coefficient") +
         "; --json has them all.\n";
}

std::string model_table(const io::Schema& schema, const Run& run) {
  const Model<double>& model = run.result.model;
  if (model.outputs() == 1) {
    return coefficient_table(schema, {{"coefficient", parameters_of(model)}}, run);
  }
  if (model.outputs() > most_classes_across) return "The coefficients are in --json.\n";
  Titled<Parameters> classes;
  for (std::size_t k = 0; const std::string& label : class_labels(schema, model.outputs())) {
    const auto own = std::span(model.coefficients).subspan(k * model.columns(), model.columns());
    classes.emplace_back(label, Parameters{{own.begin(), own.end()}, model.intercepts[k++]});
  }
  return coefficient_table(schema, classes, run);
}

/// Nothing unless the metrics are a classifier's. `part` says which rows they are of.
std::string confusion_table(const Metrics& metrics, const std::string& part,
                            const io::Schema& schema) {
  const std::size_t classes = metrics.confusion.size();
  if (classes == 0) return "";
  if (classes > most_classes_across) return "\nThe confusion matrix is in --json.\n";
  const std::vector<std::string> labels = class_labels(schema, classes);
  std::vector<TextRow> rows{{"actual \\ predicted"}};
  rows[0].append_range(labels);
  for (std::size_t actual = 0; actual < classes; ++actual) {
    TextRow& row = rows.emplace_back(TextRow{labels[actual]});
    for (const double weight : metrics.confusion[actual]) {
      const bool is_count = weight == std::floor(weight) && weight < 1e15;
      row.push_back(is_count ? std::to_string(std::llround(weight)) : plain_number(weight));
    }
  }
  return "\nConfusion matrix of the " + part + (schema.weights ? ", by weight\n" : "\n") +
         aligned(std::move(rows));
}

std::vector<TextRow> metric_rows(const Titled<Metrics>& parts) {
  std::vector<TextRow> rows{{""}, {"rows"}};
  for (const NamedMetric& metric : named_metrics(parts.front().second)) {
    rows.push_back({metric.title});
  }
  for (const auto& [title, metrics] : parts) {
    rows[0].push_back(title);
    rows[1].push_back(std::to_string(metrics.rows));
    std::size_t row = 2;
    for (const NamedMetric& metric : named_metrics(metrics)) {
      rows[row++].push_back(metric.value ? plain_number(*metric.value) : "-");
    }
  }
  return rows;
}

TextRow comparison_row(const ComparedRun& run, bool with_test) {
  const Result<double>& result = run.result;
  TextRow row{run.label,
              duration_text(run.epoch_seconds),
              duration_text(run.epoch_seconds / static_cast<double>(result.rows)),
              std::to_string(result.epochs),
              duration_text(result.seconds),
              run.excess ? plain_number(*run.excess, 2) : "-",
              has_model(result.status) ? plain_number(run.coefficient_error, 2) : "-"};
  if (with_test) row.push_back(run.test ? plain_number(run.test->loss) : "-");
  row.emplace_back(name(result.status));
  return row;
}

}  // namespace

std::string fit_text(const Run& run, const Context& context) {
  const Result<double>& result = run.result;
  std::string method(result.method);
  if (result.batch_size < result.rows) {
    method += ", batches of " + counted(result.batch_size, "row");
  }
  std::string text = problem_facts(result, context) +
                     fact("Method", method + ": " + counted(result.epochs, "epoch") + " in " +
                                        duration_text(result.seconds)) +
                     fact("Status", std::string(name(result.status)) + ": " + result.reason);
  if (!has_model(result.status)) return text;

  text += fact("Objective", plain_number(result.objective, 10)) + '\n' +
          model_table(context.table.schema, run);
  Titled<Metrics> parts;
  if (run.training) parts.emplace_back("training", *run.training);
  if (run.validation) parts.emplace_back("validation", *run.validation);
  if (run.test) parts.emplace_back("test", *run.test);
  if (parts.empty()) return text;
  return text + '\n' + aligned(metric_rows(parts)) +
         confusion_table(parts.back().second, parts.back().first + " rows", context.table.schema);
}

std::string comparison_text(const Comparison& comparison, const Context& context) {
  const Result<double>& exact = comparison.exact.result;
  const bool with_test = comparison.exact.test.has_value();
  std::vector<TextRow> rows{
      {"method", "one epoch", "per row", "epochs", "time", "excess loss", "coef. error"}};
  if (with_test) rows[0].emplace_back("test loss");
  rows[0].emplace_back("status");

  Titled<Parameters> models;
  if (comparison.truth) models.emplace_back("true", *comparison.truth);
  models.emplace_back("exact", parameters_of(exact.model));
  for (const ComparedRun& run : comparison.runs) {
    rows.push_back(comparison_row(run, with_test));
    if (has_model(run.result.status))
      models.emplace_back(run.label, parameters_of(run.result.model));
  }

  constexpr std::size_t most_models = 7;  // More do not fit across a screen.
  return problem_facts(exact, context) +
         fact("Minimum", plain_number(exact.objective, 10) + ", by " + std::string(exact.method) +
                             " in " + duration_text(exact.seconds)) +
         '\n' + aligned(std::move(rows)) +
         "\nExcess loss is relative to the minimum; the error is the largest in any "
         "coefficient.\n" +
         (models.size() <= most_models && exact.model.outputs() == 1
              ? '\n' + coefficient_table(context.table.schema, models, comparison.exact)
              : "Each run's coefficients are in --json.\n");
}

std::string evaluation_text(const Metrics& metrics, const io::Schema& schema) {
  std::vector<TextRow> rows = metric_rows({{"", metrics}});
  rows.erase(rows.begin());
  return aligned(std::move(rows)) + confusion_table(metrics, "scored rows", schema);
}

std::string info_text() {
  std::string available;
  for (const std::string_view set : instruction_sets()) available += ' ' + std::string(set);
  return fact("Version", std::string(version())) +
         fact("Kernels", std::string(instruction_set()) + ", out of" + available) +
         fact("Threads", std::to_string(default_threads()));
}

}  // namespace descent::cli
