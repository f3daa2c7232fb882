#pragma once

#include <memory>
#include <vector>

#include "runtime/memory.hpp"
#include "solvers/online/learner.hpp"

namespace descent::detail {

/// Softmax, from a logistic learner for each class. With the other margins held, softmax loss is
/// logistic loss on whether the row is of that class, with the offset −log Σ e^(their margins). So
/// each learner gets its own part of the true gradient, and its own block of the true curvature.
template <Real T>
class ClassLearner final : public Learner<T> {
 public:
  using Members = std::vector<std::unique_ptr<Learner<T>>>;

  ClassLearner(std::size_t columns, Members members);

  bool learn(const T* row, T target, T weight, T offset, std::uint64_t index) override;
  void learn(const Data<T>& chunk, std::uint64_t index) override;
  void take_curvature(const Data<T>& rows) override;
  [[nodiscard]] bool diverged() const override;

  /// NaN, since there is no one margin.
  [[nodiscard]] T margin(const T* row) const override;
  [[nodiscard]] T margin(const MatrixView<T>& one_row) const override;

  void margins(const MatrixView<T>& one_row, std::span<T> out) const override;
  void snapshot(std::span<T> coefficients, std::span<T> intercepts) const override;
  void transfer(Archive& archive) override;
  void resume(std::uint64_t rows) override;

 private:
  MatrixView<T> row_of(const MatrixView<T>& x, std::size_t i);
  void find_offsets(const MatrixView<T>& one_row);

  Members members_;
  Buffer<T> row_;
  Buffer<T> offsets_;  ///< Of the row at hand, for each class.
};

/// Replaces margins by each class's probability.
template <Real T>
void to_probabilities(std::span<T> margins);

}  // namespace descent::detail
