#pragma once

#include "kernels/dense/cursor.hpp"
#include "kernels/losses.hpp"
#include "kernels/penalty.hpp"

// Plain updates on single rows, four at a time. Each would wait for the one before it; instead all
// four are dotted with the old θ, and corrected by their products with each other. In exact
// arithmetic that is the same algorithm. An L2 penalty only multiplies each coordinate by a factor,
// which goes into those products.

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
    // Gains go into the products, so that a row waits for only one FMA after the last slope. A
    // linear slope takes its own gain first.
    if constexpr (linear<T, LossFunction>) z[i] *= splat(gains[i]);
    for (size_t j = 0; j < i; ++j) {
      const Vec<T> gain = splat(gains[linear<T, LossFunction> ? i : j]);
      z[i] = xsimd::fma(z[j], gain * splat(products[pair_index(i, j)]), z[i]);
    }
    if constexpr (!linear<T, LossFunction>) z[i] = loss.slope(z[i], splat(targets[i]));
  }
  for (size_t i = 0; !linear<T, LossFunction> && i < lookahead; ++i) z[i] *= splat(gains[i]);
}

/// With no penalty.
template <class T>
struct Unshrunk {
  DESCENT_INLINE Unshrunk(const Descent<T>& /*descent*/, size_t /*count*/) {}
  DESCENT_INLINE Vec<T> kept(size_t /*at*/, Vec<T> v) const { return v; }

  /// One vector of θ after the four updates, where x(i) gives that of row i.
  template <class Row>
  DESCENT_INLINE Vec<T> updated(size_t /*at*/, Vec<T> theta, const Vec<T>* moves, Row x) const {
    for (size_t i = 0; i < lookahead; ++i) theta = xsimd::fma(moves[i], x(i), theta);
    return theta;
  }
};

/// With an L2 penalty and one rate: the share of each coordinate that an update keeps, 1 / (1 +
/// rate l2), and the share that it takes. Either can round to 1, so neither is found from the
/// other.
template <class T>
class Shrunk {
 public:
  DESCENT_INLINE Shrunk(const Descent<T>& descent, size_t count) : shares_(descent.shrink_room) {
    for (size_t at = 0; at < count; at += lanes<T>) {
      const Vec<T> shrink = shrink_of(splat(descent.steps->rate), load(descent.slots.l2 + at));
      const Vec<T> kept = divide(splat(T{1}), splat(T{1}) + shrink);
      store(shares_ + 2 * at, kept);
      store(shares_ + 2 * at + lanes<T>, shrink * kept);
    }
  }

  DESCENT_INLINE Vec<T> kept(size_t at, Vec<T> v) const { return v * load(shares_ + 2 * at); }

  // As one change to θ, or a faint penalty would be lost to rounding.
  template <size_t Rows = lookahead, class Row>
  DESCENT_INLINE Vec<T> updated(size_t at, Vec<T> theta, const Vec<T>* moves, Row x) const {
    const Vec<T> share = load(shares_ + 2 * at);
    const Vec<T> taken = load(shares_ + 2 * at + lanes<T>) * theta;
    Vec<T> change = moves[0] * x(0);
    for (size_t i = 1; i < Rows; ++i)
      change = xsimd::fma(moves[i], x(i), xsimd::fms(change, share, taken));
    return theta + xsimd::fms(change, share, taken);
  }

 private:
  T* shares_;
};

/// Spreads the requests for four rows to come over the two loops on the present ones, two in each.
/// Narrow rows are requested at once, and wide ones a vector at a time.
template <class T, size_t Vectors>
class Requests {
 public:
  DESCENT_INLINE Requests(const RowCursor<T, Vectors>& cursor, const size_t* coming,
                          const T* const* present, size_t stride)
      : cursor_(cursor), coming_(coming) {
    for (size_t i = 0; Vectors == 0 && i < lookahead; ++i) {
      rows_[i] = coming == nullptr ? present[i] : cursor.row_at(coming[i]);
      prefetch(rows_[i] + (stride - 1) % head);
    }
  }

  /// For two rows from `first`, as a loop reaches offset `at`.
  DESCENT_INLINE void add(size_t first, size_t at) const {
    if (Vectors != 0 && at == 0) cursor_.request(coming_, first, first + 2);
    for (size_t i = first; Vectors == 0 && i < first + 2; ++i) prefetch(rows_[i] + at % head);
  }

 private:
  static constexpr size_t head =
      4096 / sizeof(T);  // More would push the present rows out of cache.
  const RowCursor<T, Vectors>& cursor_;
  const size_t* coming_;
  const T* rows_[lookahead];
};

/// Takes as many whole fours of rows as there are.
template <size_t Vectors, class Shrinking, class T, class LossFunction>
[[gnu::flatten, gnu::noinline]] void descend_in_fours(const PackedRows<T>& packed,
                                                      const Descent<T>& descent,
                                                      LossFunction loss) {
  constexpr size_t n = lookahead;
  RowCursor<T, Vectors> cursor(packed);
  const PackedWidth<T, Vectors> width(packed.parameters);
  const size_t step_stride = descent.step_stride;
  const Shrinking shrinking(descent, descent.slots.count);
  Held<T, Vectors> theta(descent.slots.theta);

  for (const Step<T>* step = descent.steps; cursor.left() >= n; step += n * step_stride) {
    const T* rows[n];
    const size_t* coming = cursor.template take<n>(rows);
    const Requests<T, Vectors> requests(cursor, coming, rows, packed.stride);

    Vec<T> pairs[pair_count];
    Vec<T> dots[n];
    for (Vec<T>& sums : pairs) sums = zero<T>();
    for (size_t i = 0; i < n; ++i)
      dots[i] = linear<T, LossFunction> ? cursor.less_target(rows[i]) : zero<T>();
    // By row i's turn, row j has been shrunk i − j times, and θ has been i times.
    const auto multiply = [&](bool with_rows, bool with_theta) {
      width.for_each([&](size_t at, auto access) {
        if (with_rows) requests.add(0, at);
#pragma GCC unroll 4
        for (size_t i = 0; i < n; ++i) {
          Vec<T> x = access.read(rows[i] + at);
          if (with_rows) x = access.keep(x);
#pragma GCC unroll 4
          for (size_t back = 1; back < n; ++back) {
            if (back > i) continue;
            const size_t j = i - back;
            x = shrinking.kept(at, x);
            Vec<T>& pair = pairs[pair_index(i, j)];
            if (with_rows) pair = xsimd::fma(x, access.read(rows[j] + at), pair);
          }
          if (with_theta) dots[i] = xsimd::fma(x, theta.get(at), dots[i]);
        }
      });
    };
    // Beside a narrow θ there are not registers for both kinds of sum. Wide rows are read once.
    multiply(/*with_rows=*/true, /*with_theta=*/Vectors == 0);
    T products[pair_count + lanes<T>];
    store_sums<4>(pairs, products);
    store_sums<2>(pairs + 4, products + 4);
    if constexpr (Vectors != 0) multiply(/*with_rows=*/false, /*with_theta=*/true);

    T targets[n];
    T gains[n];
    Vec<T> moves[n];
    for (size_t i = 0; i < n; ++i) {
      targets[i] = cursor.target(rows[i]);
      gains[i] = -step[i * step_stride].rate;
      if (packed.weighted) gains[i] *= cursor.weight(rows[i]);
      moves[i] = sum_each<1>(dots + i);  // Summing them together would save work, but not time.
      if (!linear<T, LossFunction> && packed.offsets) moves[i] += splat(cursor.offset(rows[i]));
    }
    find_moves(loss, products, targets, gains, moves);
    width.for_each([&](size_t at, auto access) {
      requests.add(2, at);
      const auto x = [&](size_t i) { return access.read(rows[i] + at); };
      theta.set(at, access.keep(shrinking.updated(at, theta.get(at), moves, x)));
    });
  }
  theta.put_back();
}

}  // namespace
}  // namespace descent::detail
