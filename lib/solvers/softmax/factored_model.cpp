#include <algorithm>

#include "solvers/exact/certificates.hpp"
#include "solvers/exact/hessian.hpp"
#include "solvers/exact/lasso.hpp"
#include "solvers/softmax/newton_model.hpp"

namespace descent::detail {
namespace {

// A levelled feature holds its most curved class still, and is levelled after the step. Adding
// curvature in its place would swamp that of a class that has little.
class FactoredModel final : public NewtonModel {
 public:
  [[gnu::cold]] FactoredModel(const ClassParameters& parameters, ClassCurvature& curvature)
      : parameters_(parameters),
        penalty_(parameters.penalty()),
        curvature_(curvature),
        shape_(parameters.shape()),
        hessian_(shape_.size()),
        factor_(shape_.size()),
        diagonal_(shape_.size()),
        with_intercept_(shape_.size()) {}

  [[gnu::cold]] void measure(ClassPoint at, double share) override {
    theta_ = at.theta;
    curvature_.hessian(at, share, hessian_);
    for (std::size_t j = 0; j < shape_.size(); ++j) {
      diagonal_[j] = hessian_[j][j];
      with_intercept_[j] = hessian_[shape_.intercept(j / shape_.per_output())][j];
    }
    // A levelled feature's L2 penalty is that of its levelled coefficients.
    for (std::size_t j = 0; j < shape_.features; ++j) {
      const double l2 = penalty_.l2()[j];
      const double shared = parameters_.levelled(j) ? l2 / static_cast<double>(shape_.outputs) : 0;
      for (std::size_t k = 0; k < shape_.outputs; ++k) {
        for (std::size_t l = 0; l <= k; ++l)
          hessian_[shape_.index(j, k)][shape_.index(j, l)] += (k == l ? l2 : 0) - shared;
      }
    }
  }

  ConstSpan diagonal() const override { return diagonal_; }
  ConstSpan with_intercept() const override { return with_intercept_; }

  [[gnu::cold]] ModelStep plan(ConstSpan gradient, double /*exact_below*/, Span step) override {
    std::vector<bool> held(shape_.size());
    for (std::size_t j = 0; j < shape_.per_output(); ++j) {
      for (std::size_t k = 0; k < shape_.outputs; ++k)
        held[shape_.index(j, k)] = parameters_.fixed(j);
      if (parameters_.levelled(j)) held[most_curved(j)] = true;
    }
    singular_ = !factor(held, true).empty();
    double decrement = 0;
    if (penalty_.has_corners()) {
      decrement = lasso_step({factor_.matrix(), penalty_, held, well_scaled_}, theta_, gradient,
                             step, [&] { curvature_.poll(); });
    } else {
      std::ranges::transform(gradient, step.begin(), std::negate());
      factor_.solve(step);
      decrement = std::abs(dot(gradient, step)) / 2;
    }
    parameters_.level(step);
    return {decrement, true};
  }

  [[gnu::cold]] Vector flat_part() override {
    if (!singular_) return {};
    std::vector<bool> held(shape_.size());
    for (std::size_t j = 0; j < shape_.per_output(); ++j) {
      bool any = false;
      for (std::size_t at = j; at < held.size(); at += shape_.per_output()) {
        held[at] = parameters_.fixed(j) || !parameters_.unpenalised(j) ||
                   penalty_.at_corner(at, theta_[at]);
        any |= held[at];
      }
      if (!any) held[most_curved(j)] = true;
    }
    std::vector<Vector> null_space;
    for (const std::size_t j : factor(held, false)) {
      Vector& null = null_space.emplace_back(factor_.regression(j));
      null.resize(shape_.size());
      null[j] = -1;
      // Bounds may have chosen a feature's common part, which is no part of any direction.
      for (std::size_t feature = 0; feature < shape_.per_output(); ++feature) {
        double total = 0;
        for (std::size_t at = feature; at < null.size(); at += shape_.per_output())
          total += null[at];
        for (std::size_t at = feature; at < null.size(); at += shape_.per_output())
          null[at] -= total / static_cast<double>(shape_.outputs);
      }
    }
    return null_space.empty() ? Vector() : projection(theta_, std::move(null_space));
  }

 private:
  [[nodiscard]] std::size_t most_curved(std::size_t feature) const {
    std::size_t best = feature;
    for (std::size_t at = feature; at < shape_.size(); at += shape_.per_output()) {
      if (diagonal_[at] > diagonal_[best]) best = at;
    }
    return best;
  }

  /// Leaves a root in the factor. Returns the parameters whose pivots were lost to rounding, which
  /// are damped or else left out.
  std::vector<std::size_t> factor(const std::vector<bool>& held, bool damp) {
    std::ranges::copy(hessian_.values(), factor_.matrix().values().begin());
    std::vector<std::size_t> lost;
    Vector pivots(shape_.size());
    well_scaled_ = true;
    factor_.factor(
        shape_.size(), curvature_.threads(), [&](std::size_t j, double diagonal, double remainder) {
          if (j % 256 == 255) curvature_.poll();
          if (held[j]) return 0.0;
          well_scaled_ &= remainder > Pivot<double>::weak * diagonal;
          const double least = Pivot<double>::lost * diagonal;
          if (remainder > least) return pivots[j] = remainder;
          lost.push_back(j);
          if (!damp) return 0.0;
          // Rows that are far on their wrong side have a slope, and no curvature.
          return pivots[j] = least > 0 ? std::max(least, -remainder)
                                       : parameters_.mean_square(j % shape_.per_output());
        });
    for (std::size_t j = 0; j < pivots.size(); ++j) factor_.matrix()[j][j] = std::sqrt(pivots[j]);
    return lost;
  }

  const ClassParameters& parameters_;
  const Penalty& penalty_;
  ClassCurvature& curvature_;
  ParameterShape shape_;
  ConstSpan theta_;
  Square hessian_;
  Cholesky factor_;
  bool well_scaled_ = true;
  bool singular_ = true;
  Vector diagonal_;
  Vector with_intercept_;
};

}  // namespace

std::unique_ptr<NewtonModel> make_factored_model(const ClassParameters& parameters,
                                                 ClassCurvature& curvature) {
  return std::make_unique<FactoredModel>(parameters, curvature);
}

}  // namespace descent::detail
