#include "solvers/softmax/class_parameters.hpp"

#include <algorithm>
#include <array>

namespace descent::detail {

ClassParameters::ClassParameters(ParameterShape shape, const Penalty& penalty,
                                 const Vector& mean_squares)
    : shape_(shape), penalty_(penalty), mean_squares_(mean_squares), fixed_(shape.per_output()) {
  for (std::size_t j = 0; j < fixed_.size(); ++j) fixed_[j] = mean_squares[j] > 0 ? 0 : 1;
}

void ClassParameters::level(Span x) const {
  constexpr std::size_t band = 256;  // Features whose classes stay in cache.
  const double share = 1 / static_cast<double>(shape_.outputs);
  for (std::size_t first = 0; first < shape_.per_output(); first += band) {
    const std::size_t count = std::min(band, shape_.per_output() - first);
    const auto of_class = [&](std::size_t k) { return x.subspan(shape_.index(first, k), count); };
    std::array<double, band> means{};
    for (std::size_t k = 0; k < shape_.outputs; ++k) axpy(share, of_class(k), means);
    for (std::size_t j = 0; j < count; ++j) {
      if (fixed(first + j) || !levelled(first + j)) means[j] = 0;
      for (std::size_t k = 0; fixed(first + j) && k < shape_.outputs; ++k) of_class(k)[j] = 0;
    }
    for (std::size_t k = 0; k < shape_.outputs; ++k)
      axpy(-1, std::span(means).first(count), of_class(k));
  }
}

void ClassParameters::level_within_bounds(Span theta) const {
  for (std::size_t j = 0; penalty_.has_bounds() && j < shape_.features; ++j) {
    if (!unpenalised(j) || !penalty_.bounds(j)) continue;
    double mean = 0;
    double least = -HUGE_VAL;
    double most = HUGE_VAL;
    for (std::size_t at = j; at < theta.size(); at += shape_.per_output()) {
      mean += theta[at] / static_cast<double>(shape_.outputs);
      least = std::max(least, penalty_.lower(at) - theta[at]);
      most = std::min(most, penalty_.upper(at) - theta[at]);
    }
    const double shift = std::min(std::max(-mean, least), most);
    for (std::size_t at = j; at < theta.size(); at += shape_.per_output()) theta[at] += shift;
  }
  penalty_.confine(theta);
}

void ClassParameters::find_residuals(ConstSpan theta, ConstSpan gradient, Span out) const {
  std::ranges::copy(gradient, out.begin());
  for (std::size_t j = 0; penalty_.has_corners() && j < out.size(); ++j)
    out[j] = penalty_.residual(j, theta[j], gradient[j]);
}

void ClassParameters::keep_to_orthant(ConstSpan theta, ConstSpan residuals, Span step) const {
  for (std::size_t j = 0; penalty_.has_corners() && j < step.size(); ++j) {
    if (penalty_.at_corner(j, theta[j]) && step[j] * residuals[j] >= 0) step[j] = 0;
  }
}

[[gnu::cold]] bool ClassParameters::fix_redundant(ClassCurvature& curvature, double least) {
  const std::size_t ones = shape_.features;
  Cholesky factor(shape_.per_output());
  curvature.blocks({Vector(shape_.size())}, {&factor, 1});

  // The intercept is taken out first, so that it is never the one left over.
  Square& gram = factor.matrix();
  Vector squares(ones);
  for (std::size_t i = 0; i < ones; ++i) {
    squares[i] = gram[i][i];
    if (!fixed(ones))
      axpy(-gram[ones][i] / gram[ones][ones], {gram[ones], i + 1}, {gram[i], i + 1});
  }
  bool found = false;
  factor.factor(ones, curvature.threads(), [&](std::size_t j, double, double remainder) {
    if (fixed(j) || !unpenalised(j) || !levelled(j)) return 0.0;
    if (remainder > least * squares[j]) return remainder;
    fixed_[j] = 1;
    found = true;
    return 0.0;
  });
  return found;
}

}  // namespace descent::detail
