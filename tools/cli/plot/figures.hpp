#pragma once

#include <cstddef>
#include <descent/data.hpp>
#include <optional>
#include <string>
#include <vector>

#include "plot/chart.hpp"
#include "training/outcome.hpp"

namespace descent::cli {

/// The rows behind the panel that shows a fit: the target against the feature if there is just
/// one, and otherwise the prediction against the target. Past a million rows it keeps every second
/// one, then every fourth, and so on.
class FitPicture {
 public:
  template <Real T>
  void add(const Model<T>& model, const Data<T>& rows) {
    const std::vector<T> predictions = model.predict(rows.features, 1);
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      if (!rows.weights.empty() && rows.weights[row] == 0) continue;
      add(rows.columns() == 1 ? Point{rows.features(row, 0), rows.targets[row]}
                              : Point{rows.targets[row], predictions[row]});
    }
  }

  /// Nothing if no row was added. `run` is the one whose model they were added with.
  [[nodiscard]] std::optional<Panel> panel(const Run& run, const Context& context) const;

 private:
  void add(Point dot);

  std::vector<Point> dots_;
  std::size_t seen_ = 0;
  std::size_t step_ = 1;
};

/// The objective of each run against updates, epochs and time, and the fit of `shown`, as SVG.
[[nodiscard]] std::string training_svg(const std::vector<const Run*>& runs,
                                       std::optional<double> minimum, const Run& shown,
                                       const FitPicture& picture, const Context& context);

}  // namespace descent::cli
