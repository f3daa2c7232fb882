#pragma once

#include "kernels/losses.hpp"

// Softmax for one row of a stochastic update, with the classes across the lanes.

namespace descent::detail {
namespace {

/// In every lane.
template <class T, size_t Width = 1>
DESCENT_INLINE Vec<T> greatest_lane(Vec<T> v) {
  if constexpr (Width == lanes<T>) {
    return v;
  } else {
    return greatest_lane<T, 2 * Width>(xsimd::max(v, swap_blocks<Width>(v)));
  }
}

template <class T>
[[gnu::flatten, gnu::noinline]] void class_slopes(T* margins, size_t classes, T target, T weight) {
  const Vec<T> first = make_vector<T>([](size_t lane) { return static_cast<T>(lane); });
  const Vec<T> apart = splat(static_cast<T>(lanes<T>));
  const Vec<T> count = splat(static_cast<T>(classes));

  Vec<T> top = splat(margins[0]);
  Vec<T> labels = first;
  for (size_t at = 0; at < classes; at += lanes<T>, labels += apart)
    top = xsimd::max(top, xsimd::select(labels < count, load(margins + at), top));
  top = greatest_lane(top);

  Vec<T> sums = zero<T>();
  labels = first;
  for (size_t at = 0; at < classes; at += lanes<T>, labels += apart) {
    const Vec<T> odds =
        xsimd::select(labels < count, tame_exponential(load(margins + at) - top), zero<T>());
    store(margins + at, odds);
    sums += odds;
  }

  // Subtracting first leaves a sure, correct row a slope of exactly zero.
  const Vec<T> total = sum_each<1>(&sums);
  const Vec<T> share = divide(splat(weight), total);
  labels = first;
  for (size_t at = 0; at < classes; at += lanes<T>, labels += apart) {
    const Vec<T> own = xsimd::select(labels == splat(target), total, zero<T>());
    store(margins + at,
          xsimd::select(labels < count, (load(margins + at) - own) * share, zero<T>()));
  }
}

template <class T>
[[gnu::flatten]] void sum_entries(const ClassEntries<T>& shared, const T* table, T* margins) {
  const ClassEntries<T> row = shared;
  for (size_t at = 0; at < row.classes; at += lanes<T>) {
    Vec<T> older = zero<T>();  // Two sums take turns, to hide the latency of an FMA.
    Vec<T> newer = zero<T>();
    for (size_t k = 0; k < row.count; ++k) {
      const Vec<T> own = load(table + row.columns[k] * row.classes + at);
      const Vec<T> sum = xsimd::fma(splat(row.values[k]), own, older);
      older = newer;
      newer = sum;
    }
    store(margins + at, older + newer);
  }
}

/// The lanes past the last class belong to later columns, and gain zero.
template <class T>
[[gnu::flatten]] void add_entries(const ClassEntries<T>& shared, const T* slopes, T* table) {
  const ClassEntries<T> row = shared;
  for (size_t at = 0; at < row.classes; at += lanes<T>) {
    const Vec<T> slope = load(slopes + at);
    for (size_t k = 0; k < row.count; ++k) {
      T* own = table + row.columns[k] * row.classes + at;
      store(own, xsimd::fma(splat(row.values[k]), slope, load(own)));
    }
  }
}

}  // namespace
}  // namespace descent::detail
