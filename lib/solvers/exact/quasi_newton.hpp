#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <optional>

#include "objective/problem.hpp"
#include "solvers/exact/continuation.hpp"
#include "solvers/exact/hessian.hpp"
#include "solvers/exact/lbfgs.hpp"
#include "solvers/exact/line_search.hpp"
#include "solvers/exact/separation.hpp"
#include "solvers/solver.hpp"

namespace descent::detail {

/// The most columns for a dense Hessian, whose two copies then take 256 MiB, or 64 MiB for chunks.
constexpr std::size_t most_dense_columns(bool in_memory) { return in_memory ? 4096 : 2048; }

/// Auto's full-batch method: L-BFGS on top of a dense Hessian where one pays, and of its diagonal
/// where it does not. With the Hessian fresh, that is Newton's method. docs/auto.md explains it.
template <Real T>
class QuasiNewton final : public Solver {
 public:
  /// Ends within `tolerance` of the minimum, or at rounding level if that is 0.
  QuasiNewton(Problem<T>& problem, ConstSpan start, double tolerance, double noise = data_noise<T>);

  /// Forgets all progress.
  void restart(const Vector& start);

  [[nodiscard]] bool dense() const { return hessian_.has_value(); }

  /// Whether the problem has turned out to need more digits than T has.
  [[nodiscard]] bool doubtful() const;

  /// Throws Error if there is an order.
  static void refuse(std::optional<std::span<const std::size_t>> order);

  void run_epoch(std::optional<std::span<const std::size_t>> order) override;
  [[nodiscard]] ConstSpan theta() const override { return here_.theta; }
  double value() override;
  double measured_value() override { return value(); }
  [[nodiscard]] std::optional<Status> verdict() const override { return verdict_; }
  [[nodiscard]] std::string_view name() const override { return hessian_ ? "newton" : "lbfgs"; }
  [[nodiscard]] std::size_t batch_size() const override { return problem_.statistics().rows; }
  [[nodiscard]] std::size_t epochs() const override { return epochs_; }
  [[nodiscard]] std::uint64_t updates() const override { return epochs_; }
  [[nodiscard]] double rate() const override { return step_length_; }
  void transfer(Archive& archive) override {
    archive.field("epochs", epochs_);
    archive.field("theta", here_.theta);
  }
  void resume() override { restart(here_.theta); }

 private:
  struct Point {
    Vector theta;
    Vector gradient;  ///< Of all but the L1 penalty.
    double value = 0;
  };

  [[nodiscard]] bool quadratic() const { return problem_.properties().quadratic; }
  [[nodiscard]] bool cornered() const { return problem_.family().corner().has_value(); }
  [[nodiscard]] bool orthant_wise() const { return lasso_ && !hessian_; }
  [[nodiscard]] double rounding_floor() const;
  [[nodiscard]] double gap_unit() const;

  bool step_from_products();
  bool end_at_products();
  bool begin();
  void evaluate(Point& point, bool with_hessian);
  void refresh();
  void plan_step();
  [[nodiscard]] Vector stepped(double length) const;
  Trial attempt(double length, bool with_hessian);
  void take_step();

  [[nodiscard]] bool hessian_due() const;
  [[nodiscard]] bool may_go_dense() const;
  [[nodiscard]] bool going_dense_pays() const;
  [[nodiscard]] bool at_minimum() const;
  void learn_from_step(bool measured, bool wanted);
  void go_dense();
  void forget_progress();
  void judge();

  Problem<T>& problem_;
  double tolerance_;
  bool lasso_;
  bool determined_;  ///< If not, gradients alone lead to the solution of least norm.
  double noise_;
  Continuation stages_;
  Separation<T> separation_;

  Point here_;
  Point trial_;
  Vector step_;
  double predicted_ = HUGE_VAL;  ///< How much the step should lower the value.
  double contraction_ = 1;       ///< That, over the last step's.
  double step_length_ = 1;

  std::optional<Hessian<T>> hessian_;
  Lbfgs lbfgs_;
  std::size_t hessian_age_ = 0;  ///< In steps; 0 only if it was measured here.

  bool begun_ = false;
  std::uint64_t epochs_ = 0;
  std::size_t steps_ = 0;
  std::size_t idle_steps_ = 0;  ///< Since the prediction last halved.
  double least_predicted_ = HUGE_VAL;
  double first_predicted_ = 0;
  bool sure_ = false;  ///< Whether the verdict rests on more than a lack of progress.
  std::optional<Status> verdict_;
};

}  // namespace descent::detail
