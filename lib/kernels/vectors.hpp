#pragma once

#include "kernels/simd.hpp"

// Loops over one or two plain arrays.

namespace descent::detail {
namespace {

template <class T>
[[gnu::flatten]] double dot(const T* x, const T* y, size_t count) {
  constexpr size_t chains = 4;  // Two loads feed each FMA, so four hide its latency.
  constexpr size_t run =
      64 * chains * lanes<T>;  // Bounds the rounding before a sum goes to double.
  double total = 0;
  for (; count >= chains * lanes<T>;) {
    const size_t length = smaller(run, count - count % (chains * lanes<T>));
    Vec<T> sums[chains] = {zero<T>(), zero<T>(), zero<T>(), zero<T>()};
    for (size_t at = 0; at < length; at += chains * lanes<T>) {
      for (size_t c = 0; c < chains; ++c) {
        sums[c] = xsimd::fma(load(x + at + c * lanes<T>), load(y + at + c * lanes<T>), sums[c]);
      }
    }
    total += sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    x += length;
    y += length;
    count -= length;
  }
  Vec<T> rest = zero<T>();
  for_each_vector<T>(count, [&](size_t at, auto access) {
    rest = xsimd::fma(access.read(x + at), access.read(y + at), rest);
  });
  return total + sum(rest);
}

template <class T>
[[gnu::flatten]] void axpy(T a, const T* x, T* y, size_t count) {
  for_each_vector<T>(count, [&](size_t at, auto access) {
    access.write(y + at, xsimd::fma(splat(a), access.read(x + at), access.read(y + at)));
  });
}

template <class T>
[[gnu::flatten]] void root_weights(const T* weights, size_t count, T scale, T* out) {
  for_each_vector<T>(count, [&](size_t at, auto access) {
    store(out + at, weights == nullptr ? access.keep(splat(T{1}))
                                       : root(access.read(weights + at) * splat(scale)));
  });
}

template <class T>
[[gnu::flatten]] void row_moments(const T* row, size_t count, const T* pivots, T* sums,
                                  T* squares) {
  for_each_vector<T>(count, [&](size_t at, auto access) {
    const Vec<T> offset = access.keep(access.read(row + at) - load(pivots + at));
    store(sums + at, load(sums + at) + offset);
    store(squares + at, xsimd::fma(offset, offset, load(squares + at)));
  });
}

}  // namespace
}  // namespace descent::detail
