#pragma once

#include "kernels/losses.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/rows.hpp"
#include "kernels/rules.hpp"

// Stochastic updates over packed rows, with the rule inlined.

namespace descent::detail {
namespace {

/// Hands out packed rows in order, and requests those to come.
template <class T>
class RowCursor {
 public:
  DESCENT_INLINE explicit RowCursor(const PackedRows<T>& rows)
      : rows_(rows),
        head_bytes_(smaller(rows.stride * sizeof(T), most_head_bytes)),
        ahead_(smaller(most_rows_ahead, 4 + bytes_ahead / (rows.stride * sizeof(T)))) {}

  [[nodiscard]] DESCENT_INLINE size_t left() const { return rows_.visit.count - position_; }
  [[nodiscard]] DESCENT_INLINE T target(const T* row) const { return row[rows_.parameters]; }
  [[nodiscard]] DESCENT_INLINE T weight(const T* row) const {
    return rows_.weighted ? row[rows_.parameters + 1] : T{1};
  }

  template <size_t N>
  DESCENT_INLINE void take(const T** out) {
    if (position_ + ahead_ + N <= rows_.visit.prefetchable) {
      for (size_t i = 0; i < N; ++i) {
        prefetch_bytes(at(rows_.visit.order[position_ + ahead_ + i]), head_bytes_);
      }
    }
    for (size_t i = 0; i < N; ++i) {
      out[i] = at(rows_.visit.order == nullptr ? position_ + i : rows_.visit.order[position_ + i]);
    }
    position_ += N;
  }

 private:
  static constexpr size_t most_head_bytes = 1024;  // After this the hardware takes over.
  static constexpr size_t bytes_ahead = 4096;      // Memory's latency times its bandwidth.
  static constexpr size_t most_rows_ahead = 32;

  [[nodiscard]] DESCENT_INLINE const T* at(size_t row) const {
    return rows_.values + row * rows_.stride;
  }

  PackedRows<T> rows_;
  size_t head_bytes_;
  size_t ahead_;
  size_t position_ = 0;
};

template <class T>
DESCENT_INLINE Vec<T> loss_slope(const Descent<T>& descent, Vec<T> z, Vec<T> y) {
  const Vec<T> slope = with_loss(descent.loss, [&](auto loss) { return loss.slope(z, y); });
  return descent.slope_limit > 0 ? clamp(slope, splat(descent.slope_limit)) : slope;
}

/// Plain updates on single rows, four at a time. Each would wait for the one before it; instead all
/// four are dotted with the old θ, and corrected by their products with each other.
template <class T, class LossFunction>
[[gnu::flatten, gnu::noinline]] void descend_in_fours(const PackedRows<T>& packed,
                                                      const Descent<T>& descent,
                                                      LossFunction loss) {
  constexpr size_t n = 4;
  RowCursor<T> cursor(packed);
  const Width<T> width(packed.parameters);
  T* theta = descent.slots.theta;
  for (const Step<T>* step = descent.steps; cursor.left() >= n; step += n * descent.step_stride) {
    const T* rows[n];
    cursor.template take<n>(rows);

    Vec<T> dots[n];
    Vec<T> pairs[6];  // Row i with row j < i, at i (i − 1) / 2 + j.
    for (Vec<T>& sums : dots) sums = zero<T>();
    for (Vec<T>& sums : pairs) sums = zero<T>();
    width.for_each([&](size_t at, auto access) {
      Vec<T> x[n];
      for (size_t i = 0; i < n; ++i) {
        x[i] = access.read(rows[i] + at);
        dots[i] = xsimd::fma(x[i], load(theta + at), dots[i]);
        for (size_t j = 0; j < i; ++j) {
          pairs[i * (i - 1) / 2 + j] = xsimd::fma(x[i], x[j], pairs[i * (i - 1) / 2 + j]);
        }
      }
    });
    T margins[n + lanes<T>];
    T products[6 + lanes<T>];
    store_sums<4>(pairs, products);
    store_sums<2>(pairs + 4, products + 4);
    store_sums<n>(dots, margins);

    Vec<T> moves[n];
    for (size_t i = 0; i < n; ++i) {
      Vec<T> z = splat(margins[i]);
      for (size_t j = 0; j < i; ++j)
        z = xsimd::fma(moves[j], splat(products[i * (i - 1) / 2 + j]), z);
      const T rate = step[i * descent.step_stride].rate * cursor.weight(rows[i]);
      moves[i] = loss.slope(z, splat(cursor.target(rows[i]))) * splat(-rate);
    }
    combine_rows<n>(rows, width, moves, Uncentred<T>{}, [&](size_t at, Vec<T> change) {
      store(theta + at, load(theta + at) + change);
    });
  }
}

/// Any rule on single rows, whose gradient never leaves the registers.
template <class T, class RuleFunction>
[[gnu::flatten, gnu::noinline]] void descend_by_row(const PackedRows<T>& packed,
                                                    const Descent<T>& descent, RuleFunction rule) {
  RowCursor<T> cursor(packed);
  const Width<T> width(packed.parameters);
  const Slots<T> slots = descent.slots;
  for (const Step<T>* next = descent.steps; cursor.left() != 0; next += descent.step_stride) {
    const T* row = nullptr;
    cursor.template take<1>(&row);
    Vec<T> dots;
    row_dots<1>(&row, width, slots.theta, Uncentred<T>{}, &dots);
    Vec<T> slope = loss_slope(descent, sum_each<1>(&dots), splat(cursor.target(row)));
    if (packed.weighted) slope *= splat(cursor.weight(row));

    const Step<T> step = *next;
    width.for_each([&](size_t at, auto access) {
      const Move<T> move = rule(at, slope * access.read(row + at), step);
      store(slots.theta + at, moved(load(slots.theta + at), move, slots, at));
    });
  }
}

/// Rows whose margins are all found before any is added, so that their latencies overlap.
inline constexpr size_t most_rows_at_once = 32;

/// gradient += the next `count` rows' gradients.
template <class T>
DESCENT_INLINE void add_gradients(RowCursor<T>& cursor, size_t count, const Width<T>& width,
                                  const Descent<T>& descent, bool weighted) {
  const T* rows[most_rows_at_once];
  alignas(line_bytes) T z[most_rows_at_once + lanes<T>];
  alignas(line_bytes) T targets[most_rows_at_once];
  alignas(line_bytes) T weights[most_rows_at_once];

  for_each_group<row_group>(0, count, [&](size_t first, auto group) {
    cursor.template take<group>(rows + first);
    for (size_t i = first; i < first + group; ++i) targets[i] = cursor.target(rows[i]);
    for (size_t i = first; weighted && i < first + group; ++i) weights[i] = cursor.weight(rows[i]);
    store_row_dots<group>(rows + first, width, descent.slots.theta, Uncentred<T>{}, z + first);
  });
  for_each_vector<T>(count, [&](size_t at, auto access) {
    const Vec<T> slope =
        loss_slope(descent, access.keep(load(z + at)), access.keep(load(targets + at)));
    store(z + at, weighted ? slope * access.keep(load(weights + at)) : slope);
  });
  for_each_group<row_group>(0, count, [&](size_t first, auto group) {
    add_rows<group>(rows + first, width, z + first, Uncentred<T>{}, descent.gradient);
  });
}

template <class T>
[[gnu::flatten, gnu::noinline]] void descend_by_batch(const PackedRows<T>& packed,
                                                      const Descent<T>& descent) {
  RowCursor<T> cursor(packed);
  const Width<T> width(packed.parameters);
  const Slots<T> slots = descent.slots;
  const Vec<T> share = splat(T{1} / static_cast<T>(descent.batch_size));
  // Wide rows go a group at a time, to be added while they are still in the first-level cache.
  const size_t at_once = packed.stride * sizeof(T) > 512 ? row_group : most_rows_at_once;

  const Step<T>* next = descent.steps;
  for (size_t pending = descent.pending; cursor.left() != 0;) {
    const size_t count = smaller(smaller(at_once, cursor.left()), descent.batch_size - pending);
    add_gradients(cursor, count, width, descent, packed.weighted);
    pending += count;
    if (pending < descent.batch_size) continue;

    const Step<T> step = *next;
    with_rule(descent.rule, slots, [&](auto rule) {
      for (size_t at = 0; at < slots.count; at += lanes<T>) {
        const Move<T> move = rule(at, load(descent.gradient + at) * share, step);
        store(slots.theta + at, moved(load(slots.theta + at), move, slots, at));
        store(descent.gradient + at, zero<T>());
      }
    });
    next += descent.step_stride;
    pending = 0;
  }
}

template <class T>
[[gnu::flatten]] void descend(const PackedRows<T>& packed, const Descent<T>& descent) {
  if (descent.batch_size != 1) return descend_by_batch(packed, descent);
  if (descent.rule.kind != RuleKind::plain || descent.slots.l1 != nullptr ||
      descent.slope_limit > 0 || packed.visit.count < 4) {
    return with_rule(descent.rule, descent.slots,
                     [&](auto rule) { descend_by_row(packed, descent, rule); });
  }
  with_loss(descent.loss, [&](auto loss) { descend_in_fours(packed, descent, loss); });

  const size_t done = packed.visit.count - packed.visit.count % 4;
  PackedRows<T> rest = packed;
  if (packed.visit.order == nullptr) rest.values += done * packed.stride;
  if (packed.visit.order != nullptr) rest.visit.order += done;
  rest.visit.count -= done;
  rest.visit.prefetchable = 0;
  Descent<T> later = descent;
  later.steps += done * descent.step_stride;
  descend_by_row(rest, later, PlainRule<T>{});
}

}  // namespace
}  // namespace descent::detail
