#include <algorithm>
#include <descent/io/text.hpp>

#include "report/report.hpp"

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
    append_cells(csv, {point.epochs, point.objective, point.seconds, point.parameters.intercept});
    append_cells(csv, point.parameters.coefficients);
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
    csv += "updates,epochs,objective,seconds,intercept";
    for (const std::string& name : schema.feature_names()) csv += ',' + io::csv_cell(name);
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
