#pragma once

#include "kernels/class_updates.hpp"
#include "kernels/dense/cursor.hpp"
#include "kernels/dense/lookahead.hpp"
#include "kernels/rules.hpp"

// Softmax's stochastic updates over packed rows, with the columns across the lanes.

namespace descent::detail {
namespace {

/// Leaves each row's margins in the room. Two rows by four classes are eight independent sums.
template <size_t N, class T>
DESCENT_INLINE void packed_class_margins(const T* const* rows, const Width<T>& width,
                                         const T* theta, const ClassSlots<T>& classes) {
  constexpr size_t height = N == 1 ? 1 : 2;
  constexpr size_t breadth = 4;
  for (size_t first = 0; first < classes.count; first += breadth) {
    const T* own[breadth];
    for (size_t k = 0; k < breadth; ++k)
      own[k] = theta + smaller(first + k, classes.count - 1) * classes.stride;
#pragma GCC unroll 1
    for (size_t top = 0; top < N; top += height) {
      Vec<T> sums[height][breadth];
      for (size_t i = 0; i < height * breadth; ++i) sums[i / breadth][i % breadth] = zero<T>();
      width.for_each([&](size_t at, auto access) {
        for (size_t i = 0; i < height; ++i) {
          const Vec<T> x = access.read(rows[top + i] + at);
          for (size_t k = 0; k < breadth; ++k)
            sums[i][k] = xsimd::fma(x, load(own[k] + at), sums[i][k]);
        }
      });
      for (size_t i = 0; i < height; ++i)
        store_sums<breadth>(sums[i], classes.room + (top + i) * classes.room_stride + first);
    }
  }
}

/// Adds each class's slopes, which are in the room, times the rows to its part of `sums`.
template <size_t N, class T>
DESCENT_INLINE void add_class_rows(const T* const* rows, const Width<T>& width,
                                   const ClassSlots<T>& classes, T* sums) {
  for (size_t k = 0; k < classes.count; ++k) {
    T slopes[N];
    for (size_t i = 0; i < N; ++i) slopes[i] = classes.room[i * classes.room_stride + k];
    Held<T, 0> own(sums + k * classes.stride);
    add_rows<N>(rows, width, slopes, Uncentred<T>{}, own);
  }
}

/// The same for one row and θ, which then shrinks. Every class has the same penalties.
template <class T>
DESCENT_INLINE void add_and_shrink(const T* row, const Width<T>& width,
                                   const ClassSlots<T>& classes, const Shrunk<T>& shrunk,
                                   T* theta) {
  for (size_t k = 0; k < classes.count; ++k, theta += classes.stride) {
    const Vec<T> move = splat(classes.room[k]);
    width.for_each([&](size_t at, auto access) {
      const auto x = [&](size_t /*i*/) { return access.read(row + at); };
      store(theta + at, access.keep(shrunk.template updated<1>(at, load(theta + at), &move, x)));
    });
  }
}

/// Replaces slopes by their changes since the row's last, and remembers them.
template <class T>
[[gnu::noinline]] void exchange_slopes(T* slopes, T* last, size_t count) {
  for (size_t k = 0; k < count; ++k) {
    const T slope = slopes[k];
    slopes[k] -= last[k];
    last[k] = slope;
  }
}

/// Adds SAGA's mean gradient to a batch's summed changes, and then those to the mean.
template <class T>
DESCENT_INLINE void add_mean_gradient(const Descent<T>& descent) {
  const SlopeMemory<T> memory = descent.memory;
  const Vec<T> rows = splat(static_cast<T>(descent.batch_size));
  for (size_t at = 0; at < descent.slots.count; at += lanes<T>) {
    const Vec<T> sum = load(descent.gradient + at);
    const Vec<T> mean = load(memory.mean + at);
    store(descent.gradient + at, xsimd::fma(mean, rows, sum));
    store(memory.mean + at, xsimd::fma(sum, splat(memory.share), mean));
  }
}

template <class T>
[[gnu::flatten]] void descend_classes(const PackedRows<T>& packed, const Descent<T>& descent) {
  RowCursor<T> cursor(packed);
  const Width<T> width(packed.parameters);
  const ClassSlots<T> classes = descent.classes;
  const SlopeMemory<T> memory = descent.memory;
  const size_t batch_size = descent.batch_size;
  // Then the gradient need not be written down.
  const bool direct = batch_size == 1 && memory.slopes == nullptr &&
                      (only_shrinks(descent) || is_plain(descent.rule, descent.slots));
  const bool shrinks = direct && descent.slots.l2 != nullptr;
  const Shrunk<T> shrunk(descent, shrinks ? packed.parameters : 0);

  const Step<T>* step = descent.steps;
  const size_t* id = memory.rows;
  for (size_t pending = descent.pending; cursor.left() != 0; pending = 0) {
    const size_t count = smaller(cursor.left(), batch_size - pending);
    for_each_group<class_rows, class_rows>(0, count, [&](size_t /*first*/, auto group) {
      const T* rows[group];
      cursor.request(cursor.template take<group>(rows), 0, group);
      packed_class_margins<group>(rows, width, descent.slots.theta, classes);
#pragma GCC unroll 1
      for (size_t i = 0; i < group; ++i) {
        T* slopes = classes.room + i * classes.room_stride;
        const T weight = packed.weighted ? cursor.weight(rows[i]) : 1;
        class_slopes(slopes, classes.count, cursor.target(rows[i]),
                     direct ? -step->rate * weight : weight);
        if (memory.slopes != nullptr)
          exchange_slopes(slopes, memory.slopes + *id++ * classes.count, classes.count);
      }
      if (group == 1 && shrinks)
        return add_and_shrink(rows[0], width, classes, shrunk, descent.slots.theta);
      add_class_rows<group>(rows, width, classes, direct ? descent.slots.theta : descent.gradient);
    });
    if (pending + count < batch_size) break;
    if (memory.slopes != nullptr) add_mean_gradient(descent);
    if (!direct) update_from_sums(descent, *step, 1 / static_cast<T>(batch_size));
    step += descent.step_stride;
  }
}

}  // namespace
}  // namespace descent::detail
