#include "report/predictions.hpp"

#include <algorithm>
#include <descent/io/text.hpp>
#include <utility>

#include "report/report.hpp"
#include "training/classes.hpp"

namespace descent::cli {

PredictionWriter::PredictionWriter(io::OutputFile& output, bool json, const Loss& loss,
                                   std::size_t outputs, const io::Schema& schema)
    : output_(output), json_(json), boundary_(predicts_margins(loss) ? 0 : 0.5) {
  if (detail::properties_of(loss).classifies) labels_ = class_labels(schema, outputs);
  if (json) {
    text_ = R"({"predictions":[)";
    empty_ = "null";
  } else if (labels_.empty()) {
    text_ = "prediction\n";
    // Readers skip a blank line, which would shift the rows after it.
    empty_ = "\"\"\n";
  } else {
    if (outputs == 1) text_ = predicts_margins(loss) ? "margin," : "probability,";
    for (std::size_t k = 0; outputs > 1 && k < outputs; ++k) {
      text_ += io::csv_cell("probability_" + labels_[k]) + ',';
    }
    text_ += "class\n";
    empty_ = std::string(outputs, ',') + '\n';
  }
  for (std::string& label : labels_) label = json ? json_string(label) : io::csv_cell(label);
}

template <Real T>
void PredictionWriter::add(std::span<const T> prediction) {
  start_entry();
  const bool listed = json_ && prediction.size() > 1;
  if (listed) text_ += '[';
  for (const T value : prediction) {
    io::append_number(text_, value);
    text_ += ',';
  }
  text_.pop_back();
  if (listed) text_ += ']';
  if (!labels_.empty()) {
    const auto likeliest = static_cast<std::uint32_t>(
        prediction.size() == 1 ? prediction[0] > boundary_
                               : std::ranges::max_element(prediction) - prediction.begin());
    if (json_) {
      classes_.push_back(likeliest);
    } else {
      text_.append(1, ',').append(labels_[likeliest]);
    }
  }
  if (!json_) text_ += '\n';
}

void PredictionWriter::add_empty() {
  start_entry();
  text_ += empty_;
  if (json_ && !labels_.empty()) classes_.push_back(UINT32_MAX);
}

void PredictionWriter::finish() {
  if (json_ && !labels_.empty()) {
    text_ += R"(],"predicted_classes":[)";
    started_ = false;
    for (const std::uint32_t index : classes_) {
      start_entry();
      text_ += index < labels_.size() ? labels_[index] : empty_;
    }
  }
  output_.write(json_ ? text_ + "]," : text_);
}

void PredictionWriter::start_entry() {
  if (text_.size() >= std::size_t{1} << 16) {
    output_.write(text_);
    text_.clear();
  }
  if (json_ && std::exchange(started_, true)) text_ += ',';
}

template void PredictionWriter::add(std::span<const float>);
template void PredictionWriter::add(std::span<const double>);

}  // namespace descent::cli
