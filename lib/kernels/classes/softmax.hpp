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

/// A run of rows on its way from margins to slopes. Each stage is a loop of its own, whose chain is
/// short enough for several vectors to overlap. The other classes are summed apart from a row's
/// own, so that a small loss and slope keep their digits.
template <class T>
struct SoftmaxRun {
  static constexpr size_t most = 16 * lanes<T>;

  T targets[most];
  T weights[most];
  T tops[most];      ///< The largest margin. Then how far below that the row's own is.
  T others[most];    ///< The sum of the other classes' powers.
  T excesses[most];  ///< The sum of them all, less the largest's 1.

  DESCENT_INLINE void read(const ClassLabels<T>& labels, size_t first, size_t rows) {
#pragma GCC unroll 1
    for (size_t at = 0; at < rows; at += lanes<T>) {
      store(targets + at, read_some(labels.targets + first + at, rows - at));
      store(weights + at,
            labels.weights == nullptr
                ? Part<T>(smaller(rows - at, lanes<T>)).keep(splat(T{1}))
                : read_some(labels.weights + first + at, rows - at) * splat(labels.weight_scale));
    }
  }

  DESCENT_INLINE void to_powers(const ClassTile<T> z, T cutoff) {
#pragma GCC unroll 1
    for (size_t at = 0; at < z.rows; at += lanes<T>)
      store(tops + at, largest_margin(z.values + at, z.classes, z.stride));
#pragma GCC unroll 1
    for (size_t at = 0; at < z.rows; at += lanes<T>) {
      const Vec<T> top = load(tops + at);
      Vec<T> label = load(targets + at);
      Vec<T> own_margin = zero<T>();
      Vec<T> own = zero<T>();
      Vec<T> rest = zero<T>();
#pragma GCC unroll 1
      for (size_t k = 0; k < z.classes; ++k, label -= splat(T{1})) {
        const Words<T> is_own = __builtin_bit_cast(Words<T>, native(label) == 0);
        const Vec<T> below = load(z.values + k * z.stride + at) - top;
        const Words<T> power = to_words(fading_exponential(below, cutoff));
        own_margin = from_bits<T>(to_words(own_margin) | (to_words(below) & is_own));
        own = from_bits<T>(to_words(own) | (power & is_own));
        rest += from_bits<T>(power & ~is_own);
        store(z.values + k * z.stride + at, from_bits<T>(power));
      }
      store(tops + at, own_margin);
      store(others + at, rest);
      store(excesses + at, rest + (own - splat(T{1})));
    }
  }

  /// Rows of equal weight share a logarithm, of a product that is kept less 1 and cannot overflow.
  DESCENT_INLINE T loss(size_t rows, bool weighted) const {
    const size_t together = weighted ? 1 : sizeof(T) == 4 ? 4 : 16;
    Vec<T> total = zero<T>();
#pragma GCC unroll 1
    for (size_t at = 0; at < rows;) {
      const Vec<T> weight = weighted ? load(weights + at) : splat(T{1});
      Vec<T> excess = zero<T>();
      Vec<T> own_margins = zero<T>();
#pragma GCC unroll 1
      for (size_t i = 0; i < together && at < rows; ++i, at += lanes<T>) {
        const Vec<T> next = counted(at, load(excesses + at));
        excess = xsimd::fma(excess, next + splat(T{1}), next);
        own_margins += counted(at, load(tops + at));
      }
      // The quotient puts back what the sum has rounded away.
      const Vec<T> whole = excess + splat(T{1});
      const Vec<T> value = logarithm(whole) + divide(excess - (whole - splat(T{1})), whole);
      total = xsimd::fma(weight, value - own_margins, total);
    }
    return sum(total);
  }

  DESCENT_INLINE void to_slopes(const ClassTile<T> z) const {
#pragma GCC unroll 1
    for (size_t at = 0; at < z.rows; at += lanes<T>) {
      const Vec<T> share = divide(load(weights + at), load(excesses + at) + splat(T{1}));
      const Vec<T> pull = -load(others + at);
      const Words<T> counts = __builtin_bit_cast(Words<T>, native(load(weights + at)) > 0);
      Vec<T> label = load(targets + at);
#pragma GCC unroll 1
      for (size_t k = 0; k < z.classes; ++k, label -= splat(T{1})) {
        T* own = z.values + k * z.stride + at;
        const Vec<T> slope = share * xsimd::select(label == zero<T>(), pull, load(own));
        store(own, from_bits<T>(to_words(slope) & counts));
      }
    }
  }

 private:
  DESCENT_INLINE static Vec<T> read_some(const T* from, size_t count) {
    return count >= lanes<T> ? load(from) : Part<T>(count).read(from);
  }

  /// A row without weight counts for nothing, even if its margins overflowed.
  DESCENT_INLINE Vec<T> counted(size_t at, Vec<T> term) const {
    return xsimd::select(load(weights + at) > zero<T>(), term, zero<T>());
  }
};

template <class T>
[[gnu::flatten]] double softmax_slopes(const ClassTile<T>& tile, const ClassLabels<T>& labels,
                                       T cutoff) {
  SoftmaxRun<T> run;
  double loss = 0;
  for (size_t first = 0; first < tile.rows; first += run.most) {
    const ClassTile<T> z{tile.values + first, smaller(run.most, tile.rows - first), tile.classes,
                         tile.stride};
    run.read(labels, first, z.rows);
    run.to_powers(z, cutoff);
    loss += run.loss(z.rows, labels.weights != nullptr);
    run.to_slopes(z);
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
