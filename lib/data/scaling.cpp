#include "data/scaling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"

namespace descent::detail {

template <Real T>
Scaling<T>::Scaling(std::size_t columns, bool intercept)
    : centres(columns + 1), factors(columns + 1) {
  std::ranges::fill(factors, T{1});
  centres[columns] = -1;
  factors[columns] = intercept ? 1 : 0;
}

template <Real T>
Packing<T> Scaling<T>::packing(bool weighted, T weight_scale) const {
  const std::size_t lanes = active_kernels<T>().lanes;
  const std::size_t width = columns() + (weighted ? 3 : 2);
  return {centres.data(), factors.data(), target_centre, weight_scale,
          width < lanes ? std::bit_ceil(width) : round_up(width, lanes)};
}

template <Real T>
void Scaling<T>::from_parameters(const Parameters& parameters, std::span<double> theta) const {
  require_size("initial.coefficients", parameters.coefficients.size(), columns());
  long double intercept = static_cast<long double>(parameters.intercept) - target_centre;
  for (std::size_t j = 0; j < columns(); ++j) {
    theta[j] = factors[j] == 0 ? 0 : parameters.coefficients[j] / factors[j];
    intercept += static_cast<long double>(parameters.coefficients[j]) * centres[j];
  }
  theta[columns()] = static_cast<double>(intercept) * factors[columns()];
}

template <Real T>
Scaling<T> make_scaling(const Survey& survey, LossKind loss, bool intercept, Spread spread) {
  Scaling<T> scaling(survey.columns, intercept);
  const bool centring = intercept && spread != Spread::none;
  for (std::size_t j = 0; j < survey.columns; ++j) {
    const double deviation = survey.deviations[j];
    const bool redundant = deviation == 0 && (intercept || survey.centres[j] == 0);
    if (centring || redundant) scaling.centres[j] = static_cast<T>(survey.centres[j]);
    scaling.centred |= scaling.centres[j] != 0;

    if (redundant) {
      scaling.factors[j] = 0;
    } else if (spread != Spread::none) {
      const bool by_size = !intercept && (spread == Spread::size || deviation == 0);
      const double divisor = by_size ? std::hypot(deviation, survey.mean(j)) : deviation;
      scaling.factors[j] = static_cast<T>(1 / divisor);
    }
  }
  // These losses see only z − y, so the target's offset can be taken out too.
  if (centring && loss == LossKind::squared) {
    scaling.target_centre = static_cast<T>(survey.centres[survey.target()]);
  }
  if (centring && loss == LossKind::huber)
    scaling.target_centre = static_cast<T>(survey.typical_target);
  return scaling;
}

template struct Scaling<float>;
template struct Scaling<double>;
template Scaling<float> make_scaling(const Survey&, LossKind, bool, Spread);
template Scaling<double> make_scaling(const Survey&, LossKind, bool, Spread);

}  // namespace descent::detail
