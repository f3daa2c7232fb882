#pragma once

#include "kernels/simd.hpp"
#include "kernels/table.hpp"

namespace descent::detail {
namespace {

/// θ −= rate × direction. The rate is each coordinate's own, which the penalties need.
template <class T>
struct Move {
  Vec<T> rate;
  Vec<T> direction;
};

/// rate × l2, held where its square is still finite.
template <class T>
DESCENT_INLINE Vec<T> shrink_of(Vec<T> rate, Vec<T> l2) {
  return xsimd::min(rate * l2, splat(T(1e18)));
}

/// The nearest value within the bounds. A NaN stays one.
template <class T>
DESCENT_INLINE Vec<T> projected(Vec<T> v, const T* lower, const T* upper) {
  const auto low = native(load(lower));
  const auto high = native(load(upper));
  const auto raised = low > native(v) ? low : native(v);
  return from_bits<T>(high < raised ? high : raised);
}

/// θ after the move, the penalties' proximal step, soft(θ − step, rate l1) / (1 + rate l2), and the
/// projection onto any bounds.
template <class T>
DESCENT_INLINE Vec<T> moved(Vec<T> theta, const Move<T>& move, const Slots<T>& slots, size_t at) {
  const Vec<T> free = xsimd::fnma(move.rate, move.direction, theta);
  if (slots.l1 == nullptr) return free;

  // Formed as one small change to θ, since 1 + rate l2 alone can round to 1.
  const Vec<T> threshold = move.rate * load(slots.l1 + at);
  const Vec<T> shrink = shrink_of(move.rate, load(slots.l2 + at));
  const Vec<T> pull = xsimd::fma(shrink, theta, clamp(free, threshold));
  const Vec<T> change = xsimd::fma(move.rate, move.direction, pull);
  const Vec<T> next = xsimd::fnma(change, divide(splat(T{1}), splat(T{1}) + shrink), theta);
  const Vec<T> shrunk = xsimd::select(xsimd::abs(free) <= threshold, zero<T>(), next);
  return slots.lower == nullptr ? shrunk : projected(shrunk, slots.lower + at, slots.upper + at);
}

}  // namespace
}  // namespace descent::detail
