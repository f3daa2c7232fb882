#pragma once

#include <memory>

#include "solvers/exact/iterate.hpp"
#include "solvers/exact/method.hpp"
#include "solvers/exact/row_system.hpp"
#include "solvers/exact/soft_threshold.hpp"

namespace descent::detail {

/// Newton's method in the span of the rows, for fewer rows than columns. The coefficients are Xᵀα,
/// so with no penalty they are those of least norm. With L2 and corners they are that,
/// soft-thresholded and clipped, and a semismooth Newton method finds each step. It ends on the
/// decrement. The rows must be in this process's memory, and all have weight.
template <Real T>
class DualNewton final : public Method {
 public:
  /// It starts from no coefficients, since others may lie outside that span.
  DualNewton(Problem<T>& problem, Goal goal);

  Progress step() override;
  [[nodiscard]] ConstSpan theta() const override { return iterate_.here().theta; }
  double value() override { return iterate_.true_value(); }
  [[nodiscard]] std::string_view name() const override { return "dual-newton"; }
  [[nodiscard]] double step_length() const override { return iterate_.step_length(); }
  [[nodiscard]] Diagnosis diagnosis() const override { return {.unbounded = unbounded_}; }

 private:
  /// The L2 penalty in the units of α.
  [[nodiscard]] double ridge() const { return problem_.penalty().l2()[typical_]; }

  void choose_scales();
  void centre_on_small_values();
  void form_system(ConstSpan scales);
  void find_margins(ConstSpan theta, T* out);
  [[nodiscard]] double metric(std::size_t j) const;
  bool factor(ConstSpan curvatures);
  void solve(ConstSpan alpha, ConstSpan theta);
  bool solve_and_refine(ConstSpan curvatures);
  bool solve_thresholded(ConstSpan curvatures);
  double find_terms(ConstSpan theta, Span gradient);
  void combine_rows(const T* factors, Span out);
  void evaluate();
  bool plan();
  Progress judge();
  [[nodiscard]] Vector diagonal() const;
  [[nodiscard]] bool level(GapScale scale) const;
  Progress conclude();

  Problem<T>& problem_;
  const RowBlock<T>& rows_;
  Iterate<T> iterate_;
  Convergence<T> convergence_;
  Slices slices_;
  SliceSums slice_sums_;

  Vector scales_;            ///< A coefficient is its scale squared times its part of Xᵀα.
  std::size_t typical_ = 0;  ///< A column whose factor is that scale, if there is a penalty.
  std::vector<std::size_t> border_;  ///< Parameters that are kept apart, with a scale of 0.
  double constant_ = 0;              ///< Added to every entry of K, if there is an intercept.
  std::unique_ptr<RowSystem> system_;
  std::vector<Thresholded> thresholded_;  ///< Xᵀα, if the penalty has corners.

  Buffer<T> margins_;
  Buffer<T> slopes_;
  Buffer<T> curvatures_;
  Vector alpha_;
  Vector alpha_step_;
  Vector step_;
  std::size_t dependent_rows_ = 0;
  bool sound_ = true;  ///< False if K cannot hold the columns.
  bool begun_ = false;
  bool blocked_ = false;
  std::vector<std::size_t> unbounded_;
};

}  // namespace descent::detail
