#include "data/scaling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "runtime/dispatch.hpp"

namespace descent::detail {

template <Real T>
Scaling<T>::Scaling(std::size_t columns, bool intercept)
    : centres(columns + 1), factors(columns + 1) {
  std::ranges::fill(factors, T{1});
  centres[columns] = -1;
  factors[columns] = intercept ? 1 : 0;
}

template <Real T>
Packing<T> Scaling<T>::packing(bool weighted, T weight_scale, bool offsets) const {
  const std::size_t lanes = active_kernels<T>().lanes;
  const std::size_t width = columns() + (offsets ? 4 : weighted ? 3 : 2);
  return {centres.data(),
          factors.data(),
          target_centre,
          weight_scale,
          width < lanes ? std::bit_ceil(width) : round_up(width, lanes),
          offsets};
}

template <Real T>
void Scaling<T>::set_centre(std::size_t j, T centre) {
  if (listed && (centres[j] == 0) != (centre == 0)) {
    const auto place = std::ranges::lower_bound(*listed, j);
    centre == 0 ? listed->erase(place) : listed->insert(place, j);
  }
  centres[j] = centre;
}

template <Real T>
Scaling<T> make_scaling(const Statistics& statistics, bool intercept, Spread spread,
                        std::span<const float> fills) {
  Scaling<T> scaling(statistics.columns, intercept);
  if (statistics.sparse) scaling.listed.emplace();
  const bool centring = intercept && spread != Spread::none;
  for (std::size_t j = 0; j < statistics.columns; ++j) {
    const double deviation = statistics.deviations[j];
    const bool redundant = deviation == 0 && (intercept || statistics.centres[j] == 0);
    const bool keeps_zeros =
        statistics.sparse &&
        (redundant || std::abs(statistics.centres[j]) < far_from_zero * deviation) &&
        !std::ranges::binary_search(statistics.dense_columns, j);
    if ((centring || redundant) && !keeps_zeros)
      scaling.set_centre(j, static_cast<T>(statistics.centres[j]));
    scaling.centred |= scaling.centres[j] != 0;
    if (redundant) {
      scaling.factors[j] = 0;
    } else if (spread == Spread::rounded_size || spread == Spread::entries) {
      const double fill = spread == Spread::entries ? fills[j] : 1;
      const double size = scaling.centres[j] != 0
                              ? deviation
                              : std::hypot(deviation, statistics.mean(j)) / std::sqrt(fill);
      scaling.factors[j] = std::ldexp(T{1}, -std::ilogb(size * std::numbers::sqrt2));
    } else if (spread != Spread::none) {
      const bool by_size = !intercept && (spread == Spread::size || deviation == 0);
      const double divisor = by_size ? std::hypot(deviation, statistics.mean(j)) : deviation;
      scaling.factors[j] = static_cast<T>(1 / divisor);
    }
  }
  return scaling;
}

template struct Scaling<float>;
template struct Scaling<double>;
template Scaling<float> make_scaling(const Statistics&, bool, Spread, std::span<const float>);
template Scaling<double> make_scaling(const Statistics&, bool, Spread, std::span<const float>);

}  // namespace descent::detail
