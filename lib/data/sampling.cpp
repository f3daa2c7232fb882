#include "data/sampling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace descent::detail {

// Marsaglia's polar method, which makes two at a time.
double Random::normal() {
  if (spare_ != 0) return std::exchange(spare_, 0);
  for (;;) {
    const double a = 2 * uniform() - 1;
    const double b = 2 * uniform() - 1;
    const double radius = a * a + b * b;
    if (radius >= 1) continue;
    const double factor = std::sqrt(-2 * std::log(radius) / radius);
    spare_ = b * factor;
    return a * factor;
  }
}

// Fisher and Yates's shuffle from the inside out, which needs no earlier contents.
void shuffle(std::span<std::size_t> order, Random& random) {
  Random local = random;  // Stores to `order` could otherwise alias its state.
  const auto insert = [&](std::size_t row, std::size_t place) {
    order[row] = order[place];
    order[place] = row;
  };

  // One draw gives two places, as the digits of a number below the product of their bounds. They
  // are drawn a run ahead, so that their cache lines have arrived when they are needed.
  constexpr std::size_t run = 64;
  const std::size_t paired = std::min<std::size_t>(order.size(), std::size_t{1} << 30);
  std::array<std::size_t, run> places;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::size_t row = 0;
  for (; row + run <= paired; row += run) {
    for (std::size_t i = 0; i < run; i += 2) {
      const std::size_t bound = row + i + 1;
      const Wide first = Wide{local.unbiased_for(bound * (bound + 1))} * bound;
      const Wide second = Wide{static_cast<std::uint64_t>(first)} * (bound + 1);
      places[i] = static_cast<std::size_t>(first >> 64);
      places[i + 1] = static_cast<std::size_t>(second >> 64);
      __builtin_prefetch(&order[places[i]]);
      __builtin_prefetch(&order[places[i + 1]]);
    }
    for (std::size_t i = 0; i < run; ++i) insert(row + i, places[i]);
  }
  for (; row < order.size(); ++row) insert(row, local.below(row + 1));
  random = local;
}

void resample(std::span<std::size_t> order, Random& random) {
  Random local = random;
  for (std::size_t& row : order) row = local.below(order.size());
  random = local;
}

}  // namespace descent::detail
