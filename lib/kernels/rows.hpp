#pragma once

#include "kernels/centring.hpp"

// The two products over rows that are each contiguous: row-major input, and packed rows.

namespace descent::detail {
namespace {

/// Eight rows give two FMA ports eight independent sums, and still fit the registers.
inline constexpr size_t row_group = 8;

/// A row's length as whole vectors and a last part, which is never empty unless the row is.
template <class T>
struct Width {
  size_t whole;
  Part<T> last;

  DESCENT_INLINE explicit Width(size_t count)
      : whole(count == 0 ? 0 : (count - 1) / lanes<T> * lanes<T>), last(count - whole) {}

  /// Calls body(offset, access) for each vector.
  template <class Body>
  DESCENT_INLINE void for_each(Body body) const {
    for (size_t at = 0; at < whole; at += lanes<T>) body(at, Whole<T>{});
    body(whole, last);
  }
};

/// The lanes of sums[i] add up to rows[i] · w.
template <size_t N, class T, class Centring>
DESCENT_INLINE void row_dots(const T* const* rows, const Width<T>& width, const T* w,
                             Centring centring, Vec<T>* sums) {
  const auto add = [&](size_t at, auto access, Vec<T>* into) {
    const Vec<T> factor = access.read(w + at);
    const Vec<T> centre = centring.of_columns(at);
    for (size_t i = 0; i < N; ++i) {
      const Vec<T> x = centring.apply(centre, access.read(rows[i] + at));
      into[i] = centring.add_product(factor, x, into[i]);
    }
  };
  for (size_t i = 0; i < N; ++i) sums[i] = zero<T>();
  add(width.whole, width.last, sums);

  size_t at = 0;
  if constexpr (N < 4) {
    // Too few rows to hide the latency of an FMA, so each row gets several sums.
    constexpr size_t chains = 4 / N;
    if (width.whole >= chains * lanes<T>) {
      Vec<T> extra[chains][N];
      for (size_t c = 0; c < chains * N; ++c) extra[c / N][c % N] = zero<T>();
      for (; at + chains * lanes<T> <= width.whole; at += chains * lanes<T>) {
        for (size_t c = 0; c < chains; ++c) add(at + c * lanes<T>, Whole<T>{}, extra[c]);
      }
      for (size_t c = 0; c < chains; c += 2) {
        for (size_t i = 0; i < N; ++i) sums[i] += extra[c][i] + extra[c + 1][i];
      }
    }
  }
  for (; at < width.whole; at += lanes<T>) add(at, Whole<T>{}, sums);
}

/// Calls take(offset, vector) with each vector of Σ r[i] rows[i].
template <size_t N, class T, class Centring, class Take>
DESCENT_INLINE void combine_rows(const T* const* rows, const Width<T>& width, const Vec<T>* r,
                                 Centring centring, Take take) {
  width.for_each([&](size_t at, auto access) {
    const Vec<T> centre = centring.of_columns(at);
    Vec<T> halves[2] = {zero<T>(), zero<T>()};
    for (size_t i = 0; i < N; ++i) {
      const Vec<T> x = centring.apply(centre, access.read(rows[i] + at));
      halves[i % 2] = centring.add_product(r[i], x, halves[i % 2]);
    }
    take(at, N == 1 ? halves[0] : halves[0] + halves[1]);
  });
}

/// z[i] = rows[i] · w for N rows; it writes whole vectors.
template <size_t N, class T, class Centring>
DESCENT_INLINE void store_row_dots(const T* const* rows, const Width<T>& width, const T* w,
                                   Centring centring, T* z) {
  Vec<T> sums[N];
  row_dots<N>(rows, width, w, centring, sums);
  store_sums<N>(sums, z);
}

/// total += Σ r[i] rows[i] for N rows; `total` is padded.
template <size_t N, class T, class Centring>
DESCENT_INLINE void add_rows(const T* const* rows, const Width<T>& width, const T* r,
                             Centring centring, T* total) {
  Vec<T> factors[N];
  for (size_t i = 0; i < N; ++i) factors[i] = splat(r[i]);
  combine_rows<N>(rows, width, factors, centring,
                  [&](size_t at, Vec<T> part) { store(total + at, load(total + at) + part); });
}

}  // namespace
}  // namespace descent::detail
