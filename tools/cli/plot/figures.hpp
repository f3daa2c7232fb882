#pragma once

#include <algorithm>
#include <cstddef>
#include <descent/data.hpp>
#include <optional>
#include <string>
#include <vector>

#include "plot/chart.hpp"
#include "training/outcome.hpp"

namespace descent::cli {

/// The rows behind the panel that shows a fit: the target against the feature if that alone decides
/// the prediction, and otherwise the prediction against the target. Of several predictions, it is
/// that for the row's own class. Past a million rows it keeps every second one, then every fourth,
/// and so on.
class FitPicture {
 public:
  template <Real T>
  void add(const Model<T>& model, const Data<T>& rows) {
    const std::size_t outputs = model.outputs();
    by_feature_ = rows.columns() == 1 && outputs == 1 && rows.offsets.empty();
    const std::size_t most_rows = 1 + (std::size_t{1} << 20) / outputs;
    for (std::size_t first = 0; first < rows.rows(); first += most_rows) {
      const Data<T> part = rows.slice(first, std::min(most_rows, rows.rows() - first));
      std::vector<T> predictions(part.rows() * outputs);
      model.predict(part.features, part.offsets, predictions, 1);
      for (std::size_t row = 0; row < part.rows(); ++row) {
        if (!part.weights.empty() && part.weights[row] == 0) continue;
        const T target = part.targets[row];
        const std::size_t own = outputs == 1 ? 0 : static_cast<std::size_t>(target);
        add(by_feature_ ? Point{part.features(row, 0), target}
                        : Point{target, predictions[row * outputs + own]});
      }
    }
  }

  /// Nothing if no row was added. `run` is the one whose model they were added with.
  [[nodiscard]] std::optional<Panel> panel(const Run& run, const Context& context) const;

 private:
  void add(Point dot);

  std::vector<Point> dots_;
  bool by_feature_ = false;
  std::size_t seen_ = 0;
  std::size_t step_ = 1;
};

/// The objective of each run against updates, epochs and time, and the fit of `shown`, as SVG.
[[nodiscard]] std::string training_svg(const std::vector<const Run*>& runs,
                                       std::optional<double> minimum, const Run& shown,
                                       const FitPicture& picture, const Context& context);

}  // namespace descent::cli
