#include <algorithm>
#include <descent/io/text.hpp>

#include "report/report.hpp"
#include "training/classes.hpp"

namespace descent::cli {
namespace {

void append_cells(std::string& csv, const std::vector<double>& numbers) {
  for (const double number : numbers) io::append_number(csv += ',', number);
}

void append_epochs(std::string& csv, const std::string& start, const Result<double>& result) {
  for (const Epoch& epoch : result.history) {
    csv += start + std::to_string(epoch.epoch) + ',' + std::to_string(epoch.updates);
    append_cells(csv, {epoch.objective, epoch.rate, epoch.seconds});
    if (epoch.validation_loss) append_cells(csv, {*epoch.validation_loss});
    csv += '\n';
  }
}

void append_trace(std::string& csv, const std::string& start, const Result<double>& result) {
  for (const TracePoint& point : result.trace) {
    csv += start + std::to_string(point.updates);
    append_cells(csv, {point.epochs, point.objective, point.seconds});
    const std::vector<double> intercepts = intercepts_of(point.parameters);
    const std::span<const double> all = point.parameters.coefficients;
    const std::size_t features = all.size() / intercepts.size();
    for (std::size_t k = 0; k < intercepts.size(); ++k) {
      append_cells(csv, {intercepts[k]});
      append_cells(csv, {std::from_range, all.subspan(k * features, features)});
    }
    csv += '\n';
  }
}

bool has_validation_loss(const Run* run) {
  return !run->result.history.empty() && run->result.history.front().validation_loss;
}

}  // namespace

std::string history_csv(const std::vector<const Run*>& runs, const io::Schema& schema, bool traced,
                        bool labelled) {
  std::string csv = labelled ? "method," : "";
  if (traced) {
    csv += "updates,epochs,objective,seconds";
    const std::size_t outputs = runs.empty() ? 1 : runs.front()->result.model.outputs();
    const std::vector<std::string> labels = class_labels(schema, outputs);
    const std::vector<std::string> names = schema.feature_names();
    for (std::size_t k = 0; k < outputs; ++k) {
      const std::string suffix = outputs == 1 ? "" : '[' + labels[k] + ']';
      csv += ',' + io::csv_cell("intercept" + suffix);
      for (const std::string& name : names) csv += ',' + io::csv_cell(name + suffix);
    }
  } else {
    csv += "epoch,updates,objective,rate,seconds";
    if (std::any_of(runs.begin(), runs.end(), has_validation_loss)) csv += ",validation_loss";
  }
  csv += '\n';
  for (const Run* run : runs) {
    const std::string start = labelled ? io::csv_cell(run->label) + ',' : "";
    (traced ? append_trace : append_epochs)(csv, start, run->result);
  }
  return csv;
}

}  // namespace descent::cli
