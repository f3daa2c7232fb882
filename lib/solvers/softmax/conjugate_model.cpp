#include <algorithm>

#include "solvers/softmax/newton_model.hpp"

namespace descent::detail {
namespace {

class ConjugateModel final : public NewtonModel {
 public:
  ConjugateModel(const ClassParameters& parameters, ClassCurvature& curvature,
                 ClassPreconditioner& preconditioner)
      : parameters_(parameters),
        curvature_(curvature),
        preconditioner_(preconditioner),
        shape_(parameters.shape()) {}

  void measure(ClassPoint at, double /*share*/) override {
    at_ = at;
    preconditioner_.measure_diagonal(at);
  }

  ConstSpan diagonal() const override { return preconditioner_.diagonal(); }
  ConstSpan with_intercept() const override { return preconditioner_.with_intercept(); }

  ModelStep plan(ConstSpan gradient, double exact_below, Span step) override {
    // What may be left of the residual's square, in the preconditioner's norm.
    constexpr double rough = 1e-2;
    constexpr double exact = 1e-8;
    constexpr double most_rough_passes = 100;
    constexpr double most_passes = 1000;

    Vector residuals(step.size());
    parameters_.find_residuals(at_.theta, gradient, residuals);
    Vector left(step.size());  // The model's slope at the step, negated.
    axpy(-1, residuals, left);
    Vector direction(step.size());
    Vector work(step.size());
    std::ranges::fill(step, 0);

    ModelStep found{0, false};
    for (double first = 0, last = 0;; ++found.passes) {
      work = left;
      preconditioner_.solve(at_.theta, residuals, work);
      const double size = dot(left, work);
      if (found.passes == 0) first = last = size;
      found.exact = size <= exact * first;
      const bool enough = size <= rough * first || found.passes >= most_rough_passes;
      if (found.exact || found.passes == most_passes || (enough && found.decrement > exact_below))
        break;
      axpy(size / std::exchange(last, size), direction, work);
      std::swap(direction, work);
      multiply(direction, work);
      const double length = size / dot(direction, work);
      if (!(length > 0 && length < HUGE_VAL)) {
        if (found.passes == 0) std::ranges::copy(direction, step.begin());
        break;
      }
      axpy(length, direction, step);
      axpy(-length, work, left);
      found.decrement += length * size / 2;
    }
    if (found.decrement == 0 && !found.exact) found.decrement = std::abs(dot(residuals, step)) / 2;
    found.decrement += released_fall(gradient, residuals, left);
    parameters_.keep_to_orthant(at_.theta, residuals, step);
    return found;
  }

  // Only the coefficients that are flat alone can be seen. They count from the mean of the others.
  Vector flat_part() override {
    Vector part;
    for (std::size_t j = 0; j < shape_.features; ++j) {
      if (parameters_.fixed(j) || !parameters_.unpenalised(j)) continue;
      double total = 0;
      double curved = 0;
      for (std::size_t at = j; at < shape_.size(); at += shape_.per_output()) {
        total += diagonal()[at] > 0 ? at_.theta[at] : 0;
        curved += diagonal()[at] > 0 ? 1 : 0;
      }
      for (std::size_t at = j; at < shape_.size(); at += shape_.per_output()) {
        if (diagonal()[at] > 0) continue;
        part.resize(shape_.size());
        part[at] = at_.theta[at] - total / std::max(curved, 1.0);
      }
    }
    if (!part.empty()) parameters_.level(part);
    return part;
  }

 private:
  /// The damping keeps rounding in the gradient from making a long step where H is singular.
  void multiply(ConstSpan vector, Span out) {
    constexpr double damping = 1e-12;
    curvature_.product(at_, vector, out);
    const Vector& l2 = parameters_.penalty().l2();
    const ConstSpan entries = diagonal();
    for (std::size_t j = 0; j < out.size(); ++j)
      out[j] += (l2[j] + damping * entries[j]) * vector[j];
  }

  /// What the parameters that are held would gain alone, at the slopes that the step predicts.
  [[nodiscard]] double released_fall(ConstSpan gradient, ConstSpan residuals,
                                     ConstSpan left) const {
    const Penalty& penalty = parameters_.penalty();
    double fall = 0;
    for (std::size_t j = 0; penalty.has_corners() && j < left.size(); ++j) {
      if (!parameters_.held(j, at_.theta[j], residuals[j])) continue;
      const double excess = penalty.residual(j, at_.theta[j], gradient[j] - left[j]);
      if (excess != 0) fall += excess / (diagonal()[j] + penalty.l2()[j]) * excess / 2;
    }
    return fall;
  }

  const ClassParameters& parameters_;
  ClassCurvature& curvature_;
  ClassPreconditioner& preconditioner_;
  ParameterShape shape_;
  ClassPoint at_;
};

}  // namespace

std::unique_ptr<NewtonModel> make_conjugate_model(const ClassParameters& parameters,
                                                  ClassCurvature& curvature,
                                                  ClassPreconditioner& preconditioner) {
  return std::make_unique<ConjugateModel>(parameters, curvature, preconditioner);
}

}  // namespace descent::detail
