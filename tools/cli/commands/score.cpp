#include <array>
#include <cmath>
#include <descent/io/io.hpp>
#include <descent/metrics.hpp>
#include <utility>

#include "commands/commands.hpp"
#include "objective/family.hpp"
#include "report/report.hpp"
#include "system/limits.hpp"
#include "system/outputs.hpp"
#include "text.hpp"

// predict and evaluate, which both stream a table past a saved model.

namespace descent::cli {
namespace {

// Turns predictions into CSV or JSON, one entry for each row of the file.
class PredictionFormat {
 public:
  PredictionFormat(bool json, const Loss& loss, const io::Schema& schema)
      : json_(json), classifies_(detail::properties_of(loss).classifies) {
    if (schema.target.categories.size() != labels_.size()) return;
    labels_ = {io::csv_cell(schema.target.categories[0]),
               io::csv_cell(schema.target.categories[1])};
  }

  [[nodiscard]] std::string heading() const {
    if (json_) return R"({"predictions":[)";
    return classifies_ ? "probability,class\n" : "prediction\n";
  }

  template <Real T>
  void append(std::string& text, T prediction) {
    separate(text);
    io::append_number(text, prediction);
    if (json_) return;
    if (classifies_) text.append(1, ',').append(labels_[prediction > T{0.5} ? 1 : 0]);
    text += '\n';
  }

  // A lone empty cell is quoted, since readers skip a blank line and would shift the rows after it.
  void append_empty(std::string& text) {
    separate(text);
    if (json_) {
      text += "null";
    } else {
      text += classifies_ ? ",\n" : "\"\"\n";
    }
  }

 private:
  void separate(std::string& text) {
    if (json_ && std::exchange(started_, true)) text += ',';
  }

  bool json_;
  bool classifies_;
  bool started_ = false;
  std::array<std::string, 2> labels_{"0", "1"};
};

template <Real T>
void score_table(const PredictSettings& settings, const Model<T>& model, const io::Schema& schema,
                 std::size_t threads, const Job& job) {
  io::OutputFile output(settings.output);
  PredictionFormat format(settings.json, model.loss, schema);
  std::string text = format.heading();
  std::vector<T> predictions;
  std::size_t overflowed = 0;

  const io::ScoringSummary summary = io::read_for_scoring<T>(
      settings.file, schema, {settings.format, false, threads},
      [&](const io::ScoringChunk<T>& chunk) {
        predictions.resize(chunk.data.rows());
        if (!predictions.empty()) model.predict(chunk.data.features, predictions, threads);
        auto next = predictions.begin();
        for (const io::RowState state : chunk.states) {
          if (state != io::RowState::usable) {
            format.append_empty(text);
          } else if (const T prediction = *next++; std::isfinite(prediction)) {
            format.append(text, prediction);
          } else {
            format.append_empty(text);
            ++overflowed;
          }
        }
        output.write(text);
        text.clear();
      });

  if (settings.json) text += "]," + prediction_json_end(summary, overflowed, schema);
  output.write(text);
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
  write_whole(settings.output,
              settings.json ? evaluation_json(metrics, summary) : evaluation_text(metrics));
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
