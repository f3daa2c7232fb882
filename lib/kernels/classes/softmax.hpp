#pragma once

#include "kernels/exp_log.hpp"
#include "kernels/table.hpp"

// Each vector holds one class of several rows, so nothing is summed across lanes.

namespace descent::detail {
namespace {

/// eˣ for x ≤ 0, and 0 below −cutoff. A NaN passes through.
template <class T>
DESCENT_INLINE Vec<T> fading_exponential(Vec<T> x, T cutoff) {
  return xsimd::select(x < splat(-cutoff), zero<T>(), exponential(x));
}

template <class T>
DESCENT_INLINE Vec<T> largest_margin(const T* z, size_t classes, size_t stride) {
  Vec<T> top = load(z);
#pragma GCC unroll 1
  for (size_t k = 1; k < classes; ++k) top = xsimd::max(top, load(z + k * stride));
  return top;
}

// The other classes are summed apart from the row's own, so that a small loss and slope keep their
// digits. Logarithms wait for a loop of their own, where they do not hold up the next rows.
template <class T>
[[gnu::flatten]] double softmax_slopes(const ClassTile<T>& tile, const ClassLabels<T>& labels,
                                       T cutoff) {
  constexpr size_t run = 16 * lanes<T>;
  const auto [values, rows, classes, stride] = tile;
  const Vec<T> one = splat(T{1});
  double loss = 0;
  for (size_t first = 0; first < rows; first += run) {
    const size_t count = smaller(run, rows - first);
    T targets[run];
    T weights[run];
    T shortfalls[run];  // Of the row's own margin from the largest.
    T others[run];
    T shares[run];  // The weight over the sum of the powers.
    for_each_vector<T>(count, [&](size_t at, auto access) {
      store(targets + at, access.read(labels.targets + first + at));
      store(weights + at, labels.weights == nullptr ? access.keep(one)
                                                    : access.read(labels.weights + first + at) *
                                                          splat(labels.weight_scale));
    });

    for (size_t at = 0; at < count; at += lanes<T>) {
      T* z = values + first + at;
      const Vec<T> top = largest_margin(z, classes, stride);
      Vec<T> label = load(targets + at);
      Vec<T> shortfall = zero<T>();
      Vec<T> rest = zero<T>();
#pragma GCC unroll 1
      for (size_t k = 0; k < classes; ++k, label -= one) {
        const Vec<T> below = load(z + k * stride) - top;
        const Vec<T> power = fading_exponential(below, cutoff);
        shortfall = xsimd::select(label == zero<T>(), below, shortfall);
        rest += xsimd::select(label == zero<T>(), zero<T>(), power);
        store(z + k * stride, power);
      }
      store(shortfalls + at, shortfall);
      store(others + at, rest);
    }

    Vec<T> losses = zero<T>();
    for (size_t at = 0; at < count; at += lanes<T>) {
      const Vec<T> weight = load(weights + at);
      const Vec<T> own = fading_exponential(load(shortfalls + at), cutoff);
      const Vec<T> value = log_one_plus(load(others + at) + (own - one)) - load(shortfalls + at);
      // A row without weight counts for nothing, even if its margins overflowed.
      losses += xsimd::select(weight > zero<T>(), weight * value, zero<T>());
      store(shares + at, divide(weight, load(others + at) + own));
    }
    loss += sum(losses);

    for (size_t at = 0; at < count; at += lanes<T>) {
      T* z = values + first + at;
      const auto counts = load(weights + at) > zero<T>();
      const Vec<T> share = load(shares + at);
      const Vec<T> pull = -load(others + at);
      Vec<T> label = load(targets + at);
#pragma GCC unroll 1
      for (size_t k = 0; k < classes; ++k, label -= one) {
        const Vec<T> slope = share * xsimd::select(label == zero<T>(), pull, load(z + k * stride));
        store(z + k * stride, xsimd::select(counts, slope, zero<T>()));
      }
    }
  }
  return loss;
}

template <class T>
[[gnu::flatten]] void softmax_probabilities(const ClassTile<T>& tile, T cutoff) {
  const auto [values, rows, classes, stride] = tile;
  for (T* z = values; z < values + rows; z += lanes<T>) {
    const Vec<T> top = largest_margin(z, classes, stride);
    Vec<T> total = zero<T>();
#pragma GCC unroll 1
    for (size_t k = 0; k < classes; ++k) {
      const Vec<T> power = fading_exponential(load(z + k * stride) - top, cutoff);
      total += power;
      store(z + k * stride, power);
    }
    const Vec<T> share = divide(splat(T{1}), total);
#pragma GCC unroll 1
    for (size_t k = 0; k < classes; ++k) store(z + k * stride, load(z + k * stride) * share);
  }
}

template <class T>
[[gnu::flatten]] void exponentiate(T* values, size_t count) {
  for_each_vector<T>(count, [&](size_t at, auto access) {
    access.write(values + at,
                 fading_exponential(access.read(values + at), T{sizeof(T) == 4 ? 87 : 708}));
  });
}

}  // namespace
}  // namespace descent::detail
