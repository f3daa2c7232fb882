#pragma once

#include <vector>

#include "objective/problem.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {

/// For an L1 penalty or bounds: solves on the nonzero coefficients and the likeliest others, so
/// that the cost follows their number. It ends when that smaller problem has its certificate, and
/// the penalty holds every other coefficient at zero. It is stuck once the set is most of the
/// columns, or several times the rows.
template <Real T>
class WorkingSets final : public Method {
 public:
  /// `span_available` says that DualNewton can take over.
  WorkingSets(Problem<T>& problem, const Options& objective, Vector start, Goal goal,
              bool span_available);

  Progress step() override;
  [[nodiscard]] ConstSpan theta() const override { return theta_; }
  double value() override { return value_; }
  [[nodiscard]] std::string_view name() const override { return "working-sets"; }
  [[nodiscard]] double step_length() const override { return 1; }
  [[nodiscard]] Diagnosis diagnosis() const override { return diagnosis_; }

 private:
  double evaluate();
  [[nodiscard]] Vector residuals(ConstSpan gradient) const;
  [[nodiscard]] double noise_in(ConstSpan gradient) const;
  bool score_columns();
  bool remove_noise();
  Progress solve_on(const std::vector<std::size_t>& columns, double tolerance);

  Problem<T>& problem_;
  const Options& objective_;
  Goal goal_;
  bool span_available_;
  Vector theta_;
  Vector gradient_;
  double value_ = HUGE_VAL;
  double last_fall_ = HUGE_VAL;
  Vector scores_;  ///< How far each column's slope may exceed its penalty, in the column's units.
  bool solved_ = false;        ///< Whether θ is the minimum on the last set, to the goal.
  std::vector<bool> cleared_;  ///< The columns of all sets whose minimum is this one.
  Diagnosis diagnosis_;
};

}  // namespace descent::detail
