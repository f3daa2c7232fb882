#include <cmath>
#include <descent/objective.hpp>

#include "data/examples.hpp"
#include "runtime/require.hpp"

namespace descent {

template <Real T>
struct Objective<T>::Parts {
  detail::Examples<T> examples;
  detail::LossSpec<T> loss;
  double l1;
  double l2;
  bool intercept;
};

template <Real T>
Objective<T>::Objective(const Data<T>& data, const Options& options) {
  validate(options);
  const auto loss = detail::to_spec<T>(options.loss);
  parts_ = std::make_unique<Parts>(Parts{{{data, nullptr}, loss.kind, false, options.threads},
                                         loss,
                                         options.l1,
                                         options.l2,
                                         options.intercept});
}

template <Real T>
Objective<T>::Objective(Objective&&) noexcept = default;
template <Real T>
Objective<T>& Objective<T>::operator=(Objective&&) noexcept = default;
template <Real T>
Objective<T>::~Objective() = default;

template <Real T>
std::size_t Objective<T>::size() const noexcept {
  return parts_->examples.survey().columns + (parts_->intercept ? 1 : 0);
}

template <Real T>
double Objective<T>::evaluate(std::span<const T> theta, std::span<T> gradient) {
  Parts& parts = *parts_;
  const detail::Survey& survey = parts.examples.survey();
  // Without an intercept its place may be there all the same, and then counts for nothing.
  if (theta.size() != survey.columns + 1) detail::require_size("theta", theta.size(), size());
  if (!gradient.empty()) detail::require_size("gradient", gradient.size(), theta.size());

  const detail::Line<T> line{theta.data(), nullptr, parts.intercept ? theta.back() : T{0}};
  const auto sums = parts.examples.sweep(
      line, parts.loss, gradient.empty() ? detail::Want::loss : detail::Want::gradient);

  double value = sums.back() + survey.perfect_loss;
  for (std::size_t j = 0; j < gradient.size(); ++j)
    gradient[j] = static_cast<T>(j < size() ? sums[j] : 0);
  for (std::size_t j = 0; (parts.l1 > 0 || parts.l2 > 0) && j < survey.columns; ++j) {
    const double w = theta[j];
    value += parts.l1 * std::abs(w) + parts.l2 * w * w / 2;
    const double sign = w > 0 ? 1 : w < 0 ? -1 : 0;
    if (!gradient.empty()) gradient[j] = static_cast<T>(sums[j] + parts.l1 * sign + parts.l2 * w);
  }
  return value;
}

template class Objective<float>;
template class Objective<double>;

}  // namespace descent
