#pragma once

#include <vector>

#include "solvers/exact/convergence.hpp"
#include "solvers/exact/iterate.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {

/// Newton's method for sparse rows, with each step found by preconditioned conjugate gradients. It
/// ends on the duality gap, or on a decrement that was solved for in full.
template <Real T>
class NewtonCg final : public Method {
 public:
  /// It is stuck once it has spent a few times `rival_passes`, or cannot prove its answer.
  NewtonCg(Problem<T>& problem, Vector start, Goal goal, double rival_passes);

  Progress step() override;
  [[nodiscard]] ConstSpan theta() const override { return iterate_.here().theta; }
  double value() override { return iterate_.true_value(); }
  [[nodiscard]] std::string_view name() const override { return "newton-cg"; }
  [[nodiscard]] double step_length() const override { return iterate_.step_length(); }
  [[nodiscard]] Diagnosis diagnosis() const override { return {.unbounded = unbounded_}; }

 private:
  /// When conjugate gradients stop: once r·M⁻¹r has fallen by `fall`, or to `enough`, or once the
  /// residual stands for a duality gap of at most `gap`.
  struct Accuracy {
    double fall = 0;
    double enough = 0;
    double gap = 0;
  };

  [[nodiscard]] bool last_resort() const { return rival_passes_ == HUGE_VAL; }
  [[nodiscard]] double patience() const { return 3 * rival_passes_ + 50; }  ///< In passes.
  [[nodiscard]] bool keeps_guess() const;

  void measure();
  void find_preconditioner(bool measured);
  void precondition(ConstSpan residual, Span out) const;
  [[nodiscard]] double gap_of(ConstSpan gradient) const;
  bool solve(Accuracy accuracy);
  double find_step(Accuracy accuracy);
  void plan(GapScale scale);
  Progress start_afresh();
  Progress judge();
  Progress judge_by_step(double gap);
  bool proves_decrement(GapScale scale);
  Progress end_exact_fit();
  Progress follow_runaways();

  Problem<T>& problem_;
  Iterate<T> iterate_;
  Convergence<T> convergence_;

  double budget_;  ///< In passes. One step may take many.
  double rival_passes_;
  double passes_ = 0;
  double solve_passes_ = 0;  ///< Those of the last step's solve.

  Vector diagonal_;  ///< The preconditioner, in coordinates where every column is centred.
  Vector means_;     ///< Of the scaled columns, if there is an intercept to centre them against.
  Vector step_;
  Vector residual_;
  Vector direction_;
  Vector product_;

  bool solved_ = true;    ///< Whether the step has the accuracy that was asked for.
  bool blocked_ = false;  ///< Whether the last step led nowhere.
  bool leapt_ = false;
  std::vector<std::size_t> unbounded_;
};

}  // namespace descent::detail
