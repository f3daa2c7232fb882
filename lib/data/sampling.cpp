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

namespace {

/// Inserts rows [row, last) of a shuffle, or nearly all of them, and returns where it stopped.
/// One draw gives several rows' places, as the digits of a number below the product of their
/// bounds. `last` to the power `Digits` must be well below 2⁶⁴, so that few draws are rejected.
template <std::size_t Digits, bool Cached>
std::size_t insert_rows(std::size_t* order, std::size_t row, std::size_t last, Random& shared) {
  Random random = shared;  // Stores to `order` could otherwise alias its state.
  std::uint64_t surely_unbiased = 1;
  for (std::size_t i = 0; i < Digits; ++i) surely_unbiased *= last;

  // Out of cache, places are drawn a run ahead, so that their lines have arrived when needed.
  constexpr std::size_t run = Cached ? Digits : 32 * Digits;
  for (; row + run <= last; row += run) {
    std::array<std::size_t, run> places;
    for (std::size_t first = 0; first < run;) {
      std::uint64_t rest = random.next();
#pragma GCC unroll 4
      for (std::size_t i = first; i < first + Digits; ++i) {
        const Wide product = Wide{rest} * (row + i + 1);
        places[i] = static_cast<std::size_t>(product >> 64);
        rest = static_cast<std::uint64_t>(product);
        if (!Cached) __builtin_prefetch(order + places[i]);
      }
      if (rest < surely_unbiased) [[unlikely]] {
        std::uint64_t bound = 1;
        for (std::size_t i = first; i < first + Digits; ++i) bound *= row + i + 1;
        if (rest < -bound % bound) continue;
      }
      first += Digits;
    }
#pragma GCC unroll 4
    for (std::size_t i = 0; i < run; ++i) {
      order[row + i] = order[places[i]];
      order[places[i]] = row + i;
    }
  }
  shared = random;
  return row;
}

}  // namespace

// Fisher and Yates's shuffle from the inside out, which needs no earlier contents.
void shuffle(std::span<std::size_t> order, Random& random) {
  const auto up_to = [&](int bits) { return std::min(order.size(), std::size_t{1} << bits); };
  std::size_t row = insert_rows<4, true>(order.data(), 0, up_to(14), random);
  row = insert_rows<3, true>(order.data(), row, up_to(17), random);
  row = insert_rows<3, false>(order.data(), row, up_to(19), random);
  row = insert_rows<2, false>(order.data(), row, up_to(29), random);
  row = insert_rows<1, false>(order.data(), row, order.size(), random);
  insert_rows<1, true>(order.data(), row, order.size(), random);
}

void resample(std::span<std::size_t> order, Random& random) {
  Random local = random;
  for (std::size_t& row : order) row = local.below(order.size());
  random = local;
}

}  // namespace descent::detail
