#include <algorithm>
#include <descent/objective.hpp>

#include "objective/loss_sweep.hpp"
#include "objective/penalty.hpp"
#include "runtime/require.hpp"

namespace descent {

template <Real T>
struct Objective<T>::Parts {
  Parts(const Data<T>& rows, const Options& options, const detail::Family& family)
      : data({rows, nullptr}, family, false, options.threads),
        sweep(data, family),
        loss(detail::to_spec<T>(options.loss)),
        penalty(options, {rows.columns()}),
        intercept(options.intercept),
        theta(rows.columns() + 1),
        gradient(theta.size()) {}

  detail::PreparedData<T> data;
  detail::LossSweep<T> sweep;
  detail::LossSpec<T> loss;
  detail::Penalty penalty;
  bool intercept;
  detail::Vector theta;  ///< These two are the penalty's.
  detail::Vector gradient;
};

template <Real T>
Objective<T>::Objective(const Data<T>& data, const Options& options) {
  validate(options);
  parts_ = std::make_unique<Parts>(data, options, *detail::make_family(options.loss));
}

template <Real T>
Objective<T>::Objective(Objective&&) noexcept = default;
template <Real T>
Objective<T>& Objective<T>::operator=(Objective&&) noexcept = default;
template <Real T>
Objective<T>::~Objective() = default;

template <Real T>
std::size_t Objective<T>::size() const noexcept {
  return parts_->data.statistics().columns + (parts_->intercept ? 1 : 0);
}

template <Real T>
double Objective<T>::evaluate(std::span<const T> theta, std::span<T> gradient) {
  Parts& parts = *parts_;
  const detail::Statistics& statistics = parts.data.statistics();
  // Without an intercept its place may be there all the same, and then counts for nothing.
  if (theta.size() != statistics.columns + 1) detail::require_size("theta", theta.size(), size());
  if (!gradient.empty()) detail::require_size("gradient", gradient.size(), theta.size());

  const detail::LinearPredictor<T> predictor{theta.data(), nullptr,
                                             parts.intercept ? theta.back() : T{0}};
  detail::ConstSpan sums = parts.sweep.run(
      {&predictor, 1}, parts.loss, gradient.empty() ? detail::Want::loss : detail::Want::gradient);

  double value = sums.back() + statistics.perfect_loss;
  if (parts.penalty.any()) {
    std::copy_n(theta.begin(), statistics.columns, parts.theta.begin());
    std::copy_n(sums.begin(), parts.gradient.size(), parts.gradient.begin());
    value += parts.penalty.value(parts.theta);
    parts.penalty.add_subgradient(parts.theta, parts.gradient);
    sums = parts.gradient;
  }
  for (std::size_t j = 0; j < gradient.size(); ++j)
    gradient[j] = static_cast<T>(j < size() ? sums[j] : 0);
  return value;
}

template class Objective<float>;
template class Objective<double>;

}  // namespace descent
