#pragma once

#include <descent/options.hpp>

#include "data/scaling.hpp"
#include "solvers/online/learner.hpp"
#include "solvers/online/running_scale.hpp"
#include "solvers/stochastic/update_loop.hpp"

namespace descent::detail {

/// The learner for a given rate: the same loop as a fit's, on columns that may be standardised as
/// the stream goes.
template <Real T>
class RuleLearner final : public Learner<T> {
 public:
  /// The options must outlive it.
  RuleLearner(std::size_t columns, const Options& options, const Rule& rule);

  bool learn(const T* row, T target, T weight, T offset, std::uint64_t index) override;
  void learn(const Data<T>& chunk, std::uint64_t index) override;
  void take_curvature(const Data<T>& /*rows*/) override {}
  [[nodiscard]] bool diverged() const override;
  [[nodiscard]] T margin(const T* row) const override;
  [[nodiscard]] T margin(const MatrixView<T>& one_row) const override;
  void snapshot(std::span<T> coefficients, std::span<T> intercepts) const override;
  void transfer(Archive& archive) override;
  void resume(std::uint64_t /*rows*/) override { adopt_scaling(); }

 private:
  T pack(const Data<T>& piece);
  MatrixView<T> turn_to_rows(const Data<T>& piece);
  MatrixView<T> scatter(const MatrixView<T>& x);
  void learn_packed(const Data<T>& piece);
  void follow_stream();
  void rescale();
  void adopt_scaling();

  const Options& options_;
  const Kernels<T>& kernels_ = active_kernels<T>();
  std::unique_ptr<Family> family_;
  std::size_t columns_;
  Scaling<T> scaling_;
  Scaling<T> unscaled_;
  Penalty penalty_;
  Packing<T> packing_;
  UpdateLoop<T> loop_;
  RunningScale<T> scale_;
  std::size_t piece_rows_;
  Buffer<T> packed_;
  Buffer<T> turned_;
};

}  // namespace descent::detail
