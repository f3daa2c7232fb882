#pragma once

#include <descent/options.hpp>
#include <memory>
#include <optional>

#include "solvers/exact/choice.hpp"
#include "solvers/exact/kink_rounding.hpp"
#include "solvers/exact/subproblem.hpp"
#include "solvers/solver.hpp"

namespace descent::detail {

/// Auto. It solves in the data's own type while that can be trusted, and otherwise starts again in
/// double. docs/auto.md explains its methods.
template <Real T>
class AutoSolver final : public Solver {
 public:
  /// Ends within the options' tolerance of the minimum, or at rounding level if that is 0 or unset.
  /// The data and the options must outlive it. It sets the goal's tolerance and noise itself.
  AutoSolver(PreparedData<T>& data, const Options& options, Goal goal = {});

  void run_epoch(std::optional<std::span<const std::size_t>> order) override;
  [[nodiscard]] ConstSpan theta() const override { return position_.theta; }
  [[nodiscard]] Position position() const override { return position_; }
  double value() override;
  double measured_value() override { return value(); }
  [[nodiscard]] std::optional<Status> verdict() const override { return verdict_; }
  [[nodiscard]] Diagnosis diagnosis() const override { return diagnosis_; }
  [[nodiscard]] std::string_view name() const override { return name_; }
  [[nodiscard]] std::size_t batch_size() const override { return data_.statistics().rows; }
  [[nodiscard]] std::size_t epochs() const override { return epochs_; }
  [[nodiscard]] std::uint64_t updates() const override { return epochs_; }
  [[nodiscard]] double rate() const override { return step_length_; }
  void transfer(Archive& archive) override;
  void resume() override;

 private:
  Problem<T>& reset();
  void start(bool afresh);
  Problem<T>& round_kinks();
  Progress judge_rounding(Progress progress);
  Vector position_in(const Problem<T>& problem) const;
  [[nodiscard]] bool must_gather(bool in_double) const;
  Progress step();
  void keep_point();
  void centre_on_small_values();

  PreparedData<T>& data_;
  const Options& options_;
  Goal goal_;
  std::unique_ptr<Problem<T>> problem_;
  std::optional<KinkRounding> rounding_;
  std::unique_ptr<Problem<T>> rounded_;  ///< What the methods solve, if the loss has a kink.
  std::optional<Subproblem<T>> copy_;    ///< All the columns, in double.
  std::unique_ptr<Method> method_;

  // As of the last whole epoch, so that one which is cancelled changes nothing.
  Position position_;
  std::optional<double> value_;
  std::uint64_t epochs_ = 0;
  std::string_view name_ = "newton";
  double step_length_ = 1;
  std::optional<Status> verdict_;
  Diagnosis diagnosis_;
};

}  // namespace descent::detail
