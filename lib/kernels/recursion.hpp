#pragma once

#include "kernels/simd.hpp"
#include "kernels/table.hpp"

// Recursive least squares on the factors of P = U D Uᵀ, by Bierman's method. It only ever
// multiplies D by ratios of positive sums, so no rounding can make P indefinite.

namespace descent::detail {
namespace {

using Doubles = Vec<double>;
inline constexpr size_t double_lanes = lanes<double>;

/// Calls body(offset, values) for each vector of a row, in double and padded with zeros.
template <class T, class Body>
DESCENT_INLINE void for_each_widened(const T* row, size_t count, Body body) {
  size_t at = 0;
  for (; at + double_lanes <= count; at += double_lanes) body(at, load_widened(row + at));
  if (at == count) return;
  T rest[lanes<T>];
  store(rest, Part<T>(count - at).read(row + at));
  body(at, load_widened(rest));
}

/// The last Count lanes of `before`, then the first ones of v.
template <size_t Count>
DESCENT_INLINE Doubles shift_in(Doubles before, Doubles v) {
  struct Source {
    static constexpr size_t of(size_t lane) { return lane + double_lanes - Count; }
  };
  return permute<Source>(before, v, std::make_index_sequence<double_lanes>{});
}

DESCENT_INLINE Doubles spread_last(Doubles v) {
  struct Source {
    static constexpr size_t of(size_t /*lane*/) { return double_lanes - 1; }
  };
  return permute<Source>(v, v, std::make_index_sequence<double_lanes>{});
}

/// Lane i is the sum of lanes 0 to i.
template <size_t Count = 1>
DESCENT_INLINE Doubles running_sums(Doubles v) {
  if constexpr (Count == double_lanes) {
    return v;
  } else {
    return running_sums<2 * Count>(v + shift_in<Count>(zero<double>(), v));
  }
}

/// A vector's worth of U's columns, from `first`. They all have the same height.
struct TriangleColumns {
  DESCENT_INLINE TriangleColumns(double* triangle, size_t first)
      : height((first / triangle_step + 1) * triangle_step),
        values(triangle + height * (height - triangle_step) / 2 + first % triangle_step * height) {}

  DESCENT_INLINE double* at(size_t row, size_t column) const {
    return values + column * height + row;
  }

  size_t height;
  double* values;
};

/// Calls body<Count>(first, columns) for each vector's worth of U's columns. A short last group is
/// half as wide.
template <class Body>
DESCENT_INLINE void for_each_group(const Recursion& state, Body body) {
  size_t first = 0;
  for (; first + double_lanes / 2 < state.columns; first += double_lanes)
    body.template operator()<double_lanes>(first, {state.triangle, first});
  if (first < state.columns)
    body.template operator()<double_lanes / 2>(first, {state.triangle, first});
}

template <class T>
[[gnu::flatten]] double widened_dot(const T* row, const double* coefficients, size_t count) {
  Doubles sums = zero<double>();
  for_each_widened(row, count, [&](size_t at, Doubles x) {
    sums = xsimd::fma(x, load(coefficients + at), sums);
  });
  return sum(sums);
}

template <class T>
[[gnu::flatten]] Projection project(const Recursion& state, const T* row) {
  Doubles totals[2] = {zero<double>(), zero<double>()};
  if (row != nullptr) {
    for_each_widened(row, state.columns, [&](size_t at, Doubles x) {
      store(state.centred + at, x - load(state.means + at));
      totals[0] = xsimd::fma(x, load(state.coefficients + at), totals[0]);
    });
  }
  const auto add_variance = [&](size_t first, Doubles whitened) {
    totals[1] = xsimd::fma(whitened * load(state.variances + first), whitened, totals[1]);
  };
  if (state.triangle == nullptr) {
    for (size_t at = 0; at < state.columns; at += double_lanes)
      add_variance(at, load(state.centred + at));
  } else {
    for_each_group(state, [&]<size_t Count>(size_t first, const TriangleColumns& u) {
      Doubles dots[Count];
      for (size_t j = 0; j < Count; ++j) dots[j] = load(u.at(0, j)) * load(state.centred);
      for (size_t at = double_lanes; at <= first; at += double_lanes) {
        const Doubles x = load(state.centred + at);
        for (size_t j = 0; j < Count; ++j) dots[j] = xsimd::fma(load(u.at(at, j)), x, dots[j]);
      }
      const Doubles whitened = sum_each<Count>(dots);  // Spare lanes meet a D of 0.
      store(state.whitened + first, whitened);
      add_variance(first, whitened);
    });
  }
  const auto sums = native(sum_each<2>(totals));
  return {sums[0], sums[1]};
}

/// Updates D. Leaves D times the whitened row in its place, and U's multipliers in `multipliers`.
DESCENT_INLINE void update_variances(const Recursion& state, const Correction& by) {
  const Doubles information = splat(by.information);
  Doubles total = splat(by.base);
  Doubles inverse = splat(by.base_inverse);
  for (size_t first = 0; first < state.columns; first += double_lanes) {
    const Doubles whitened = load(state.whitened + first);
    const Doubles variances = load(state.variances + first);
    const Doubles weighted = information * whitened;
    const Doubles scaled = variances * whitened;
    const Doubles totals = total + running_sums(scaled * weighted);
    const Doubles inverses = divide(splat(1.0), totals);
    const Doubles shrunk = variances * splat(by.growth) * shift_in<1>(total, totals) * inverses;
    store(state.variances + first, xsimd::min(shrunk, load(state.ceilings + first)));
    store(state.whitened + first, scaled);
    store(state.multipliers + first, -weighted * shift_in<1>(inverse, inverses));
    total = spread_last(totals);
    inverse = spread_last(inverses);
  }
}

/// Updates U, and replaces D times the whitened row by the old P times the centred one.
DESCENT_INLINE void update_triangle(const Recursion& state) {
  for_each_group(state, [&]<size_t Count>(size_t first, const TriangleColumns& u) {
    Doubles scaled[Count];
    Doubles multipliers[Count];
    for (size_t j = 0; j < Count; ++j) {
      scaled[j] = splat(state.whitened[first + j]);
      multipliers[j] = splat(state.multipliers[first + j]);
    }
    const auto update = [&](size_t at, Doubles gain) {
      for (size_t j = 0; j < Count; ++j) {
        const Doubles entries = load(u.at(at, j));
        store(u.at(at, j), xsimd::fma(multipliers[j], gain, entries));
        gain = xsimd::fma(scaled[j], entries, gain);
      }
      store(state.whitened + at, gain);
    };
    update(first, zero<double>());
    for (size_t at = first; at != 0; at -= double_lanes)
      update(at - double_lanes, load(state.whitened + at - double_lanes));
  });
}

/// The proximal step for both penalties. A coefficient leaves zero on its mean slope over many
/// rows, not on one row's, as in dual averaging.
DESCENT_INLINE void penalise(const Shrinkage& by, size_t at, Doubles variances, Doubles& theta,
                             Doubles& trends, Doubles& penalty_trend) {
  const Doubles rate = variances * splat(by.rate);
  const Doubles reach = rate * splat(by.rows);
  const Doubles pushed = xsimd::fma(reach - rate, load(by.slopes + at), theta);
  const Doubles held = clamp(pushed, reach * splat(by.l1));
  const Doubles slopes = xsimd::select(reach > zero<double>(), divide(held, reach), zero<double>());
  store(by.slopes + at, slopes);
  const Doubles kept = divide(splat(1.0), xsimd::fma(rate, splat(by.l2), splat(1.0)));
  const Doubles next = (pushed - held) * kept;

  trends =
      xsimd::select(next == zero<double>(), zero<double>(), xsimd::fma(trends, kept, next - theta));
  penalty_trend = xsimd::fma(xsimd::fma(splat(by.l2), next, slopes), trends, penalty_trend);
  theta = next;
}

[[gnu::flatten]] inline double correct(const Recursion& state, const Correction& by) {
  if (state.triangle != nullptr) {
    update_variances(state, by);
    update_triangle(state);
  }
  Doubles shift = zero<double>();
  Doubles penalty_trend = zero<double>();
  for (size_t at = 0; at < state.columns; at += double_lanes) {
    const Doubles centred = load(state.centred + at);
    const Doubles old = load(state.coefficients + at);
    Doubles next;
    if (state.triangle != nullptr) {
      next = xsimd::fma(splat(by.step), load(state.whitened + at), old);
    } else {
      const Doubles variances = load(state.variances + at);
      const Doubles gain = variances * centred;
      const Doubles rise =
          xsimd::fma(gain * centred, splat(by.information * by.base_inverse), splat(1.0));
      store(state.variances + at,
            xsimd::min(divide(variances * splat(by.growth), rise), load(state.ceilings + at)));
      next = xsimd::fma(splat(by.step), gain, old);
      Doubles trends = xsimd::fma(splat(by.trend_step), gain, load(state.trends + at));
      if (by.shrinkage != nullptr)
        penalise(*by.shrinkage, at, variances, next, trends, penalty_trend);
      store(state.trends + at, trends);
    }
    const Doubles means = load(state.means + at);
    store(state.coefficients + at, next);
    shift = xsimd::fma(next - old, means, shift);
    store(state.means + at, xsimd::fma(splat(by.mean_share), centred, means));
  }
  if (by.shrinkage != nullptr) *by.shrinkage->trend = sum(penalty_trend);
  return sum(shift);
}

}  // namespace
}  // namespace descent::detail
