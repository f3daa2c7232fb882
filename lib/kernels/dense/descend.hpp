#pragma once

#include "kernels/dense/cursor.hpp"
#include "kernels/dense/lookahead.hpp"
#include "kernels/losses.hpp"
#include "kernels/rules.hpp"

// Stochastic updates over packed rows.

namespace descent::detail {
namespace {

/// A call, so that the code grows with the sum of the losses and the loops, not their product.
template <class T>
[[gnu::flatten, gnu::noinline]] Vec<T> loss_slope(const Descent<T>& descent, Vec<T> z, Vec<T> y) {
  return with_loss(descent.loss, [&](auto loss) { return loss.slope(z, y); });
}

/// Any loss, through that call.
template <class T>
struct CalledLoss {
  const Descent<T>& descent;
  DESCENT_INLINE Vec<T> slope(Vec<T> z, Vec<T> y) const { return loss_slope(descent, z, y); }
};

/// A dot product in two sums that take turns, to hide the latency of an FMA.
template <class T>
class RunningDot {
 public:
  DESCENT_INLINE void add(Vec<T> a, Vec<T> b) {
    const Vec<T> sum = xsimd::fma(a, b, older_);
    older_ = newer_;
    newer_ = sum;
  }

  /// In every lane.
  [[nodiscard]] DESCENT_INLINE Vec<T> total() const {
    const Vec<T> both = older_ + newer_;
    return sum_each<1>(&both);
  }

 private:
  Vec<T> older_ = zero<T>();
  Vec<T> newer_ = zero<T>();
};

/// Any rule on single rows, whose gradient never leaves the registers. The loop that updates θ also
/// dots it with the next row, which so waits for no store and is read while the rule computes.
template <class T, class RuleFunction>
[[gnu::flatten, gnu::noinline]] void descend_by_row(const PackedRows<T>& packed,
                                                    const Descent<T>& descent, RuleFunction rule) {
  RowCursor<T> cursor(packed);
  if (cursor.left() == 0) return;
  const Width<T> width(packed.parameters);
  const Slots<T> slots = descent.slots;
  const bool residuals = is_squared(descent.loss);
  const T* next = nullptr;
  cursor.request(cursor.template take<1>(&next), 0, 1);
  RunningDot<T> dot;
  width.for_each(
      [&](size_t at, auto access) { dot.add(load(slots.theta + at), access.read(next + at)); });

  const Step<T>* steps = descent.steps;
  for (size_t left = packed.visit.count; left != 0; --left, steps += descent.step_stride) {
    const T* row = next;
    if (left > 1) cursor.request(cursor.template take<1>(&next), 0, 1);
    const Vec<T> y = splat(cursor.target(row));
    const Vec<T> z = packed.offsets ? dot.total() + splat(cursor.offset(row)) : dot.total();
    Vec<T> slope = residuals ? z - y : loss_slope(descent, z, y);
    if (packed.weighted) slope *= splat(cursor.weight(row));

    const Step<T> step = *steps;
    dot = {};
    width.for_each([&](size_t at, auto access) {
      const Move<T> move = rule(at, slope * access.read(row + at), step);
      // A blow-up must not outlive its parameters in the padding.
      const Vec<T> theta = access.keep(moved(load(slots.theta + at), move, slots, at));
      store(slots.theta + at, theta);
      dot.add(theta, access.read(next + at));
    });
  }
}

/// slopes[i] = the weighted slope of the loss for rows[i]. It writes whole vectors.
template <size_t N, class T, size_t Vectors>
DESCENT_INLINE void find_slopes(const T* const* rows, const RowCursor<T, Vectors>& cursor,
                                const PackedWidth<T, Vectors>& width, const Held<T, Vectors>& theta,
                                const Descent<T>& descent, const PackedRows<T>& packed, T* slopes) {
  const bool residuals = is_squared(descent.loss);
  Vec<T> dots[N];
  for (size_t i = 0; i < N; ++i) dots[i] = cursor.less_target(rows[i], residuals ? 1 : 0);
  row_dots<N>(
      rows, width, [&](size_t at, auto /*access*/) { return theta.get(at); }, Uncentred<T>{}, dots);
  constexpr size_t n = N < lanes<T> ? N : lanes<T>;
  for (size_t first = 0; first < N; first += n) {
    const auto row = [&](size_t lane) { return rows[first + lane % n]; };
    Vec<T> slope = sum_each<n>(dots + first);
    if (!residuals) {
      if (packed.offsets)
        slope += make_vector<T>([&](size_t lane) { return cursor.offset(row(lane)); });
      const Vec<T> y = make_vector<T>([&](size_t lane) { return cursor.target(row(lane)); });
      slope = loss_slope(descent, slope, y);
    }
    if (packed.weighted)
      slope *= make_vector<T>([&](size_t lane) { return cursor.weight(row(lane)); });
    store(slopes + first, slope);
  }
}

/// Updates with a whole batch's gradient, and clears it.
template <class T, size_t Vectors>
DESCENT_INLINE void finish_batch(const Descent<T>& descent, const PackedWidth<T, Vectors>& width,
                                 Step<T> step, T share, Held<T, Vectors>& theta,
                                 Held<T, Vectors>& gradient) {
  if (is_plain(descent.rule, descent.slots)) {
    return width.for_each([&](size_t at, auto /*access*/) {
      theta.set(at, xsimd::fnma(splat(step.rate), gradient.get(at) * splat(share), theta.get(at)));
      gradient.set(at, zero<T>());
    });
  }
  gradient.put_back();
  update_from_sums(descent, step, share);
  theta.fetch();
  gradient.fetch();
}

template <size_t Vectors, class T>
[[gnu::flatten, gnu::noinline]] void descend_by_batch(const PackedRows<T>& packed,
                                                      const Descent<T>& descent) {
  RowCursor<T, Vectors> cursor(packed);
  const PackedWidth<T, Vectors> width(packed.parameters);
  Held<T, Vectors> theta(descent.slots.theta);
  Held<T, Vectors> gradient(descent.gradient);
  const size_t batch_size = descent.batch_size;
  const T share = 1 / static_cast<T>(batch_size);

  const Step<T>* step = descent.steps;
  for (size_t pending = descent.pending; cursor.left() != 0; pending = 0) {
    const size_t count = smaller(cursor.left(), batch_size - pending);
    for_each_group<row_group, 4>(0, count, [&](size_t /*first*/, auto group) {
      const T* rows[group];
      const size_t* coming = cursor.template take<group>(rows);
      cursor.request(coming, 0, group / 2);
      alignas(line_bytes) T slopes[group + lanes<T>];
      find_slopes<group>(rows, cursor, width, theta, descent, packed, slopes);
      cursor.request(coming, group / 2, group);
      add_rows<group>(rows, width, slopes, Uncentred<T>{}, gradient);
    });
    if (pending + count < batch_size) break;
    finish_batch(descent, width, *step, share, theta, gradient);
    step += descent.step_stride;
  }
  gradient.put_back();
  // Threads that only add to gradients share one θ.
  if (descent.steps != nullptr) theta.put_back();
}

template <class T>
[[gnu::flatten]] void descend(const PackedRows<T>& packed, const Descent<T>& descent) {
  if (descent.batch_size != 1) {
    return with_vector_count<T, most_batch_vectors>(
        packed.parameters, [&](auto vectors) { descend_by_batch<vectors>(packed, descent); });
  }
  const bool shrinks = only_shrinks(descent);
  if (packed.visit.count < lookahead || !(shrinks || is_plain(descent.rule, descent.slots))) {
    return with_rule(descent.rule, descent.slots,
                     [&](auto rule) { descend_by_row(packed, descent, rule); });
  }

  const auto in_fours = [&](auto loss) {
    shrinks ? descend_in_fours<0, Shrunk<T>>(packed, descent, loss)
            : descend_in_fours<0, Unshrunk<T>>(packed, descent, loss);
  };
  // The other losses wait on their own arithmetic, whatever the width.
  if (is_squared(descent.loss) && !shrinks) {
    with_vector_count<T>(packed.parameters, [&](auto vectors) {
      descend_in_fours<vectors, Unshrunk<T>>(packed, descent, SquaredLoss<T>{});
    });
  } else if (is_squared(descent.loss)) {
    in_fours(SquaredLoss<T>{});
  } else if (descent.loss.index == index_of<Logistic, Loss>) {
    in_fours(LossKernel<Logistic, T>{});
  } else if (descent.loss.index == index_of<Huber, Loss>) {
    in_fours(LossKernel<Huber, T>::from(descent.loss));
  } else {
    in_fours(CalledLoss<T>{descent});
  }

  const size_t done = packed.visit.count - packed.visit.count % lookahead;
  PackedRows<T> rest = packed;
  if (packed.visit.order == nullptr) rest.values += done * packed.stride;
  rest.visit = {packed.visit.order == nullptr ? nullptr : packed.visit.order + done,
                packed.visit.count - done, 0};
  Descent<T> later = descent;
  later.steps += done * descent.step_stride;
  descend_by_row(rest, later, RuleKernel<Sgd, T>{});
}

}  // namespace
}  // namespace descent::detail
