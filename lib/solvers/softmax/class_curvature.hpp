#pragma once

#include <memory>
#include <span>

#include "linalg/cholesky.hpp"
#include "objective/problem.hpp"

namespace descent::detail {

/// Where softmax loss is looked at. A row leaves out each class whose margin is `cutoff` below its
/// largest, which can only lower its loss.
struct ClassPoint {
  ConstSpan theta;
  double cutoff = HUGE_VAL;
};

/// What a direction does to the rows with weight. A gain is how much more a row's own margin rises
/// than that of another class.
struct DirectionScan {
  double spread = 0;  ///< The most that it parts two classes that a row has not left out.
  double most_gain = 0;
  double most_harm = 0;  ///< The least gain, negated.
  double length = 0;     ///< After so much of it, no class that it gains on has any loss left.
  double share = 0;      ///< Of the weight, in the rows that gain on every other class.

  /// A gain this small is rounding, in directions whose gains are 20 to thousands.
  static constexpr double rounding = 1e-6;
};

/// The work in some operations, in passes.
struct ClassCosts {
  double gram;          ///< One weighted XᵀX.
  double multiply_add;  ///< In a dense factorisation.
};

/// The mean softmax loss's second derivatives in θ's coordinates, from passes over the rows. It
/// hides their precision from the methods.
class ClassCurvature {
 public:
  ClassCurvature() = default;
  ClassCurvature(const ClassCurvature&) = delete;
  ClassCurvature& operator=(const ClassCurvature&) = delete;
  virtual ~ClassCurvature() = default;

  /// As Problem::loss, with a cutoff.
  virtual double loss(ClassPoint at, Span gradient) = 0;

  virtual void product(ClassPoint at, ConstSpan vector, Span out) = 0;

  /// The Hessian's diagonal, and each parameter's entry with its own class's intercept. Two passes.
  virtual void diagonal(ClassPoint at, Span out, Span with_intercept) = 0;

  /// The lower triangles of the Hessian's blocks for each class; or given one, of their mean.
  virtual void blocks(ClassPoint at, std::span<Cholesky> out) = 0;

  /// The lower triangle of the part of the Hessian that is due to a share of the rows.
  virtual void hessian(ClassPoint at, double share, Square& out) = 0;

  virtual DirectionScan scan(ClassPoint at, ConstSpan direction) = 0;

  [[nodiscard]] virtual ClassCosts costs() const = 0;
  [[nodiscard]] virtual const Statistics& statistics() const = 0;
  [[nodiscard]] virtual std::size_t threads() const = 0;
  virtual void poll() const = 0;
};

/// The problem must outlive it, and have no implied centres.
template <Real T>
std::unique_ptr<ClassCurvature> make_class_curvature(Problem<T>& problem);

}  // namespace descent::detail
