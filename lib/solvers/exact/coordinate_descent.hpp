#pragma once

#include <cstdint>
#include <vector>

#include "data/entries.hpp"
#include "data/random.hpp"
#include "solvers/exact/convergence.hpp"
#include "solvers/exact/iterate.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {

/// Proximal Newton for an L1 penalty on sparse rows in memory. Coordinate descent finds each step,
/// on a copy of the rows by columns, so it needs no Hessian. It ends on the duality gap.
class CoordinateDescent final : public Method {
 public:
  /// It is stuck once it has spent `rival_passes`, or cannot prove its answer.
  CoordinateDescent(Problem<double>& problem, Vector start, Goal goal, double rival_passes);

  Progress step() override;
  [[nodiscard]] ConstSpan theta() const override { return iterate_.here().theta; }
  double value() override { return iterate_.true_value(); }
  [[nodiscard]] std::string_view name() const override { return "coordinate-descent"; }
  [[nodiscard]] double step_length() const override { return iterate_.step_length(); }

 private:
  /// The quadratic model's view of a row.
  struct Row {
    double curvature;
    double slope_change;  ///< From the step so far, without its intercept.
  };

  /// And of a column. The intercept follows each move, as if the column were centred on `mean`.
  struct Coordinate {
    double mean;
    double curvature;
  };

  [[nodiscard]] Entries<std::uint32_t, double> column(std::size_t j) const {
    return {places_.data() + offsets_[j], values_.data() + offsets_[j],
            offsets_[j + 1] - offsets_[j]};
  }

  void copy_columns();
  void measure();
  void start_model();
  double sweep(bool with_zeros);
  void plan(GapScale scale);
  Progress judge();

  Problem<double>& problem_;
  Iterate<double> iterate_;
  Convergence<double> convergence_;
  double rival_passes_;
  double passes_ = 0;
  bool blocked_ = false;  ///< Whether the last step led nowhere.

  std::vector<std::size_t> offsets_;  ///< These three are the scaled columns.
  std::vector<std::uint32_t> places_;
  std::vector<double> values_;

  std::vector<Row> rows_;
  std::vector<Coordinate> coordinates_;
  double total_curvature_ = 0;
  double total_change_ = 0;
  std::vector<std::size_t> order_;
  Random random_{0};
  Vector point_;  ///< θ after the step.
  Vector step_;
};

}  // namespace descent::detail
