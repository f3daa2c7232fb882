#include "objective/penalty.hpp"

#include <limits>

#include "runtime/require.hpp"

namespace descent::detail {

namespace {

double bound_at(const Vector& bounds, std::size_t feature, double none) {
  return bounds.empty() ? none : bounds[bounds.size() == 1 ? 0 : feature];
}

/// A change of units costs a bound a few roundings.
template <Real T>
T confined(T value, double lower, double upper) {
  constexpr double slack = 4 * std::numeric_limits<T>::epsilon();
  if (std::isfinite(lower) && value <= lower + slack * std::abs(lower))
    return static_cast<T>(lower);
  if (std::isfinite(upper) && value >= upper - slack * std::abs(upper))
    return static_cast<T>(upper);
  return value;
}

}  // namespace

void validate_bounds(const Options& options) {
  const auto [fewer, more] = std::minmax({options.lower.size(), options.upper.size()});
  if (fewer > 1) require_size("upper", options.upper.size(), options.lower.size());
  for (std::size_t j = 0; fewer != 0 && j < more; ++j) {
    const double lower = bound_at(options.lower, j, 0);
    const double upper = bound_at(options.upper, j, 0);
    if (lower <= upper) continue;
    throw Error(more == 1 ? Place{} : Place{.column = j},
                "the bounds cross: lower is " + to_text(lower) + " and upper is " + to_text(upper));
  }
}

Penalty::Penalty(const Options& options, ParameterShape shape, ConstSpan deviations)
    : shape_(shape), raw_l1_(options.l1), raw_l2_(options.l2) {
  const Vector& factors = options.penalty_factors;
  if (!factors.empty()) require_size("penalty_factors", factors.size(), shape.features);
  if (options.lower.size() > 1) require_size("lower", options.lower.size(), shape.features);
  if (options.upper.size() > 1) require_size("upper", options.upper.size(), shape.features);
  const bool standard = options.penalty_units == PenaltyUnits::standard;
  if (standard && deviations.size() < shape.features)
    throw Error(
        "penalty_units is standard, which needs all the rows at the start; use penalty_factors "
        "instead");
  for (std::size_t j = 0; (standard || !factors.empty()) && j < shape.features; ++j) {
    const double factor = factors.empty() ? 1 : factors[j];
    const double unit = standard ? deviations[j] : 1;
    weights_.push_back({factor * unit, factor * unit * unit});
  }
  for (std::size_t j = 0; options.lower.size() + options.upper.size() != 0 && j < shape.features;
       ++j)
    raw_bounds_.push_back(
        {bound_at(options.lower, j, -HUGE_VAL), bound_at(options.upper, j, HUGE_VAL)});
  start_in_user_units();
}

Penalty::Penalty(const Penalty& whole, std::span<const std::size_t> features)
    : shape_{features.size(), whole.shape_.outputs},
      raw_l1_(whole.raw_l1_),
      raw_l2_(whole.raw_l2_) {
  for (const std::size_t j : features) {
    if (!whole.uniform()) weights_.push_back(whole.weights_[j]);
    if (whole.has_bounds()) raw_bounds_.push_back(whole.raw_bounds_[j]);
  }
  start_in_user_units();
}

/// First drops what applies to no feature, so that methods need not allow for it.
void Penalty::start_in_user_units() {
  if (!uniform() && std::ranges::none_of(weights_, &Weights::l1)) raw_l1_ = raw_l2_ = 0;
  if (!has_l1() && !has_l2()) weights_.clear();
  const auto is_open = [](Bounds own) { return std::isinf(own.lower) && std::isinf(own.upper); };
  if (std::ranges::all_of(raw_bounds_, is_open)) raw_bounds_.clear();
  l1_.resize(shape_.size());
  l2_.resize(shape_.size());
  bounds_.resize(has_bounds() ? shape_.size() : 0);
  free_features_ = shape_.features;
  for (std::size_t j = 0; any() && j < shape_.features; ++j) {
    rescale(j, 1);
    if (l1_[j] > 0 || l2_[j] > 0 || std::isfinite(upper(j) - lower(j))) --free_features_;
  }
}

void Penalty::rescale(std::size_t feature, double factor) {
  constexpr double most = 1e300;  // Infinity would make a NaN of a zero coefficient.
  const Weights own = uniform() ? Weights{1, 1} : weights_[feature];
  for (std::size_t output = 0; output < shape_.outputs; ++output) {
    const std::size_t j = shape_.index(feature, output);
    l1_[j] = std::min(raw_l1_ * own.l1 * strength_ * factor, most);
    l2_[j] = std::min(raw_l2_ * own.l2 * strength_ * factor * factor, most);
    if (!has_bounds()) continue;
    const auto [lower, upper] = raw_bounds_[feature];
    bounds_[j] = factor == 0 ? Bounds{} : Bounds{lower / factor, upper / factor};
  }
}

void Penalty::confine(Span theta) const {
  for (std::size_t j = 0; j < bounds_.size(); ++j)
    theta[j] = confined(theta[j], lower(j), upper(j));
}

template <Real T>
void Penalty::confine(Model<T>& model, ConstSpan centres) const {
  for (std::size_t k = 0; has_bounds() && k < shape_.outputs; ++k) {
    T& intercept = shape_.outputs == 1 ? model.intercept : model.intercepts[k];
    for (std::size_t j = 0; j < shape_.features; ++j) {
      T& coefficient = model.coefficients[k * shape_.features + j];
      const T within = confined(coefficient, raw_bounds_[j].lower, raw_bounds_[j].upper);
      if (coefficient == 0) intercept -= static_cast<T>(within * centres[j]);
      coefficient = within;
    }
  }
}

template <Real T>
void Penalty::centre_classes(Model<T>& model) const {
  const auto centre = [&](T* first, std::size_t stride) {
    double sum = 0;
    for (std::size_t k = 0; k < shape_.outputs; ++k) sum += first[k * stride];
    const double mean = sum / static_cast<double>(shape_.outputs);
    for (std::size_t k = 0; k < shape_.outputs; ++k) first[k * stride] -= static_cast<T>(mean);
  };
  centre(model.intercepts.data(), 1);
  for (std::size_t j = 0; j < shape_.features; ++j) {
    if (lets_run(j, 1) && lets_run(j, -1)) centre(&model.coefficients[j], shape_.features);
  }
}

template <Real T>
double Penalty::value(const Model<T>& model) const {
  double total = 0;
  for (std::size_t at = 0; any() && at < model.coefficients.size(); ++at) {
    const Weights own = uniform() ? Weights{1, 1} : weights_[at % shape_.features];
    const double size = std::abs(model.coefficients[at]);
    total += size * (raw_l1_ * own.l1 + raw_l2_ * own.l2 * size / 2);
  }
  return total;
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

template void Penalty::confine(Model<float>&, ConstSpan) const;
template void Penalty::confine(Model<double>&, ConstSpan) const;
template void Penalty::centre_classes(Model<float>&) const;
template void Penalty::centre_classes(Model<double>&) const;
template double Penalty::value(const Model<float>&) const;
template double Penalty::value(const Model<double>&) const;

}  // namespace descent::detail
