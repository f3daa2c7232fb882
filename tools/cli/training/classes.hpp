#pragma once

#include <descent/io/schema.hpp>
#include <descent/loss.hpp>
#include <string>
#include <vector>

#include "objective/family.hpp"

// What a table's labels mean for a loss.

namespace descent::cli {

/// The label of each class of a model with so many outputs: the file's own, or else its number.
[[nodiscard]] inline std::vector<std::string> class_labels(const io::Schema& schema,
                                                           std::size_t outputs) {
  std::vector<std::string> labels = schema.target.categories;
  while (labels.size() < std::max<std::size_t>(outputs, 2)) {
    labels.push_back(std::to_string(labels.size()));
  }
  return labels;
}

/// The loss, told how many classes the table has if it needs to know.
[[nodiscard]] inline Loss with_classes(Loss loss, const io::Schema& schema) {
  if (auto* softmax = std::get_if<Softmax>(&loss))
    softmax->classes = schema.target.categories.size();
  return loss;
}

[[nodiscard]] inline std::size_t outputs_of(const Loss& loss) {
  return detail::make_family(loss)->outputs();
}

/// Whether it is a classifier whose predictions are margins, and no probabilities.
[[nodiscard]] inline bool predicts_margins(const Loss& loss) {
  const detail::LossProperties properties = detail::properties_of(loss);
  return properties.classifies && !properties.has_deviance;
}

}  // namespace descent::cli
