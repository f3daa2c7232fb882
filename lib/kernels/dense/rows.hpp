#pragma once

#include "kernels/dense/centring.hpp"
#include "kernels/held.hpp"
#include "kernels/prefetch.hpp"

// The two products over rows that are each contiguous: row-major input, and packed rows.

namespace descent::detail {
namespace {

/// Eight rows give two FMA ports eight independent sums, and still fit the registers.
inline constexpr size_t row_group = 8;

/// The widest row, in vectors, that gains from code of its own. SSE2 serves too few CPUs for that.
inline constexpr size_t most_fixed_vectors = sizeof(Vec<float>) * registers > 256 ? 4 : 1;

/// Batches gain up to about 256 bytes, since they hold a gradient in registers beside θ.
inline constexpr size_t most_batch_vectors =
    most_fixed_vectors == 1 || sizeof(Vec<float>) == 64 ? most_fixed_vectors : 7;

/// A row's length as whole vectors and a last part, which is never empty unless the row is.
/// `Vectors` fixes their number at compile time; 0 leaves it open.
template <class T, size_t Vectors = 0, class Last = Part<T>>
class Width {
 public:
  static constexpr size_t vectors = Vectors;

  DESCENT_INLINE explicit Width(size_t count)
      : whole_(count == 0 ? 0 : (count - 1) / lanes<T> * lanes<T>), last_(count - whole_) {}

  [[nodiscard]] DESCENT_INLINE size_t whole() const {
    return Vectors == 0 ? whole_ : (Vectors - 1) * lanes<T>;
  }
  [[nodiscard]] DESCENT_INLINE const Last& last() const { return last_; }

  /// Calls body(offset, access) for each vector.
  template <class Body>
  DESCENT_INLINE void for_each(Body body) const {
    for (size_t at = 0; at < whole(); at += lanes<T>) body(at, Whole<T>{});
    body(whole(), last_);
  }

 private:
  size_t whole_;
  Last last_;
};

/// Calls body(Size<N>) with the vectors in `count` elements, or with 0 if they are many. Narrow
/// rows spend more on loops and on reloading their operands than on arithmetic.
template <class T, size_t Most = most_fixed_vectors, size_t N = 1, class Body>
DESCENT_INLINE void with_vector_count(size_t count, Body body) {
  if constexpr (N > Most) {
    body(Size<0>{});
  } else if (count <= N * lanes<T>) {
    body(Size<N>{});
  } else {
    with_vector_count<T, Most, N + 1>(count, body);
  }
}

/// Adds rows[i] · w to the lanes of sums[i], where w(offset, access) gives a vector of w.
template <size_t N, class T, class RowWidth, class Factors, class Centring>
DESCENT_INLINE void row_dots(const T* const* rows, const RowWidth& width, Factors w,
                             Centring centring, Vec<T>* sums) {
  const auto add = [&](size_t at, auto access, Vec<T>* into) {
    const Vec<T> factor = w(at, access);
    const Vec<T> centre = centring.of_columns(at);
    for (size_t i = 0; i < N; ++i) {
      const Vec<T> x = centring.apply(centre, access.read(rows[i] + at));
      into[i] = centring.add_product(factor, x, into[i]);
    }
  };
  add(width.whole(), width.last(), sums);

  size_t at = 0;
  if constexpr (N < 4 && RowWidth::vectors == 0) {
    // Too few rows to hide the latency of an FMA, so each row gets several sums.
    constexpr size_t chains = 4 / N;
    if (width.whole() >= chains * lanes<T>) {
      Vec<T> extra[chains][N];
      for (size_t c = 0; c < chains * N; ++c) extra[c / N][c % N] = c < N ? sums[c] : zero<T>();
      for (; at + chains * lanes<T> <= width.whole(); at += chains * lanes<T>) {
        for (size_t c = 0; c < chains; ++c) add(at + c * lanes<T>, Whole<T>{}, extra[c]);
      }
      for (size_t i = 0; i < N; ++i) {
        sums[i] = extra[0][i] + extra[1][i];
        if constexpr (chains == 4) sums[i] += extra[2][i] + extra[3][i];
      }
    }
  }
  for (; at < width.whole(); at += lanes<T>) add(at, Whole<T>{}, sums);
}

/// total += Σ r[i] rows[i], over N rows. They are in cache by now, so memory is free to bring what
/// lies `ahead` of each, unless that is 0.
template <size_t N, class T, class RowWidth, class Centring>
DESCENT_INLINE void add_rows(const T* const* rows, const RowWidth& width, const T* r,
                             Centring centring, Held<T, RowWidth::vectors>& total,
                             size_t ahead = 0) {
  Vec<T> factors[N];
  for (size_t i = 0; i < N; ++i) factors[i] = splat(r[i]);
  width.for_each([&](size_t at, auto access) {
    if (ahead != 0 && at * sizeof(T) % line_bytes == 0) [[unlikely]] {
      for (size_t i = 0; i < N; ++i) prefetch(rows[i] + at + ahead);
    }
    const Vec<T> centre = centring.of_columns(at);
    Vec<T> halves[2] = {zero<T>(), zero<T>()};
    for (size_t i = 0; i < N; ++i) {
      const Vec<T> x = centring.apply(centre, access.read(rows[i] + at));
      halves[i % 2] = centring.add_product(factors[i], x, halves[i % 2]);
    }
    total.set(at, total.get(at) + access.keep(N == 1 ? halves[0] : halves[0] + halves[1]));
  });
}

}  // namespace
}  // namespace descent::detail
