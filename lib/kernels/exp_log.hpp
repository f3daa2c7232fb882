#pragma once

#include <bit>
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

/// x to a power of two.
template <size_t N, class T>
DESCENT_INLINE Vec<T> raised(Vec<T> x) {
  if constexpr (N == 1) return x;
  if constexpr (N > 1) return raised<N / 2>(x * x);
}

/// Σ Term::at(First + i × Step) xⁱ over Count terms, by Estrin's tree, which is shallower than
/// Horner's chain.
template <class Term, size_t Count, size_t First = 0, size_t Step = 1, class T>
DESCENT_INLINE Vec<T> series(Vec<T> x) {
  if constexpr (Count == 1) {
    constexpr auto coefficient = static_cast<T>(Term::at(First));
    return splat(coefficient);
  } else {
    constexpr size_t low = std::bit_floor(Count - 1);
    return xsimd::fma(series<Term, Count - low, First + low * Step, Step>(x), raised<low>(x),
                      series<Term, low, First, Step>(x));
  }
}

struct ExpTerm {
  static constexpr double at(size_t n) { return n == 0 ? 1 : at(n - 1) / static_cast<double>(n); }
};

struct AtanhTerm {
  static constexpr double at(size_t n) { return 2 / static_cast<double>(2 * n + 1); }
};

/// The coefficients of the numerator in eˣ's Padé approximant, whose denominator has −x for x.
template <size_t Degree>
struct PadeTerm {
  static constexpr double at(size_t n) {
    return n == 0 ? 1
                  : at(n - 1) * static_cast<double>(Degree + 1 - n) /
                        static_cast<double>((2 * Degree + 1 - n) * n);
  }
};

/// eˣ = power × eʳ, with a power of two that leaves |r| ≤ ln 2 / 2.
template <class T>
struct Reduced {
  Vec<T> r;
  Vec<T> power;
};

template <class T>
DESCENT_INLINE Reduced<T> reduce(Vec<T> x) {
  // Adding this leaves the nearest integer in the low bits.
  const Vec<T> shifter = splat(static_cast<T>(Word<T>{3} << (fraction_bits<T> - 1)));
  const Vec<T> shifted = xsimd::fma(x, splat(T(1 / ln2)), shifter);
  const Vec<T> n = shifted - shifter;

  // ln 2 in two parts, the first so short that its product with n is exact.
  constexpr T head = sizeof(T) == 4 ? T(0.693359375) : T(6.93147180369123816490e-01);
  constexpr T tail = sizeof(T) == 4 ? T(-2.12194440e-4) : T(1.90821492927058770002e-10);
  return {xsimd::fnma(n, splat(tail), xsimd::fnma(n, splat(head), x)),
          from_bits<T>((to_words(shifted) + exponent_bias<T>) << fraction_bits<T>)};
}

/// eˣ, for x whose result is a normal number.
template <class T>
DESCENT_INLINE Vec<T> exponential(Vec<T> x) {
  const auto [r, power] = reduce(x);
  return xsimd::fma(series<ExpTerm, sizeof(T) == 4 ? 7 : 13, 1>(r), r, splat(T{1})) * power;
}

/// (eˣ − 1 − x) / x², for |x| ≤ ln 2 / 2.
template <class T>
DESCENT_INLINE Vec<T> exponential_rest(Vec<T> x) {
  return series<ExpTerm, sizeof(T) == 4 ? 6 : 12, 2>(x);
}

/// eˣ = power × top / bottom. That has half the terms, and a sigmoid divides in any case.
template <class T>
struct ExpRatio {
  Vec<T> power;
  Vec<T> top;
  Vec<T> bottom;
};

template <class T>
DESCENT_INLINE ExpRatio<T> exponential_ratio(Vec<T> x) {
  constexpr size_t degree = sizeof(T) == 4 ? 3 : 6;
  const auto [r, power] = reduce(x);
  const Vec<T> even = series<PadeTerm<degree>, degree / 2 + 1, 0, 2>(r * r);
  const Vec<T> odd = series<PadeTerm<degree>, (degree + 1) / 2, 1, 2>(r * r);
  return {power, xsimd::fma(r, odd, even), xsimd::fnma(r, odd, even)};
}

/// log((1 + s) / (1 − s)), for |s| ≤ 0.172.
template <class T>
DESCENT_INLINE Vec<T> log_of_ratio(Vec<T> s) {
  return s * series<AtanhTerm, sizeof(T) == 4 ? 5 : 10>(s * s);
}

/// log(1 + a / b), for 0 ≤ a ≤ b.
template <class T>
DESCENT_INLINE Vec<T> log_one_plus(Vec<T> a, Vec<T> b) {
  const Vec<T> halved = xsimd::select(a > splat(T(sqrt2 - 1)) * b, splat(T{1}), zero<T>());
  const Vec<T> s = divide(xsimd::fnma(halved, b, a), xsimd::fma(halved + splat(T{2}), b, a));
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

/// log(1 + x), for any finite x ≥ 0.
template <class T>
DESCENT_INLINE Vec<T> log_one_plus(Vec<T> x) {
  const Vec<T> one = splat(T{1});
  return xsimd::select(x > one, logarithm(one + x), log_one_plus(x, one));
}

}  // namespace
}  // namespace descent::detail
