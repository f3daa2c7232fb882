#pragma once

#include "kernels/centring.hpp"

// The two products over rows that are each contiguous: row-major input, and packed rows.

namespace descent::detail {
namespace {

/// Eight rows give two FMA ports eight independent sums, and still fit the registers.
inline constexpr size_t row_group = 8;

/// The widest row, in vectors, whose parameters stay in registers beside a group's sums.
inline constexpr size_t most_fixed_vectors = 7;

/// The end of a packed row: the lanes past it may be read, are finite, and meet zeros in θ.
template <class T>
struct PaddedPart : Part<T> {
  using Part<T>::Part;
  DESCENT_INLINE Vec<T> read(const T* from) const { return load(from); }
};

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
template <class T, size_t N = 1, class Body>
DESCENT_INLINE void with_vector_count(size_t count, Body body) {
  if constexpr (N > most_fixed_vectors) {
    body(Size<0>{});
  } else if (count <= N * lanes<T>) {
    body(Size<N>{});
  } else {
    with_vector_count<T, N + 1>(count, body);
  }
}

/// The lanes of sums[i] add up to rows[i] · w.
template <size_t N, class T, class RowWidth, class Centring>
DESCENT_INLINE void row_dots(const T* const* rows, const RowWidth& width, const T* w,
                             Centring centring, Vec<T>* sums) {
  const auto add = [&](size_t at, auto access, Vec<T>* into) {
    const Vec<T> factor = access.read(w + at);
    const Vec<T> centre = centring.of_columns(at);
    for (size_t i = 0; i < N; ++i) {
      const Vec<T> x = centring.apply(centre, access.read(rows[i] + at));
      into[i] = centring.add_product(factor, x, into[i]);
    }
  };
  for (size_t i = 0; i < N; ++i) sums[i] = zero<T>();
  add(width.whole(), width.last(), sums);

  size_t at = 0;
  if constexpr (N < 4) {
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

/// total += Σ r[i] row_at(i), for a width that is fixed: the sums stay in registers throughout.
template <class T, class RowAt, class RowWidth, class Centring>
DESCENT_INLINE void add_narrow_rows(RowAt row_at, size_t count, const RowWidth& width, const T* r,
                                    Centring centring, T* total) {
  constexpr size_t vectors = RowWidth::vectors;
  constexpr size_t sets = vectors == 1 ? 4 : vectors <= 4 ? 2 : 1;  // Enough to hide the latency.
  Vec<T> sums[sets][vectors];
  for (size_t c = 0; c < sets * vectors; ++c) sums[c / vectors][c % vectors] = zero<T>();

  for_each_group<4>(0, count, [&](size_t first, auto group) {
    for (size_t i = 0; i < group; ++i) {
      const T* row = row_at(first + i);
      const Vec<T> factor = splat(r[first + i]);
      width.for_each([&](size_t at, auto access) {
        Vec<T>& sum = sums[i % sets][at / lanes<T>];
        sum = centring.add_product(
            factor, centring.apply(centring.of_columns(at), access.read(row + at)), sum);
      });
    }
  });
  width.for_each([&](size_t at, auto access) {
    Vec<T> sum = sums[0][at / lanes<T>];
    for (size_t set = 1; set < sets; ++set) sum += sums[set][at / lanes<T>];
    store(total + at, load(total + at) + access.keep(sum));
  });
}

/// total += Σ r[i] rows[i] for N rows of any width.
template <size_t N, class T, class RowWidth, class Centring>
DESCENT_INLINE void add_row_group(const T* const* rows, const RowWidth& width, const Vec<T>* r,
                                  Centring centring, T* total) {
  width.for_each([&](size_t at, auto access) {
    const Vec<T> centre = centring.of_columns(at);
    Vec<T> halves[2] = {zero<T>(), zero<T>()};
    for (size_t i = 0; i < N; ++i) {
      const Vec<T> x = centring.apply(centre, access.read(rows[i] + at));
      halves[i % 2] = centring.add_product(r[i], x, halves[i % 2]);
    }
    store(total + at, load(total + at) + access.keep(N == 1 ? halves[0] : halves[0] + halves[1]));
  });
}

/// total += Σ r[i] row_at(i) over `count` rows; `total` is padded.
template <class T, class RowAt, class RowWidth, class Centring>
DESCENT_INLINE void add_rows(RowAt row_at, size_t count, const RowWidth& width, const T* r,
                             Centring centring, T* total) {
  if constexpr (RowWidth::vectors != 0) {
    add_narrow_rows(row_at, count, width, r, centring, total);
  } else {
    for_each_group<row_group>(0, count, [&](size_t first, auto group) {
      const T* rows[group];
      Vec<T> factors[group];
      for (size_t i = 0; i < group; ++i) {
        rows[i] = row_at(first + i);
        factors[i] = splat(r[first + i]);
      }
      add_row_group<group>(rows, width, factors, centring, total);
    });
  }
}

}  // namespace
}  // namespace descent::detail
