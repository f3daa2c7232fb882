#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <optional>

#include "solve/hessian.hpp"
#include "solve/line_search.hpp"
#include "solve/secants.hpp"
#include "train/method.hpp"
#include "train/problem.hpp"

namespace descent::detail {

/// Whether Auto wants XᵀX from the survey. `rows` is unknown for chunks and across ranks.
bool wants_products(const Options& options, std::size_t columns, std::optional<std::size_t> rows);

/// Auto's full-batch method: L-BFGS on top of a dense Hessian where one pays, and of its diagonal
/// where it does not. With the Hessian fresh, that is Newton's method. docs/auto.md explains it.
template <Real T>
class Solver final : public Method {
 public:
  /// Ends within `tolerance` of the minimum, or at rounding level if that is 0.
  Solver(Problem<T>& problem, Vector start, double tolerance);

  void run_epoch(std::optional<std::span<const std::size_t>> order) override;
  [[nodiscard]] ConstSpan theta() const override { return here_.theta; }
  double value() override;
  double measured_value() override { return value(); }
  [[nodiscard]] std::optional<Status> verdict() const override { return verdict_; }
  [[nodiscard]] std::string_view name() const override { return hessian_ ? "newton" : "lbfgs"; }
  [[nodiscard]] std::size_t batch_size() const override { return problem_.survey().rows; }
  [[nodiscard]] std::size_t epochs() const override { return epochs_; }
  [[nodiscard]] std::uint64_t updates() const override { return epochs_; }
  [[nodiscard]] double rate() const override { return step_length_; }
  void transfer(Archive& archive) override { archive.fields(epochs_, here_.theta); }
  void resume() override;

 private:
  struct Point {
    Vector theta;
    Vector gradient;  ///< Of all but the L1 penalty.
    double value = 0;
  };

  [[nodiscard]] bool is(LossKind kind) const { return problem_.spec().kind == kind; }
  [[nodiscard]] bool orthant_wise() const { return lasso_ && !hessian_; }
  [[nodiscard]] double rounding_floor() const;
  [[nodiscard]] double gap_unit() const;

  bool begin();
  void evaluate(Point& point, bool with_hessian);
  void refresh();
  void plan_step();
  [[nodiscard]] Vector stepped(double length) const;
  Trial attempt(double length, bool with_hessian);
  void take_step();

  [[nodiscard]] bool hessian_due() const;
  [[nodiscard]] bool going_dense_pays() const;
  [[nodiscard]] bool at_minimum() const;
  bool separates(ConstSpan direction, double tolerance, double least_margin);
  bool separable(bool ending);
  bool narrow_delta();
  void judge();

  Problem<T>& problem_;
  double tolerance_;
  bool lasso_;
  bool unbounded_;  ///< Whether the logistic loss may have no minimiser.
  double delta_;    ///< Huber's own, which the problem's approaches in stages.

  Point here_;
  Point trial_;
  Vector step_;
  double predicted_ = HUGE_VAL;  ///< How much the step should lower the value.
  double contraction_ = 1;       ///< That, over the last step's.
  double step_length_ = 1;

  std::optional<Hessian<T>> hessian_;
  Secants secants_;
  std::size_t hessian_age_ = 0;  ///< In steps; 0 only if it was measured here.

  bool begun_ = false;
  std::uint64_t epochs_ = 0;
  std::size_t steps_ = 0;
  std::size_t idle_steps_ = 0;  ///< Since the prediction last halved.
  double least_predicted_ = HUGE_VAL;
  double first_predicted_ = 0;
  double next_separation_check_ = 0;
  Vector last_stage_;
  std::optional<Status> verdict_;
};

}  // namespace descent::detail
