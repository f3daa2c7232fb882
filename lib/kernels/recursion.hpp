#pragma once

#include "kernels/held.hpp"
#include "kernels/penalty.hpp"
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

/// Calls body(Size<N>) with the columns rounded up to a four, or with 0 if they are many. A small
/// triangle spends more on its loops, and on passing sums through memory, than on arithmetic.
template <size_t N = 4, class Body>
DESCENT_INLINE auto with_columns(size_t columns, Body body) {
  if constexpr (N > 24 || double_lanes < 4) {
    return body(Size<0>{});
  } else {
    return columns <= N ? body(Size<N>{}) : with_columns<N + 4>(columns, body);
  }
}

template <size_t Columns>
using HeldRow = Held<double, (Columns + double_lanes - 1) / double_lanes>;

/// Calls body(first, Size<Count>) for each vector's worth of U's columns. A short last group is
/// half as wide.
template <size_t Columns, class Body>
DESCENT_INLINE void for_each_column_group(const Recursion& state, Body body) {
  size_t first = 0;
  if constexpr (Columns == 0) {
    for (; first + double_lanes / 2 < state.columns; first += double_lanes)
      body(first, Size<double_lanes>{});
  } else {
#pragma GCC unroll 8
    for (; first + double_lanes <= Columns; first += double_lanes)
      body(first, Size<double_lanes>{});
  }
  if (first < (Columns == 0 ? state.columns : Columns)) body(first, Size<double_lanes / 2>{});
}

template <class T>
[[gnu::flatten]] double widened_dot(const T* row, const double* coefficients, size_t count) {
  Doubles sums = zero<double>();
  for_each_widened(row, count, [&](size_t at, Doubles x) {
    sums = xsimd::fma(x, load(coefficients + at), sums);
  });
  return sum(sums);
}

/// Finds Uᵀ times the centred row, and the running sums of xᵀPx over it. Returns their last.
template <size_t Columns>
[[gnu::flatten, gnu::noinline]] double whiten(const Recursion& state) {
  const HeldRow<Columns> centred(state.centred);
  Doubles total = zero<double>();
  for_each_column_group<Columns>(state, [&](size_t first, auto count) {
    const TriangleColumns u(state.triangle, first);
    Doubles dots[count];
    for (size_t j = 0; j < count; ++j) dots[j] = load(u.at(0, j)) * centred.get(0);
    for (size_t at = double_lanes; at <= first; at += double_lanes) {
      const Doubles x = centred.get(at);
      for (size_t j = 0; j < count; ++j) dots[j] = xsimd::fma(load(u.at(at, j)), x, dots[j]);
    }
    const Doubles whitened = sum_each<count>(dots);  // Spare lanes meet a D of 0.
    store(state.whitened + first, whitened);
    const Doubles rises = running_sums(whitened * load(state.variances + first) * whitened);
    store(state.multipliers + first, total + rises);
    total += spread_last(rises);
  });
  return native(total)[0];
}

template <class T>
[[gnu::flatten]] Projection project(const Recursion& state, const T* row) {
  Doubles sums = zero<double>();
  if (row != nullptr) {
    for_each_widened(row, state.columns, [&](size_t at, Doubles x) {
      store(state.centred + at, x - load(state.means + at));
      sums = xsimd::fma(x, load(state.coefficients + at), sums);
    });
  }
  const double margin = sum(sums);
  if (state.triangle != nullptr && state.columns != 0)
    return {margin, with_columns(state.columns, [&](auto size) { return whiten<size>(state); })};
  sums = zero<double>();
  for (size_t at = 0; at < state.columns; at += double_lanes) {
    const Doubles x = load(state.centred + at);
    sums = xsimd::fma(x * load(state.variances + at), x, sums);
  }
  return {margin, sum(sums)};
}

/// Updates D. Leaves D times the whitened row in its place, and U's multipliers in `multipliers`.
template <size_t Columns>
DESCENT_INLINE void update_variances(const Recursion& state, const Correction& by) {
  const Doubles information = splat(by.information);
  const Doubles growth = splat(by.growth);
  const Doubles base = splat(by.base);
  Doubles total = base;
  Doubles inverse = splat(by.base_inverse);
  for_each_column_group<Columns>(state, [&](size_t first, auto /*count*/) {
    const Doubles whitened = load(state.whitened + first);
    const Doubles variances = load(state.variances + first);
    const Doubles totals = xsimd::fma(information, load(state.multipliers + first), base);
    const Doubles inverses = divide(splat(1.0), totals);
    const Doubles shrunk = variances * growth * shift_in<1>(total, totals) * inverses;
    store(state.variances + first, xsimd::min(shrunk, load(state.ceilings + first)));
    store(state.whitened + first, variances * whitened);
    store(state.multipliers + first, -information * whitened * shift_in<1>(inverse, inverses));
    total = totals;
    inverse = inverses;
  });
}

/// Replaces a vector of the coefficients, moves the means, and adds to the margin's shift there.
DESCENT_INLINE void move_to(const Recursion& state, size_t at, Doubles next, Doubles mean_share,
                            Doubles& shift) {
  const Doubles means = load(state.means + at);
  shift = xsimd::fma(next - load(state.coefficients + at), means, shift);
  store(state.coefficients + at, next);
  store(state.means + at, xsimd::fma(mean_share, load(state.centred + at), means));
}

template <size_t Columns>
[[gnu::flatten, gnu::noinline]] double correct_triangle(const Recursion& state,
                                                        const Correction& by) {
  update_variances<Columns>(state, by);
  HeldRow<Columns> gains(state.whitened);  // They become the old P times the centred row.
  for_each_column_group<Columns>(state, [&](size_t first, auto count) {
    const TriangleColumns u(state.triangle, first);
    Doubles scaled[count];
    Doubles multipliers[count];
    for (size_t j = 0; j < count; ++j) {
      scaled[j] = splat(state.whitened[first + j]);
      multipliers[j] = splat(state.multipliers[first + j]);
    }
    const auto update = [&](size_t at, Doubles gain) {
      for (size_t j = 0; j < count; ++j) {
        const Doubles entries = load(u.at(at, j));
        store(u.at(at, j), xsimd::fma(multipliers[j], gain, entries));
        gain = xsimd::fma(scaled[j], entries, gain);
      }
      gains.set(at, gain);
    };
    update(first, zero<double>());
    for (size_t at = first; at != 0; at -= double_lanes)
      update(at - double_lanes, gains.get(at - double_lanes));
  });

  const Doubles step = splat(by.step);
  const Doubles mean_share = splat(by.mean_share);
  Doubles shift = zero<double>();
  for_each_column_group<Columns>(state, [&](size_t at, auto /*count*/) {
    const Doubles next = xsimd::fma(step, gains.get(at), load(state.coefficients + at));
    move_to(state, at, next, mean_share, shift);
  });
  return sum(shift);
}

/// The proximal step for the penalties and bounds. A coefficient leaves zero, or a bound, on its
/// mean slope over many rows, not on one row's, as in dual averaging.
DESCENT_INLINE void penalise(const Shrinkage& by, size_t at, Doubles variances, Doubles& theta,
                             Doubles& trends, Doubles& penalty_trend) {
  const Doubles rate = variances * splat(by.rate);
  const Doubles reach = rate * splat(by.rows);
  const Doubles pushed = xsimd::fma(reach - rate, load(by.slopes + at), theta);
  const Doubles factors = by.factors == nullptr ? splat(1.0) : load(by.factors + at);
  const Doubles l2 = factors * splat(by.l2);
  const Doubles growth = xsimd::fma(rate, l2, splat(1.0));
  const Doubles kept = divide(splat(1.0), growth);
  Doubles held = clamp(pushed, reach * (factors * splat(by.l1)));
  Doubles next = (pushed - held) * kept;
  trends =
      xsimd::select(next == zero<double>(), zero<double>(), xsimd::fma(trends, kept, next - theta));
  if (by.lower != nullptr) {
    const Doubles within = projected(next, by.lower + at, by.upper + at);
    held = xsimd::fma(next - within, growth, held);
    trends = xsimd::select(within == next, trends, zero<double>());
    next = within;
  }
  const Doubles slopes = xsimd::select(reach > zero<double>(), divide(held, reach), zero<double>());
  store(by.slopes + at, slopes);
  penalty_trend = xsimd::fma(xsimd::fma(l2, next, slopes), trends, penalty_trend);
  theta = next;
}

[[gnu::flatten, gnu::noinline]] inline double correct_diagonal(const Recursion& state,
                                                               const Correction& by) {
  Doubles shift = zero<double>();
  Doubles penalty_trend = zero<double>();
  for (size_t at = 0; at < state.columns; at += double_lanes) {
    const Doubles centred = load(state.centred + at);
    const Doubles variances = load(state.variances + at);
    const Doubles gain = variances * centred;
    const Doubles rise =
        xsimd::fma(gain * centred, splat(by.information * by.base_inverse), splat(1.0));
    store(state.variances + at,
          xsimd::min(divide(variances * splat(by.growth), rise), load(state.ceilings + at)));
    Doubles next = xsimd::fma(splat(by.step), gain, load(state.coefficients + at));
    Doubles trends = xsimd::fma(splat(by.trend_step), gain, load(state.trends + at));
    if (by.shrinkage != nullptr)
      penalise(*by.shrinkage, at, variances, next, trends, penalty_trend);
    store(state.trends + at, trends);
    move_to(state, at, next, splat(by.mean_share), shift);
  }
  if (by.shrinkage != nullptr) *by.shrinkage->trend = sum(penalty_trend);
  return sum(shift);
}

[[gnu::flatten]] inline double correct(const Recursion& state, const Correction& by) {
  if (state.triangle == nullptr || state.columns == 0) return correct_diagonal(state, by);
  return with_columns(state.columns,
                      [&](auto columns) { return correct_triangle<columns>(state, by); });
}

}  // namespace
}  // namespace descent::detail
