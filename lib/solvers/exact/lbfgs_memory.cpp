#include "solvers/exact/lbfgs_memory.hpp"

#include <array>

#include "linalg/vectors.hpp"

namespace descent::detail {

void LbfgsMemory::add(Vector step, Vector gradient_change) {
  const double curvature = dot(step, gradient_change);
  if (!(curvature > 0)) return;  // The objective is convex, so this is rounding.
  if (pairs_.size() == most_pairs) pairs_.erase(pairs_.begin());
  pairs_.push_back({std::move(step), std::move(gradient_change), curvature});
}

void LbfgsMemory::solve(Span x, Inverse rough, bool rescale) const {
  std::array<double, most_pairs> shares{};
  for (std::size_t i = pairs_.size(); i-- != 0;) {
    shares[i] = dot(pairs_[i].step, x) / pairs_[i].curvature;
    axpy(-shares[i], pairs_[i].change, x);
  }
  rough(x);
  if (rescale && !empty()) {
    Vector probe = pairs_.back().change;
    rough(probe);
    const double factor = pairs_.back().curvature / dot(probe, pairs_.back().change);
    for (double& entry : x) entry *= factor;
  }
  for (std::size_t i = 0; i < pairs_.size(); ++i) {
    axpy(shares[i] - dot(pairs_[i].change, x) / pairs_[i].curvature, pairs_[i].step, x);
  }
}

}  // namespace descent::detail
