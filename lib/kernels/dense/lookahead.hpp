#pragma once

#include "kernels/dense/cursor.hpp"
#include "kernels/losses.hpp"

// Plain updates on single rows, four at a time. Each would wait for the one before it; instead all
// four are dotted with the old θ, and corrected by their products with each other. In exact
// arithmetic that is the same algorithm.

namespace descent::detail {
namespace {

inline constexpr size_t lookahead = 4;

/// Where row i's product with row j < i is kept.
constexpr size_t pair_index(size_t i, size_t j) { return i * (i - 1) / 2 + j; }
inline constexpr size_t pair_count = pair_index(lookahead, 0);

template <class T, class LossFunction>
inline constexpr bool linear = std::is_same_v<LossFunction, SquaredLoss<T>>;

/// Turns the margins at the old θ into the multiple of each row to add to it. For squared loss
/// they are residuals already.
template <class T, class LossFunction>
DESCENT_INLINE void find_moves(LossFunction loss, const T* products, const T* targets,
                               const T* gains, Vec<T>* z) {
  for (size_t i = 0; i < lookahead; ++i) {
    // That slope is linear, so the gain goes in first and each row waits for only one FMA.

    const Vec<T> gain = splat(gains[i]);
    if constexpr (linear<T, LossFunction>) z[i] *= gain;
    for (size_t j = 0; j < i; ++j) {
      const Vec<T> product = splat(products[pair_index(i, j)]);
      z[i] = xsimd::fma(z[j], linear<T, LossFunction> ? gain * product : product, z[i]);
    }
    if constexpr (!linear<T, LossFunction>) z[i] = loss.slope(z[i], splat(targets[i])) * gain;
  }
}

/// Takes as many whole fours of rows as there are.
template <size_t Vectors, class T, class LossFunction>
[[gnu::flatten, gnu::noinline]] void descend_in_fours(const PackedRows<T>& packed,
                                                      const Descent<T>& descent,
                                                      LossFunction loss) {
  constexpr size_t n = lookahead;
  RowCursor<T, Vectors> cursor(packed);
  const PackedWidth<T, Vectors> width(packed.parameters);
  const size_t step_stride = descent.step_stride;

  Held<T, Vectors> theta(descent.slots.theta);

  for (const Step<T>* step = descent.steps; cursor.left() >= n; step += n * step_stride) {
    const T* rows[n];
    cursor.template take<n>(rows);

    Vec<T> pairs[pair_count];
    Vec<T> dots[n];
    for (Vec<T>& sums : pairs) sums = zero<T>();
    for (size_t i = 0; i < n; ++i)
      dots[i] = linear<T, LossFunction> ? cursor.less_target(rows[i]) : zero<T>();
    const auto add_pairs = [&](size_t at, auto access) {
      for (size_t i = 1; i < n; ++i) {
        const Vec<T> x = access.keep(access.read(rows[i] + at));
        for (size_t j = 0; j < i; ++j)
          pairs[pair_index(i, j)] =
              xsimd::fma(x, access.read(rows[j] + at), pairs[pair_index(i, j)]);
      }
    };
    T products[pair_count + lanes<T>];
    const auto sum_pairs = [&] {
      store_sums<4>(pairs, products);
      store_sums<2>(pairs + 4, products + 4);
    };
    // Beside a narrow θ there are not registers for both kinds of sum. Wide rows are read once.
    if constexpr (Vectors != 0) {
      width.for_each(add_pairs);
      sum_pairs();
    }
    width.for_each([&](size_t at, auto access) {
      if constexpr (Vectors == 0) add_pairs(at, access);
      for (size_t i = 0; i < n; ++i)
        dots[i] = xsimd::fma(access.read(rows[i] + at), theta.get(at), dots[i]);
    });
    if constexpr (Vectors == 0) sum_pairs();
    T targets[n];
    T gains[n];
    Vec<T> moves[n];
    for (size_t i = 0; i < n; ++i) {
      targets[i] = cursor.target(rows[i]);
      gains[i] = -step[i * step_stride].rate;
      if (packed.weighted) gains[i] *= cursor.weight(rows[i]);
      moves[i] = sum_each<1>(dots + i);  // Summing them together would save work, but not time.
    }
    find_moves(loss, products, targets, gains, moves);
    width.for_each([&](size_t at, auto access) {
      Vec<T> next = theta.get(at);
      for (size_t i = 0; i < n; ++i) next = xsimd::fma(moves[i], access.read(rows[i] + at), next);
      theta.set(at, access.keep(next));
    });
  }
  theta.put_back();
}

}  // namespace
}  // namespace descent::detail
