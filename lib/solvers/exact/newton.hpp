#pragma once

#include <optional>

#include "solvers/exact/hessian.hpp"
#include "solvers/exact/iterate.hpp"
#include "solvers/exact/lbfgs_memory.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {

/// Newton's method with a factored Hessian, and with an L1 penalty or bounds the proximal Newton
/// method. A Hessian serves until progress slows; meanwhile L-BFGS corrects it. It ends on the
/// decrement.
template <Real T>
class Newton final : public Method {
 public:
  Newton(Problem<T>& problem, Vector start, Goal goal);

  Progress step() override;
  [[nodiscard]] ConstSpan theta() const override { return iterate_.here().theta; }
  double value() override { return iterate_.true_value(); }
  [[nodiscard]] std::string_view name() const override { return "newton"; }
  [[nodiscard]] double step_length() const override { return iterate_.step_length(); }
  [[nodiscard]] Diagnosis diagnosis() const override;

 private:
  [[nodiscard]] bool quadratic() const { return problem_.properties().quadratic; }
  [[nodiscard]] bool lasso() const { return problem_.penalty().has_corners(); }

  Progress begin();
  void level_margins();
  bool step_from_products();
  void take_step();
  [[nodiscard]] bool hessian_due() const;
  void measure();
  void adopt_hessian();
  double plan(Span step, bool corrected);
  Progress judge(bool remeasured = false);
  Progress start_afresh();
  Progress conclude(GapScale scale);

  Problem<T>& problem_;
  Iterate<T> iterate_;
  Convergence<T> convergence_;
  Vector measured_at_;
  Hessian<T> hessian_;
  LbfgsMemory memory_;
  Vector step_;
  std::size_t age_ = 1;  ///< Steps since the Hessian was measured.
  bool begun_ = false;
  bool blocked_ = false;    ///< Whether a fresh Hessian's step led nowhere.
  int rebasings_left_ = 3;  ///< Each recovers about half of double's digits.
  std::vector<std::size_t> unbounded_;
};

}  // namespace descent::detail
