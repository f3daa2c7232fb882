#pragma once

#include <memory>

#include "solvers/softmax/class_preconditioner.hpp"

namespace descent::detail {

/// A step to the minimum of a model.
struct ModelStep {
  double decrement;   ///< How far the model falls.
  bool exact;         ///< Whether it is good enough for a proof.
  double passes = 0;  ///< That it took.
};

/// The quadratic model of softmax loss at a point, with the penalty.
class NewtonModel {
 public:
  NewtonModel() = default;
  NewtonModel(const NewtonModel&) = delete;
  NewtonModel& operator=(const NewtonModel&) = delete;
  virtual ~NewtonModel() = default;

  /// It may leave out all but a share of the rows, which can only raise the decrement. θ must stay
  /// as it is while the model is in use.
  virtual void measure(ClassPoint at, double share) = 0;

  /// The loss's, as in ClassCurvature.
  [[nodiscard]] virtual ConstSpan diagonal() const = 0;
  [[nodiscard]] virtual ConstSpan with_intercept() const = 0;

  /// `gradient` is of all that is smooth. A decrement above `exact_below` may be rough.
  virtual ModelStep plan(ConstSpan gradient, double exact_below, Span step) = 0;

  /// Hears how much of its last step a line search took.
  virtual void observe_step(double /*length*/) {}

  /// After a plan: θ's part in any directions that have no curvature and no penalty.
  virtual Vector flat_part() = 0;
};

/// Factors the whole Hessian. With L1 or bounds it solves as lasso_step does.
std::unique_ptr<NewtonModel> make_factored_model(const ClassParameters& parameters,
                                                 ClassCurvature& curvature);

/// Takes conjugate gradients, with a pass for each, on the parameters that are not held.
std::unique_ptr<NewtonModel> make_conjugate_model(const ClassParameters& parameters,
                                                  ClassCurvature& curvature,
                                                  ClassPreconditioner& preconditioner);

}  // namespace descent::detail
