#pragma once

#include "linalg/cholesky.hpp"
#include "solvers/exact/iterate.hpp"
#include "solvers/exact/method.hpp"
#include "solvers/exact/row_system.hpp"

namespace descent::detail {

/// Newton's method in the span of the rows, for fewer rows than columns and no L1 penalty. The
/// coefficients are Xᵀα, so with no penalty they are those of least norm. It ends on the decrement.
/// The rows must be in this process's memory, and all have weight.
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
  void choose_scales();
  RowSystem make_system();
  double find_terms(ConstSpan theta, Span gradient);
  void combine_rows(const T* factors, Span out);
  void evaluate();
  bool plan();
  Progress judge();
  [[nodiscard]] Vector diagonal() const;
  Progress conclude();

  Problem<T>& problem_;
  const RowBlock<T>& rows_;
  Iterate<T> iterate_;
  Convergence<T> convergence_;
  Slices slices_;
  SliceSums slice_sums_;

  Vector scales_;     ///< A coefficient is its scale squared times its part of Xᵀα.
  double ridge_ = 0;  ///< The L2 penalty in those units.
  std::vector<std::size_t> border_;  ///< Parameters that are kept apart, with a scale of 0.
  RowSystem system_;

  Buffer<T> margins_;
  Buffer<T> slopes_;
  Buffer<T> curvatures_;
  Vector alpha_;
  Vector alpha_step_;
  Vector step_;
  bool begun_ = false;
  bool blocked_ = false;
  std::vector<std::size_t> unbounded_;
};

}  // namespace descent::detail
