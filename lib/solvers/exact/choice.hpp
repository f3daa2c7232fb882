#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "objective/problem.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {

/// Whether the first pass should form XᵀX, because Newton's method will be chosen. `count` is of
/// the rows, and unknown for chunks and across ranks, where passes are dear. `selected` is for a
/// working set's columns.
template <Real T>
bool wants_products(const Options& options, const Rows<T>& rows, std::optional<std::size_t> count,
                    bool selected = false);

/// Whether the Gram matrix of sparse rows is small and quick enough to be a method at all.
bool may_span_sparse_rows(const Statistics& statistics);

/// Whether a dense Hessian is within the memory that the data justifies.
template <Real T>
bool may_factor(const Problem<T>& problem);

/// Runs the methods that suit a problem, cheapest first. Each takes over when the last is stuck.
template <Real T>
class MethodChain final : public Method {
 public:
  /// `objective` has the problem's options, and must outlive it. `selected` is as above.
  MethodChain(Problem<T>& problem, const Options& objective, Vector start, Goal goal,
              bool selected = false);

  Progress step() override;
  [[nodiscard]] ConstSpan theta() const override { return method_ ? method_->theta() : start_; }
  double value() override;
  [[nodiscard]] std::string_view name() const override;
  [[nodiscard]] double step_length() const override { return method_ ? method_->step_length() : 0; }
  [[nodiscard]] Diagnosis diagnosis() const override {
    return method_ ? method_->diagnosis() : Diagnosis{};
  }

 private:
  enum class Kind {
    softmax,
    working_sets,
    coordinate_descent,
    lbfgs,
    newton_cg,
    newton,
    dual_newton,
    unlimited_lbfgs
  };

  [[nodiscard]] std::vector<Kind> choose_methods(bool selected) const;
  [[nodiscard]] bool may_copy_columns(bool selected) const;
  [[nodiscard]] bool lbfgs_is_worth_trying() const;
  [[nodiscard]] std::unique_ptr<Method> make(Kind kind);

  Problem<T>& problem_;
  const Options& objective_;
  Vector start_;
  Goal goal_;
  std::vector<Kind> kinds_;
  std::size_t next_ = 0;
  std::unique_ptr<Method> method_;
};

}  // namespace descent::detail
