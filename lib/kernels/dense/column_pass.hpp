#pragma once

#include "kernels/dense/centring.hpp"
#include "kernels/table.hpp"

// A pass through whole columns. One band arrives from memory for its products while the band before
// it, still in cache, is added to the margins.

namespace descent::detail {
namespace {

/// sums += the products of N columns of `next` with r, and z += M columns of `last` times
/// their slopes. Both start at column j, and are `apart` from each other.
template <size_t N, size_t M, class T, class Centring>
[[gnu::flatten, gnu::noinline]] void relay_group(const ColumnRelay<T>& relay, size_t j,
                                                 size_t apart, Centring next_centring,
                                                 Centring last_centring) {
  const size_t stride = apart * relay.stride;
  const T* next = relay.next + (N == 0 ? 0 : j * relay.stride);
  const T* last = relay.last + (M == 0 ? 0 : j * relay.stride);
  Vec<T> next_centres[N + 1];
  Vec<T> last_centres[M + 1];
  Vec<T> slopes[M + 1];
  for (size_t k = 0; k != N; ++k) next_centres[k] = next_centring.of_column(j + k * apart);
  for (size_t k = 0; k != M; ++k) last_centres[k] = last_centring.of_column(j + k * apart);
  for (size_t k = 0; k != M; ++k) slopes[k] = splat(relay.slopes[j + k * apart]);

  const T* r = relay.r;
  T* z = relay.z;
  for (size_t left = relay.rows; left != 0; left -= smaller(left, max_tile_rows)) {
    Vec<T> dots[N + 1];
    for (Vec<T>& dot : dots) dot = zero<T>();
    const size_t rows = smaller(left, max_tile_rows);
    for_each_vector<T>(rows, [&](size_t at, auto access) {
      for (size_t k = 0; k != N; ++k) {
        const Vec<T> x = Centring::apply(next_centres[k], access.read(next + at + k * stride));
        dots[k] = Centring::add_product(load(r + at), x, dots[k]);
      }

      if constexpr (M != 0) {
        Vec<T> sum = load(z + at);
        for (size_t k = 0; k != M; ++k) {
          const Vec<T> x = Centring::apply(last_centres[k], access.read(last + at + k * stride));
          sum = Centring::add_product(slopes[k], x, sum);
        }
        store(z + at, sum);
      }
    });
    if constexpr (N != 0) add_sums<N>(dots, relay.sums + j, apart);
    next += N == 0 ? 0 : rows;
    last += M == 0 ? 0 : rows;
    r += rows;
    z += rows;
  }
}

template <class T>
[[gnu::flatten]] void relay_columns(const ColumnRelay<T>& relay) {
  with_centring(relay.last_centres, [&](auto last) {
    const auto next = last.from(relay.last_columns);
    // A group has a column from each quarter of a run, so that it reads four long streams even if
    // the columns are short.
    const auto cover = [&]<size_t N, size_t M>(size_t first, size_t end) {
      const size_t quarter = (end - first) / 4;
      for (size_t j = first; j < first + quarter; ++j)
        relay_group<4 * N, 4 * M>(relay, j, quarter, next, last);
      for (size_t j = first + 4 * quarter; j < end; ++j) relay_group<N, M>(relay, j, 0, next, last);
    };
    const size_t both = smaller(relay.next_columns, relay.last_columns) / 4 * 4;
    cover.template operator()<1, 1>(0, both);
    cover.template operator()<1, 0>(both, relay.next_columns);
    cover.template operator()<0, 1>(both, relay.last_columns);
  });
}

}  // namespace
}  // namespace descent::detail
