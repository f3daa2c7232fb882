#include <algorithm>
#include <cmath>
#include <descent/io/io.hpp>
#include <descent/metrics.hpp>

#include "commands/commands.hpp"
#include "report/predictions.hpp"
#include "report/report.hpp"
#include "system/limits.hpp"
#include "system/outputs.hpp"
#include "text.hpp"

// predict and evaluate, which both stream a table past a saved model.

namespace descent::cli {
namespace {

template <Real T>
void score_table(const PredictSettings& settings, const Model<T>& model, const io::Schema& schema,
                 std::size_t threads, const Job& job) {
  io::OutputFile output(settings.output);
  const std::size_t outputs = model.outputs();
  PredictionWriter writer(output, settings.json, model.loss, outputs, schema);
  std::vector<T> predictions;
  std::size_t overflowed = 0;

  // A chunk of few features and many classes has far more predictions than values.
  const std::size_t most_rows = 1 + (std::size_t{1} << 20) / outputs;
  const io::ScoringSummary summary = io::read_for_scoring<T>(
      settings.file, schema, {settings.format, false, threads},
      [&](const io::ScoringChunk<T>& chunk) {
        std::size_t row = 0;
        for (const io::RowState state : chunk.states) {
          if (state != io::RowState::usable) {
            writer.add_empty();
            continue;
          }
          if (row % most_rows == 0) {
            const Data<T>& all = chunk.data;
            const std::size_t count = std::min(most_rows, all.rows() - row);
            predictions.resize(count * outputs);
            model.predict(all.features.slice(row, count),
                          all.offsets.empty() ? all.offsets : Values<T>(&all.offsets[row], count),
                          predictions, threads);
          }
          const std::span<const T> own(&predictions[row++ % most_rows * outputs], outputs);
          if (std::ranges::all_of(own, [](T value) { return std::isfinite(value); })) {
            writer.add(own);
          } else {
            writer.add_empty();
            ++overflowed;
          }
        }
      });

  writer.finish();
  if (settings.json) output.write(prediction_json_end(summary, overflowed, schema));
  output.commit();
  for (const io::Notice& notice : summary.notices) job.notice(notice.text);
  if (overflowed != 0) {
    job.notice("left " + counted(overflowed, "row") + " empty: the prediction overflows");
  }
}

template <Real T>
void score_table(const EvaluateSettings& settings, const Model<T>& model, const io::Schema& schema,
                 std::size_t threads, const Job& job) {
  Scorer<T> scorer(model, threads);
  const io::ScoringSummary summary = io::read_for_scoring<T>(
      settings.file, schema, {settings.format, true, threads},
      [&](const io::ScoringChunk<T>& chunk) {
        try {
          if (chunk.data.rows() != 0) scorer.add(chunk.data);
        } catch (const Error& error) {
          throw Error(io::Description{.schema = schema, .locate = chunk.locate}.explain(error));
        }
      });
  for (const io::Notice& notice : summary.notices) job.notice(notice.text);
  if (summary.rows == summary.missing_value + summary.unseen_category) {
    throw Error((settings.file == "-" ? "standard input" : settings.file.string()) +
                " has no row that the model can score");
  }
  const Metrics metrics = scorer.metrics();
  write_whole(settings.output, settings.json ? evaluation_json(metrics, summary, schema)
                                             : evaluation_text(metrics, schema));
}

template <class Settings>
Ending score_with_saved_model(const Settings& settings, const Job& job) {
  check_destinations({{settings.output == "-" ? "the output" : "--output", settings.output}},
                     {settings.model, settings.file});
  const io::SavedModel saved = io::load_model(settings.model);
  const std::size_t threads = usable_threads(job, settings.threads);
  std::visit([&](const auto& model) { score_table(settings, model, saved.schema, threads, job); },
             saved.model);
  return {};
}

}  // namespace

Ending run_command(const PredictSettings& settings, const Job& job) {
  return score_with_saved_model(settings, job);
}

Ending run_command(const EvaluateSettings& settings, const Job& job) {
  return score_with_saved_model(settings, job);
}

}  // namespace descent::cli
