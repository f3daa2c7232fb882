#pragma once

#include "kernels/cursor.hpp"
#include "kernels/lookahead.hpp"
#include "kernels/losses.hpp"
#include "kernels/rules.hpp"

// Stochastic updates over packed rows.

namespace descent::detail {
namespace {

template <class T>
DESCENT_INLINE Vec<T> loss_slope(const Descent<T>& descent, Vec<T> z, Vec<T> y) {
  const Vec<T> slope = with_loss(descent.loss, [&](auto loss) { return loss.slope(z, y); });
  return descent.slope_limit > 0 ? clamp(slope, splat(descent.slope_limit)) : slope;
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

/// Updates with a whole batch's gradient, and clears it.
template <class T>
[[gnu::flatten, gnu::noinline]] void finish_batch(const Descent<T>& descent,
                                                  const Step<T>& shared_step, T share) {
  const Slots<T> slots = descent.slots;
  const Step<T> step = shared_step;
  T* gradient = descent.gradient;
  with_rule(descent.rule, slots, [&](auto rule) {
    for (size_t at = 0; at < slots.count; at += lanes<T>) {
      const Move<T> move = rule(at, load(gradient + at) * splat(share), step);
      store(slots.theta + at, moved(load(slots.theta + at), move, slots, at));
      store(gradient + at, zero<T>());
    }
  });
}

/// slopes[i] = gain × the weighted slope of the loss for rows[i]. It writes whole vectors.
template <size_t N, class T, class Cursor, class RowWidth>
DESCENT_INLINE void find_slopes(const T* const* rows, const Cursor& cursor, const RowWidth& width,
                                const Descent<T>& descent, bool weighted, T gain, T* slopes) {
  Vec<T> dots[N];
  row_dots<N>(rows, width, descent.slots.theta, Uncentred<T>{}, dots);
  constexpr size_t n = N < lanes<T> ? N : lanes<T>;
  for (size_t first = 0; first < N; first += n) {
    const Vec<T> y =
        make_vector<T>([&](size_t lane) { return cursor.target(rows[first + lane % n]); });
    Vec<T> slope = loss_slope(descent, sum_each<n>(dots + first), y);
    if (weighted)
      slope *= make_vector<T>([&](size_t lane) { return cursor.weight(rows[first + lane % n]); });
    store(slopes + first, slope * splat(gain));
  }
}

template <size_t Vectors, class T>
[[gnu::flatten, gnu::noinline]] void descend_by_batch(const PackedRows<T>& packed,
                                                      const Descent<T>& descent) {
  RowCursor<T, Vectors> cursor(packed);
  const PackedWidth<T, Vectors> width(packed.parameters);
  const size_t batch_size = descent.batch_size;
  const T share = 1 / static_cast<T>(batch_size);

  // Many rows' slopes are found before any row is added, so that their latencies overlap. Wide
  // rows go a group at a time, to be added while they are still in the first-level cache.
  constexpr size_t most_at_once = 32;
  constexpr size_t group_size = Vectors != 0 && lanes<T> <= 4 ? 4 : row_group;
  const size_t at_once = packed.stride * sizeof(T) > 512 ? row_group : most_at_once;

  const bool plain = descent.rule.kind == RuleKind::plain && descent.slots.l1 == nullptr;

  const Step<T>* step = descent.steps;
  for (size_t pending = descent.pending; cursor.left() != 0;) {
    const size_t count = smaller(smaller(at_once, cursor.left()), batch_size - pending);
    // A plain step with a whole batch in hand goes straight into θ.
    const bool direct = plain && count == batch_size;
    const T gain = direct ? -step->rate * share : 1;
    const T* rows[most_at_once];
    alignas(line_bytes) T slopes[most_at_once + lanes<T>];
    for_each_group<group_size>(0, count, [&](size_t first, auto group) {
      const T* taken[group];
      cursor.template take<group>(taken);
      for (size_t i = 0; i < group; ++i) rows[first + i] = taken[i];
      find_slopes<group>(taken, cursor, width, descent, packed.weighted, gain, slopes + first);
    });
    add_rows([&](size_t i) { return rows[i]; }, count, width, slopes, Uncentred<T>{},
             direct ? descent.slots.theta : descent.gradient);

    pending += count;
    if (pending < batch_size) continue;
    if (!direct) finish_batch(descent, *step, share);
    step += descent.step_stride;
    pending = 0;
  }
}

template <class T>
[[gnu::flatten]] void descend(const PackedRows<T>& packed, const Descent<T>& descent) {
  if (descent.batch_size != 1) {
    return with_vector_count<T>(packed.parameters,
                                [&](auto vectors) { descend_by_batch<vectors>(packed, descent); });
  }
  if (packed.visit.count < lookahead || descent.rule.kind != RuleKind::plain ||
      descent.slots.l1 != nullptr || descent.slope_limit > 0) {
    return with_rule(descent.rule, descent.slots,
                     [&](auto rule) { descend_by_row(packed, descent, rule); });
  }

  // The other losses wait on their own arithmetic, whatever the width.
  with_loss(descent.loss, [&](auto loss) {
    if constexpr (std::is_same_v<decltype(loss), SquaredLoss<T>>) {
      with_vector_count<T>(packed.parameters,
                           [&](auto vectors) { descend_in_fours<vectors>(packed, descent, loss); });
    } else {
      descend_in_fours<0>(packed, descent, loss);
    }
  });

  const size_t done = packed.visit.count - packed.visit.count % lookahead;
  PackedRows<T> rest = packed;
  if (packed.visit.order == nullptr) rest.values += done * packed.stride;
  rest.visit = {packed.visit.order == nullptr ? nullptr : packed.visit.order + done,
                packed.visit.count - done, 0};
  Descent<T> later = descent;
  later.steps += done * descent.step_stride;
  descend_by_row(rest, later, PlainRule<T>{});
}

}  // namespace
}  // namespace descent::detail
