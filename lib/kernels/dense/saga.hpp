#pragma once

#include "kernels/dense/descend.hpp"

// SAGA over packed rows.

namespace descent::detail {
namespace {

template <class T>
[[gnu::flatten]] void descend_corrected(const PackedRows<T>& packed, const Descent<T>& descent) {
  RowCursor<T> cursor(packed);
  const Width<T> width(packed.parameters);
  const Slots<T> slots = descent.slots;
  const SlopeMemory<T> memory = descent.memory;
  const size_t batch_size = descent.batch_size;
  const Vec<T> batch_share = splat(1 / static_cast<T>(batch_size));
  const Step<T>* step = descent.steps;
  T* sums = descent.gradient;
  size_t pending = descent.pending;
  for (size_t turn = 0; turn < packed.visit.count; ++turn) {
    const T* row = nullptr;
    cursor.request(cursor.template take<1>(&row), 0, 1);
    if (turn + 16 < packed.visit.count) __builtin_prefetch(memory.slopes + memory.rows[turn + 16]);
    RunningDot<T> dot;
    width.for_each(
        [&](size_t at, auto access) { dot.add(load(slots.theta + at), access.read(row + at)); });
    const Vec<T> z = packed.offsets ? dot.total() + splat(cursor.offset(row)) : dot.total();
    Vec<T> slope = loss_slope(descent, z, splat(cursor.target(row)));
    if (packed.weighted) slope *= splat(cursor.weight(row));
    T& last = memory.slopes[memory.rows[turn]];
    const Vec<T> change = slope - splat(last);
    last = native(slope)[0];

    const bool due = ++pending == batch_size;
    const Vec<T> rate = splat(due ? step->rate : 0);
    width.for_each([&](size_t at, auto access) {
      const Vec<T> sum = access.keep(xsimd::fma(change, access.read(row + at), load(sums + at)));
      store(sums + at, due ? zero<T>() : sum);
      if (!due) return;
      const Vec<T> mean = load(memory.mean + at);
      const Move<T> move{rate, xsimd::fma(sum, batch_share, mean)};
      store(slots.theta + at, moved(load(slots.theta + at), move, slots, at));
      store(memory.mean + at, xsimd::fma(sum, splat(memory.share), mean));
    });
    if (!due) continue;
    pending = 0;
    step += descent.step_stride;
  }
}

}  // namespace
}  // namespace descent::detail
