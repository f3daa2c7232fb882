#include <descent/machine.hpp>
#include <nlohmann/json.hpp>

#include "report/report.hpp"

namespace descent::cli {
namespace {

using Json = nlohmann::ordered_json;

// All ASCII, so that no name can act on a terminal. A number that is not finite becomes null.
std::string dumped(const Json& object) {
  return object.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json metrics_object(const Metrics& metrics) {
  Json object{{"rows", metrics.rows}};
  for (const NamedMetric& metric : named_metrics(metrics))
    object[metric.key] = or_null(metric.value);
  if (!metrics.confusion.empty()) object["confusion"] = metrics.confusion;
  return object;
}

Json notice_list(const std::vector<io::Notice>& notices) {
  Json list = Json::array();
  for (const io::Notice& notice : notices) {
    Json& entry = list.emplace_back(Json{{"kind", name(notice.kind)}});
    if (!notice.column.empty()) entry["column"] = notice.column;
    entry["count"] = notice.count;
    entry["text"] = notice.text;
  }
  return list;
}

// An ordered object copies its values as it grows, and they may be millions.
Json roomy_object() {
  Json::object_t object;
  object.reserve(40);
  return object;
}

// With several outputs, each has a list of its own.
void add_parameters(Json& object, const Parameters& parameters) {
  if (parameters.intercepts.empty()) {
    object["coefficients"] = parameters.coefficients;
    object["intercept"] = parameters.intercept;
    return;
  }
  const std::size_t features = parameters.coefficients.size() / parameters.intercepts.size();
  Json& lists = object["coefficients"] = Json::array();
  for (std::size_t k = 0; k < parameters.intercepts.size(); ++k) {
    lists.push_back(std::span(parameters.coefficients).subspan(k * features, features));
  }
  object["intercept"] = parameters.intercepts;
}

Json run_object(const Run& run) {
  const Result<double>& result = run.result;
  Json object = roomy_object();
  object["status"] = name(result.status);
  object["reason"] = result.reason;
  object["optimizer"] = result.method;
  add_parameters(object, parameters_of(result.model));
  object["objective"] = result.objective;
  object["batch_size"] = result.batch_size;
  object["epochs"] = result.epochs;
  object["updates"] = result.updates;
  object["passes"] = result.passes;
  object["seconds"] = result.seconds;
  if (run.training) object["training"] = metrics_object(*run.training);
  if (run.validation) object["validation"] = metrics_object(*run.validation);
  if (run.test) object["test"] = metrics_object(*run.test);
  return object;
}

void add_classes(Json& object, const io::Schema& schema) {
  if (!schema.target.categories.empty()) object["classes"] = schema.target.categories;
}

Json names_of(const std::vector<std::size_t>& features, const std::vector<std::string>& names) {
  Json list = Json::array();
  for (const std::size_t feature : features) list.push_back(names[feature]);
  return list;
}

void add_context(Json& object, const Run& run, const Context& context) {
  const Result<double>& result = run.result;
  const io::Schema& schema = context.table.schema;
  object["rows"] = result.rows;
  const std::vector<std::string> names = schema.feature_names();
  object["features"] = names;
  object["unbounded"] = names_of(result.unbounded, names);
  object["redundant"] = names_of(result.redundant, names);
  object["at_bound"] = names_of(run.at_bound, names);
  if (schema.offsets) object[schema.exposure ? "exposure" : "offset"] = schema.offsets->name;
  object["target"] = schema.target.name;
  add_classes(object, schema);
  object["loss"] = name(result.model.loss);
  object["isa"] = instruction_set();
  object["threads"] = result.threads;
  object["ranks"] = context.ranks;
  object["precision"] = context.float32 ? "float32" : "float64";
  object["streamed"] = context.streamed;
  object["notices"] = notice_list(context.table.notices);
}

void add_summary(Json& object, const io::ScoringSummary& summary) {
  object["missing_value"] = summary.missing_value;
  object["unseen_category"] = summary.unseen_category;
  object["notices"] = notice_list(summary.notices);
}

}  // namespace

std::string fit_json(const Run& run, const Context& context) {
  Json object = run_object(run);
  add_context(object, run, context);
  return dumped(object);
}

std::string comparison_json(const Comparison& comparison, const Context& context) {
  Json object = roomy_object();
  object["runs"] = Json::array();
  object["exact"] = run_object(comparison.exact);
  for (const ComparedRun& run : comparison.runs) {
    Json& entry = object["runs"].emplace_back(roomy_object());
    entry["label"] = run.label;
    entry.update(run_object(run));
    entry["epoch_seconds"] = run.epoch_seconds;
    entry["excess_loss"] = or_null(run.excess);
    entry["coefficient_error"] =
        has_model(run.result.status) ? Json(run.coefficient_error) : Json();
  }
  if (comparison.truth) add_parameters(object["truth"], *comparison.truth);
  add_context(object, comparison.exact, context);
  return dumped(object);
}

std::string evaluation_json(const Metrics& metrics, const io::ScoringSummary& summary,
                            const io::Schema& schema) {
  Json object = metrics_object(metrics);
  add_classes(object, schema);
  add_summary(object, summary);
  return dumped(object);
}

std::string prediction_json_end(const io::ScoringSummary& summary, std::size_t overflowed,
                                const io::Schema& schema) {
  Json object{{"rows", summary.rows}, {"overflowed", overflowed}};
  add_classes(object, schema);
  add_summary(object, summary);
  return dumped(object).substr(1);
}

std::string json_string(const std::string& text) {
  std::string quoted = dumped(text);
  quoted.pop_back();
  return quoted;
}

std::string info_json() {
  return dumped({{"version", version()},
                 {"isa", instruction_set()},
                 {"instruction_sets", instruction_sets()},
                 {"threads", default_threads()}});
}

}  // namespace descent::cli
