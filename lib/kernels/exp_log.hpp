#pragma once

#include <limits>

#include "kernels/simd.hpp"

// xsimd's exp and log convert lane by lane in double below AVX-512, and handle arguments that the
// losses never pass. These stay in vector registers and are good to a few units in the last place.

namespace descent::detail {
namespace {

template <class T>
constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
template <class T>
constexpr Word<T> exponent_bias = std::numeric_limits<T>::max_exponent - 1;
template <class T>
constexpr T smallest_normal = std::numeric_limits<T>::min();

constexpr double ln2 = 0.6931471805599453;
constexpr double sqrt2 = 1.4142135623730951;

/// Σ Term::at(First + i) xⁱ over Count terms, as a tree, which is shallower than Horner's chain.
template <class Term, size_t Count, size_t First = 0, size_t Step = 1, class T>
DESCENT_INLINE Vec<T> series(Vec<T> x) {
  if constexpr (Count == 1) {
    constexpr auto coefficient = static_cast<T>(Term::at(First));
    return splat(coefficient);
  } else {
    const Vec<T> square = x * x;
    return xsimd::fma(series<Term, Count / 2, First + Step, 2 * Step>(square), x,
                      series<Term, (Count + 1) / 2, First, 2 * Step>(square));
  }
}

struct ExpTerm {
  static constexpr double at(size_t n) { return n == 0 ? 1 : at(n - 1) / static_cast<double>(n); }
};

struct AtanhTerm {
  static constexpr double at(size_t n) { return 2 / static_cast<double>(2 * n + 1); }
};

/// eˣ, for x whose result is a normal number.
template <class T>
DESCENT_INLINE Vec<T> exponential(Vec<T> x) {
  // Adding this leaves the nearest integer in the low bits.
  const Vec<T> shifter = splat(static_cast<T>(Word<T>{3} << (fraction_bits<T> - 1)));
  const Vec<T> shifted = xsimd::fma(x, splat(T(1 / ln2)), shifter);
  const Vec<T> n = shifted - shifter;

  // ln 2 in two parts, the first so short that its product with n is exact.
  constexpr T head = sizeof(T) == 4 ? T(0.693359375) : T(6.93147180369123816490e-01);
  constexpr T tail = sizeof(T) == 4 ? T(-2.12194440e-4) : T(1.90821492927058770002e-10);
  const Vec<T> r = xsimd::fnma(n, splat(tail), xsimd::fnma(n, splat(head), x));

  const Vec<T> scale = from_bits<T>((to_words(shifted) + exponent_bias<T>) << fraction_bits<T>);
  return xsimd::fma(series<ExpTerm, sizeof(T) == 4 ? 7 : 13, 1>(r), r, splat(T{1})) * scale;
}

/// log((1 + s) / (1 − s)), for |s| ≤ 0.172.
template <class T>
DESCENT_INLINE Vec<T> log_of_ratio(Vec<T> s) {
  return s * series<AtanhTerm, sizeof(T) == 4 ? 5 : 10>(s * s);
}

/// log(1 + x), for x in [0, 1].
template <class T>
DESCENT_INLINE Vec<T> log_one_plus(Vec<T> x) {
  const Vec<T> halved = xsimd::select(x > splat(T(sqrt2 - 1)), splat(T{1}), zero<T>());
  const Vec<T> s = divide(x - halved, x + (halved + splat(T{2})));
  return xsimd::fma(halved, splat(T(ln2)), log_of_ratio(s));
}

/// log x, for positive normal x.
template <class T>
DESCENT_INLINE Vec<T> logarithm(Vec<T> x) {
  // Split x into 2ⁿ m with m in [√½, √2).
  const Vec<T> one = splat(T{1});
  const Words<T> biased =
      (to_words(x) + (to_words(one) - to_words(splat(T(sqrt2 / 2))))) >> fraction_bits<T>;
  const Vec<T> m = from_bits<T>(to_words(x) - ((biased - exponent_bias<T>) << fraction_bits<T>));

  const Vec<T> shifter = splat(static_cast<T>(Word<T>{1} << fraction_bits<T>));
  const Vec<T> n =
      from_bits<T>(biased | to_words(shifter)) - (shifter + splat(T(exponent_bias<T>)));
  return xsimd::fma(n, splat(T(ln2)), log_of_ratio(divide(m - one, m + one)));
}

}  // namespace
}  // namespace descent::detail
