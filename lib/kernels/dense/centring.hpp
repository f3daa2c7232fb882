#pragma once

#include "kernels/simd.hpp"

// A centre is subtracted as each value is loaded, since correcting a sum afterwards cancels digits.
// The kernels form centre − x, which takes x straight from memory, and subtract its products.

namespace descent::detail {
namespace {

template <class T>
struct Uncentred {
  DESCENT_INLINE Uncentred from(size_t /*first*/) const { return {}; }
  DESCENT_INLINE Vec<T> of_column(size_t /*j*/) const { return zero<T>(); }
  DESCENT_INLINE Vec<T> of_columns(size_t /*first*/) const { return zero<T>(); }
  DESCENT_INLINE static Vec<T> apply(Vec<T> /*centre*/, Vec<T> x) { return x; }
  DESCENT_INLINE static Vec<T> add_product(Vec<T> a, Vec<T> applied, Vec<T> sum) {
    return xsimd::fma(a, applied, sum);
  }
};

template <class T>
struct Centred {
  const T* centres;  // Padded to whole vectors.

  DESCENT_INLINE Centred from(size_t first) const { return {centres + first}; }
  DESCENT_INLINE Vec<T> of_column(size_t j) const { return splat(centres[j]); }
  DESCENT_INLINE Vec<T> of_columns(size_t first) const { return load(centres + first); }
  DESCENT_INLINE static Vec<T> apply(Vec<T> centre, Vec<T> x) { return centre - x; }
  DESCENT_INLINE static Vec<T> add_product(Vec<T> a, Vec<T> applied, Vec<T> sum) {
    return xsimd::fnma(a, applied, sum);
  }
};

template <class T, class Body>
DESCENT_INLINE void with_centring(const T* centres, Body body) {
  if (centres == nullptr) return body(Uncentred<T>{});
  body(Centred<T>{centres});
}

}  // namespace
}  // namespace descent::detail
