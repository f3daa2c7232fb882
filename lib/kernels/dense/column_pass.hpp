#pragma once

#include "kernels/dense/centring.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

// A pass through whole columns. One band arrives from memory for its products while the band before
// it, still in cache, is added to the margins.

namespace descent::detail {
namespace {

/// sums += the products of N columns of `next` with its targets, and z += M columns of `last` times
/// their slopes, both from column j.
template <size_t N, size_t M, class T, class Centring>
DESCENT_INLINE void relay_group(const ColumnRelay<T> relay, size_t j, Centring next_centring,
                                Centring last_centring) {
  const size_t stride = relay.stride;
  const T* next = relay.next + j * stride;
  const T* last = relay.last + j * stride;
  Vec<T> next_centres[N + 1];
  Vec<T> last_centres[M + 1];
  Vec<T> slopes[M + 1];
  for (size_t k = 0; k != N; ++k) next_centres[k] = next_centring.of_column(j + k);
  for (size_t k = 0; k != M; ++k) last_centres[k] = last_centring.of_column(j + k);
  for (size_t k = 0; k != M; ++k) slopes[k] = splat(relay.slopes[j + k]);

  for (size_t top = 0; top < relay.rows; top += max_tile_rows) {
    Vec<T> dots[N + 1];
    for (Vec<T>& dot : dots) dot = zero<T>();
    for_each_vector<T>(smaller(max_tile_rows, relay.rows - top), [&](size_t at, auto access) {
      const size_t row = top + at;
      for (size_t k = 0; k != N; ++k) {
        const Vec<T> x = Centring::apply(next_centres[k], access.read(next + k * stride + row));
        dots[k] = Centring::add_product(load(relay.r + row), x, dots[k]);
      }
      for (size_t k = 0; relay.ahead != 0 && k != N; ++k)
        prefetch(next + k * stride + row + relay.ahead);
      if constexpr (M != 0) {
        Vec<T> z = load(relay.z + row);
        for (size_t k = 0; k != M; ++k) {
          const Vec<T> x = Centring::apply(last_centres[k], access.read(last + k * stride + row));
          z = Centring::add_product(slopes[k], x, z);
        }
        store(relay.z + row, z);
      }
    });
    if constexpr (N != 0) add_sums<N>(dots, relay.sums + j);
  }
}

template <class T>
[[gnu::flatten]] void relay_columns(const ColumnRelay<T>& relay) {
  with_centring(relay.last_centres, [&](auto last) {
    const auto next = last.from(relay.last_columns);
    size_t both = 0;
    for (; both + 4 <= smaller(relay.next_columns, relay.last_columns); both += 4)
      relay_group<4, 4>(relay, both, next, last);
    for (size_t j = both; j < relay.next_columns; ++j) relay_group<1, 0>(relay, j, next, last);
    for (size_t j = both; j < relay.last_columns; ++j) relay_group<0, 1>(relay, j, next, last);
  });
}

}  // namespace
}  // namespace descent::detail
