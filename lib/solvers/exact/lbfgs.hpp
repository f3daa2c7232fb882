#pragma once

#include <optional>

#include "linalg/cholesky.hpp"
#include "solvers/exact/conjugate_steps.hpp"
#include "solvers/exact/iterate.hpp"
#include "solvers/exact/lbfgs_memory.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {

/// L-BFGS on top of the Hessian's diagonal, and with an L1 penalty OWL-QN. It ends on the duality
/// gap, or on the decrement under the Hessian of a sample of the rows, which is no less than the
/// true one. Where conjugate gradients read X half as often, it takes their steps for as long as
/// they work. On a quadratic those are the same steps.
template <Real T>
class Lbfgs final : public Method {
 public:
  /// It is stuck once it looks like needing more than `rival_passes`, or cannot prove its answer.
  /// If those are infinite nothing else is left, and it ends on its own estimate of the decrement.
  Lbfgs(Problem<T>& problem, Vector start, Goal goal, double rival_passes);

  Progress step() override;
  [[nodiscard]] ConstSpan theta() const override { return iterate_.here().theta; }
  double value() override { return iterate_.true_value(); }
  [[nodiscard]] std::string_view name() const override { return "lbfgs"; }
  [[nodiscard]] double step_length() const override { return iterate_.step_length(); }
  [[nodiscard]] Diagnosis diagnosis() const override { return {.unbounded = unbounded_}; }

 private:
  [[nodiscard]] bool underdetermined() const {
    return problem_.statistics().rows_with_weight < problem_.size();
  }

  [[nodiscard]] bool last_resort() const { return rival_passes_ == HUGE_VAL; }

  [[nodiscard]] bool improving() const {
    return !blocked_ && convergence_.idle_steps() < 2 && convergence_.decrement() > 0;
  }

  void begin();
  double pass(ConstSpan theta, Span gradient);
  void guess_diagonal();
  void measure_diagonal();
  void start_afresh();
  void plan();
  Progress judge();
  [[nodiscard]] bool too_slow(GapScale scale) const;
  [[nodiscard]] bool gap_will_do(double gap, double allowed) const;
  bool sample_proves(double allowed, bool last_chance);
  Progress end_on_estimate(GapScale scale);

  Problem<T>& problem_;
  Iterate<T> iterate_;
  Convergence<T> convergence_;
  double rival_passes_;
  LbfgsMemory memory_;
  Vector diagonal_;
  std::optional<ConjugateSteps<T>> conjugate_;
  Vector measured_at_;  ///< Of the diagonal, or of the sample's Hessian; empty until one has been.
  std::optional<Cholesky> sample_;
  bool sample_sound_ = true;
  Vector step_;
  std::size_t passes_ = 0;
  int measurements_left_ = 12;  ///< More than the leaps, each of which needs one.
  bool blocked_ = false;        ///< Whether a step with nothing remembered led nowhere.
  std::vector<std::size_t> unbounded_;
};

}  // namespace descent::detail
