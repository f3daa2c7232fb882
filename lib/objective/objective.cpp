#include <algorithm>
#include <descent/objective.hpp>

#include "objective/classes.hpp"
#include "objective/loss_sweep.hpp"
#include "objective/penalty.hpp"
#include "runtime/require.hpp"

namespace descent {

template <Real T>
struct Objective<T>::Parts {
  Parts(detail::Rows<T> rows, const Options& options, const detail::Family& family)
      : data(std::move(rows), family, false, options.threads),
        shape{data.columns(), family.outputs()},
        sweep(data, family),
        loss(detail::to_spec<T>(options.loss)),
        penalty(options, shape, data.statistics().deviations),
        intercept(options.intercept),
        predictors(shape.outputs),
        theta(shape.size()),
        gradient(shape.size()) {}

  detail::PreparedData<T> data;
  detail::ParameterShape shape;
  detail::LossSweep<T> sweep;
  detail::LossSpec<T> loss;
  detail::Penalty penalty;
  bool intercept;
  std::vector<detail::LinearPredictor<T>> predictors;
  detail::Vector theta;  ///< These two are the penalty's.
  detail::Vector gradient;
};

template <Real T>
Objective<T>::Objective(const Data<T>& data, const Options& options) {
  validate(options);
  detail::Rows<T> rows(data, nullptr);
  Options settled = options;
  detail::settle_classes(rows, settled);
  parts_ = std::make_unique<Parts>(std::move(rows), settled, *detail::make_family(settled.loss));
}

template <Real T>
Objective<T>::Objective(Objective&&) noexcept = default;
template <Real T>
Objective<T>& Objective<T>::operator=(Objective&&) noexcept = default;
template <Real T>
Objective<T>::~Objective() = default;

template <Real T>
std::size_t Objective<T>::size() const noexcept {
  return parts_->shape.outputs * (parts_->shape.features + (parts_->intercept ? 1 : 0));
}

template <Real T>
double Objective<T>::evaluate(std::span<const T> theta, std::span<T> gradient) {
  Parts& parts = *parts_;
  const detail::ParameterShape shape = parts.shape;
  // Without an intercept its place may be there all the same, and then counts for nothing.
  if (theta.size() != shape.size()) detail::require_size("theta", theta.size(), size());
  if (!gradient.empty()) detail::require_size("gradient", gradient.size(), theta.size());
  const std::size_t stride = theta.size() == shape.size() ? shape.per_output() : shape.features;
  for (std::size_t k = 0; k < shape.outputs; ++k) {
    const T* own = theta.data() + k * stride;
    parts.predictors[k] = {own, nullptr, parts.intercept ? own[shape.features] : T{0}};
    if (parts.penalty.any()) std::copy_n(own, shape.features, &parts.theta[shape.index(0, k)]);
  }

  detail::ConstSpan sums = parts.sweep.run(
      parts.predictors, parts.loss, gradient.empty() ? detail::Want::loss : detail::Want::gradient);
  double value = sums.back() + parts.data.statistics().perfect_loss;
  if (parts.penalty.any()) {
    std::copy_n(sums.begin(), parts.gradient.size(), parts.gradient.begin());
    value += parts.penalty.value(parts.theta);
    parts.penalty.add_subgradient(parts.theta, parts.gradient);
    sums = parts.gradient;
  }
  for (std::size_t k = 0; !gradient.empty() && k < shape.outputs; ++k) {
    std::copy_n(&sums[shape.index(0, k)], stride, &gradient[k * stride]);
    if (!parts.intercept && stride > shape.features) gradient[k * stride + shape.features] = 0;
  }
  return value;
}

template class Objective<float>;
template class Objective<double>;

}  // namespace descent
