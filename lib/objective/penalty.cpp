#include "objective/penalty.hpp"

namespace descent::detail {

Penalty::Penalty(const Options& options, ParameterShape shape)
    : shape_(shape),
      raw_l1_(options.l1),
      raw_l2_(options.l2),
      l1_(shape.size()),
      l2_(shape.size()) {
  for (std::size_t feature = 0; any() && feature < shape.features; ++feature) rescale(feature, 1);
}

void Penalty::rescale(std::size_t feature, double factor) {
  constexpr double most = 1e300;  // Infinity would make a NaN of a zero coefficient.
  for (std::size_t output = 0; output < shape_.outputs; ++output) {
    l1_[shape_.index(feature, output)] = std::min(raw_l1_ * strength_ * factor, most);
    l2_[shape_.index(feature, output)] = std::min(raw_l2_ * strength_ * factor * factor, most);
  }
}

double Penalty::value(ConstSpan theta) const {
  double total = 0;
  for (std::size_t j = 0; any() && j < theta.size(); ++j) {
    total += l1_[j] * std::abs(theta[j]) + l2_[j] * theta[j] * theta[j] / 2;
  }
  return total;
}

void Penalty::add_smooth_gradient(ConstSpan theta, Span gradient) const {
  for (std::size_t j = 0; has_l2() && j < gradient.size(); ++j) gradient[j] += l2_[j] * theta[j];
}

void Penalty::add_subgradient(ConstSpan theta, Span gradient) const {
  for (std::size_t j = 0; has_l1() && j < gradient.size(); ++j) {
    if (theta[j] != 0) gradient[j] += std::copysign(l1_[j], theta[j]);
  }
  add_smooth_gradient(theta, gradient);
}

}  // namespace descent::detail
