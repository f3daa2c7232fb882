#include "solvers/softmax/class_preconditioner.hpp"

#include <algorithm>

#include "solvers/exact/costs.hpp"

namespace descent::detail {

[[gnu::cold]] ClassPreconditioner::ClassPreconditioner(const ClassParameters& parameters,
                                                       ClassCurvature& curvature)
    : parameters_(parameters),
      curvature_(curvature),
      shape_(parameters.shape()),
      diagonal_(shape_.size()),
      with_intercept_(shape_.size()),
      means_(shape_.size()),
      factors_(shape_.size()) {
  for (std::size_t k = 0; k < shape_.outputs; ++k) {
    for (std::size_t j = 0; j < shape_.per_output(); ++j)
      diagonal_[shape_.index(j, k)] =
          parameters.mean_square(j) / static_cast<double>(shape_.outputs);
  }
  invert_diagonal(additions(0));
}

double ClassPreconditioner::cost_of(std::size_t blocks) const {
  constexpr double diagonal_passes = 3;
  if (blocks == 0) return diagonal_passes;
  const ClassCosts costs = curvature_.costs();
  const auto width = static_cast<double>(shape_.per_output());
  const auto count = static_cast<double>(blocks);
  // A factor cannot leave out what a penalty holds, and using it must cost less than a pass.
  if (parameters_.penalty().has_corners() || count * width * width * sizeof(double) > spare_bytes ||
      4 * width * static_cast<double>(shape_.size()) * costs.multiply_add > 1)
    return HUGE_VAL;
  return (blocks == 1 ? 1 + diagonal_passes : 2) +
         count * (costs.gram + width * width * width / 6 * costs.multiply_add);
}

void ClassPreconditioner::review(ConstSpan theta, double value, double passes, double passes_left) {
  passes_ += passes;
  const auto worthwhile = [&](std::size_t blocks) {
    return cost_of(blocks) <= passes_ - measured_after_ && cost_of(blocks) <= passes_left / 2;
  };
  // Curvatures change about as the value does.
  const bool stale = value < 0.8 * measured_value_;
  for (const std::size_t blocks : {shape_.outputs, 1UZ, 0UZ}) {
    if (blocks < blocks_.size() || (blocks == blocks_.size() && !stale) || !worthwhile(blocks))
      continue;
    // A little more would buy the better form.
    if (blocks != shape_.outputs && cost_of(shape_.outputs) <= 2 * cost_of(blocks)) return;
    measure(theta, blocks);
    measured_after_ = passes_;
    measured_value_ = value;
    return;
  }
}

void ClassPreconditioner::measure_diagonal(ClassPoint at) {
  curvature_.diagonal(at, diagonal_, with_intercept_);
  if (blocks_.empty()) invert_diagonal(additions(0));
}

// Levelling gives each class the rounding of the others' slopes, which must not make a long step.
Vector ClassPreconditioner::additions(double damping) const {
  constexpr double least = 1e-14;  // Of the most curvature that a feature has in any class.
  Vector added = parameters_.penalty().l2();
  for (std::size_t j = 0; j < shape_.per_output(); ++j) {
    double most = 0;
    for (std::size_t at = j; at < added.size(); at += shape_.per_output())
      most = std::max(most, diagonal_[at]);
    for (std::size_t at = j; at < added.size(); at += shape_.per_output())
      added[at] += least * most + damping * parameters_.mean_square(j);
  }
  return added;
}

Vector ClassPreconditioner::damp(double damping) {
  Vector added = additions(damping);
  if (blocks_.empty()) invert_diagonal(added);
  return added;
}

void ClassPreconditioner::invert_diagonal(ConstSpan added) {
  constexpr double least = 1e-6;  // Of an entry, to be left when the mean is taken out.
  for (std::size_t k = 0; k < shape_.outputs; ++k) {
    const double total = diagonal_[shape_.intercept(k)] + added[shape_.intercept(k)];
    for (std::size_t j = 0; j < shape_.per_output(); ++j) {
      const std::size_t at = shape_.index(j, k);
      means_[at] = total > 0 && j != shape_.features ? with_intercept_[at] / total : 0;
      const double entry =
          std::max(diagonal_[at] - means_[at] * with_intercept_[at], least * diagonal_[at]) +
          added[at];
      // Rows that are far on their wrong side have a slope, and no curvature.
      factors_[at] =
          parameters_.fixed(j) ? 0 : 1 / (entry > 0 ? entry : parameters_.mean_square(j));
    }
  }
}

[[gnu::cold]] void ClassPreconditioner::measure(ConstSpan theta, std::size_t blocks) {
  constexpr double least_pivot = 1e-10;
  blocks_.resize(blocks);
  if (blocks != shape_.outputs) measure_diagonal({theta});
  if (blocks == 0) return;
  const std::size_t width = shape_.per_output();
  for (Cholesky& block : blocks_) {
    if (block.matrix().empty()) block = Cholesky(width);
  }
  curvature_.blocks({theta}, blocks_);

  for (std::size_t k = 0; blocks != 1 && k < blocks; ++k) {
    for (std::size_t j = 0; j < width; ++j)
      diagonal_[shape_.index(j, k)] = blocks_[k].matrix()[j][j];
  }
  const Vector added = additions(0);  // It is the same in every class.
  for (std::size_t k = 0; k < shape_.outputs; ++k) {
    const Square& matrix = blocks_[k % blocks].matrix();
    for (std::size_t j = 0; j < width; ++j) {
      const std::size_t at = shape_.index(j, k);
      const double own = diagonal_[at] + added[j];
      factors_[at] = own > 0 ? std::sqrt((matrix[j][j] + added[j]) / own) : 1;
    }
  }
  for (Cholesky& block : blocks_) {
    curvature_.poll();
    for (std::size_t j = 0; j < width; ++j) {
      double& entry = block.matrix()[j][j];
      entry = parameters_.fixed(j)   ? 0
              : entry + added[j] > 0 ? entry + added[j]
                                     : parameters_.mean_square(j);
    }
    block.factor_damped(width, curvature_.threads(), least_pivot);
  }
}

void ClassPreconditioner::solve(ConstSpan theta, ConstSpan residuals, Span x) const {
  const auto drop_held = [&] {
    for (std::size_t j = 0; parameters_.penalty().has_corners() && j < x.size(); ++j) {
      if (parameters_.held(j, theta[j], residuals[j])) x[j] = 0;
    }
  };
  parameters_.level(x);
  for (std::size_t k = 0; k < shape_.outputs; ++k) {
    const Span own = shape_.of_output(x, k);
    if (blocks_.empty()) axpy(-own.back(), shape_.of_output(ConstSpan(means_), k), own);
  }
  for (std::size_t j = 0; j < x.size(); ++j) x[j] *= factors_[j];
  drop_held();
  for (std::size_t k = 0; k < shape_.outputs; ++k) {
    const Span own = shape_.of_output(x, k);
    if (blocks_.empty()) {
      own.back() -= dot(own, shape_.of_output(ConstSpan(means_), k));
      continue;
    }
    blocks_[k % blocks_.size()].solve(own);
    for (std::size_t j = 0; j < own.size(); ++j) own[j] *= factors_[shape_.index(j, k)];
  }
  parameters_.level(x);
}

}  // namespace descent::detail
