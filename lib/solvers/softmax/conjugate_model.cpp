#include <algorithm>

#include "solvers/softmax/newton_model.hpp"

namespace descent::detail {
namespace {

class ConjugateModel final : public NewtonModel {
 public:
  [[gnu::cold]] ConjugateModel(const ClassParameters& parameters, ClassCurvature& curvature,
                               ClassPreconditioner& preconditioner)
      : parameters_(parameters),
        penalty_(parameters.penalty()),
        curvature_(curvature),
        preconditioner_(preconditioner),
        shape_(parameters.shape()),
        residuals_(shape_.size()),
        left_(shape_.size()),
        work_(shape_.size()) {}

  void measure(ClassPoint at, double /*share*/) override {
    at_ = at;
    preconditioner_.measure_diagonal(at);
  }

  ConstSpan diagonal() const override { return preconditioner_.diagonal(); }
  ConstSpan with_intercept() const override { return preconditioner_.with_intercept(); }

  // Damping in proportion to the gradient bounds the step where H is nearly singular, and fades as
  // the minimum nears. A proof must do without it.
  ModelStep plan(ConstSpan gradient, double exact_below, Span step) override {
    parameters_.find_residuals(at_.theta, gradient, residuals_);
    parameters_.level(residuals_);
    passes_ = 0;
    start(std::sqrt(dot(residuals_, residuals_)) / radius_, step);
    ModelStep found = descend(at_.theta, residuals_, 0, step);
    found.exact = false;
    if (found.decrement <= exact_below) {
      start(0, step);
      found = descend(at_.theta, residuals_, exact_below, step);
      found.decrement += released_fall(gradient);
    }
    if (penalty_.has_corners() && found.decrement > exact_below) stop_at_corners(step);
    parameters_.keep_to_orthant(at_.theta, residuals_, step);
    found.passes = passes_;
    return found;
  }

  void observe_step(double length) override {
    radius_ = std::clamp(radius_ * (length < 1 ? std::max(length, 0.25) : 2), 1e-6, widest_radius);
  }

  // Only the coefficients that are flat alone can be seen. They count from the mean of the others.
  [[gnu::cold]] Vector flat_part() override {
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
  static constexpr double widest_radius = 32;

  void start(double damping, Span step) {
    added_ = preconditioner_.damp(damping);
    std::ranges::fill(step, 0);
    std::ranges::transform(residuals_, left_.begin(), std::negate());
  }

  /// Leaves the model's Hessian times the vector in `work_`.
  void multiply(ConstSpan vector) {
    curvature_.product(at_, vector, work_);
    for (std::size_t j = 0; j < work_.size(); ++j) work_[j] += added_[j] * vector[j];
    ++passes_;
  }

  /// Goes on from the step, in the parameters that are not held at `theta` with these residuals.
  ModelStep descend(ConstSpan theta, ConstSpan residuals, double exact_below, Span step) {
    // What may be left of the slope's square, in the preconditioner's norm.
    constexpr double rough = 1e-2;
    constexpr double exact = 1e-8;
    constexpr int most_rough_steps = 400;
    constexpr int most_steps = 2000;

    Vector direction(step.size());
    ModelStep found{0, false};
    double first = 0;
    double last = 0;
    for (int steps = 0; steps < most_steps; ++steps) {
      work_ = left_;
      preconditioner_.solve(theta, residuals, work_);
      const double size = dot(left_, work_);
      if (steps == 0) first = last = size;
      found.exact = size <= exact * first;
      const bool enough = size <= rough * first || steps >= most_rough_steps;
      if (found.exact || (enough && found.decrement > exact_below)) break;
      axpy(size / std::exchange(last, size), direction, work_);
      std::swap(direction, work_);
      multiply(direction);
      const double length = size / dot(direction, work_);
      const bool curved = length > 0 && length < HUGE_VAL;
      if (!curved && steps != 0) break;
      axpy(curved ? length : 1, direction, step);
      found.decrement += (curved ? length : 1) * size / 2;
      if (!curved) break;
      axpy(-length, work_, left_);
    }
    return found;
  }

  /// Merely cutting a step off at corners would spoil it along correlated columns. So what it takes
  /// past one is held there, and the others are solved for again.
  void stop_at_corners(Span step) {
    constexpr int most_rounds = 8;
    Vector theta(at_.theta.begin(), at_.theta.end());
    Vector residuals = residuals_;
    Vector trial(step.begin(), step.end());
    double best = 0;
    for (int round = 0; round < most_rounds; ++round) {
      bool stopped = false;
      for (std::size_t j = 0; j < trial.size(); ++j) {
        const double from = at_.theta[j];
        const double to = from + trial[j];
        const bool crosses = penalty_.l1()[j] > 0 && to * (from == 0 ? -residuals_[j] : from) < 0;
        const double stop = std::clamp(crosses ? 0 : to, penalty_.lower(j), penalty_.upper(j));
        if (stop == to || parameters_.held(j, theta[j], residuals[j])) continue;
        theta[j] = stop;
        residuals[j] = 0;
        trial[j] = stop - from;
        stopped = true;
      }
      if (stopped) {
        multiply(trial);
        for (std::size_t j = 0; j < trial.size(); ++j) left_[j] = -residuals_[j] - work_[j];
      }
      if (const double fall = (dot(left_, trial) - dot(residuals_, trial)) / 2; fall > best) {
        best = fall;
        std::ranges::copy(trial, step.begin());
      }
      if (!stopped) return;
      descend(theta, residuals, 0, trial);
    }
  }

  /// What the parameters that are held would gain alone, at the slopes that the step predicts.
  [[nodiscard]] double released_fall(ConstSpan gradient) const {
    double fall = 0;
    for (std::size_t j = 0; penalty_.has_corners() && j < left_.size(); ++j) {
      if (!parameters_.held(j, at_.theta[j], residuals_[j])) continue;
      const double excess = penalty_.residual(j, at_.theta[j], gradient[j] - left_[j]);
      if (excess != 0) fall += excess / (diagonal()[j] + added_[j]) * excess / 2;
    }
    return fall;
  }

  const ClassParameters& parameters_;
  const Penalty& penalty_;
  ClassCurvature& curvature_;
  ClassPreconditioner& preconditioner_;
  ParameterShape shape_;
  ClassPoint at_;
  Vector added_;  ///< To the loss's diagonal.
  Vector residuals_;
  Vector left_;  ///< The model's slope at the step, negated.
  Vector work_;
  double passes_ = 0;
  double radius_ = widest_radius;  ///< Damping keeps steps shorter than this.
};

}  // namespace

std::unique_ptr<NewtonModel> make_conjugate_model(const ClassParameters& parameters,
                                                  ClassCurvature& curvature,
                                                  ClassPreconditioner& preconditioner) {
  return std::make_unique<ConjugateModel>(parameters, curvature, preconditioner);
}

}  // namespace descent::detail
