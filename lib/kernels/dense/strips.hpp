#pragma once

#include "kernels/dense/columns.hpp"
#include "kernels/terms.hpp"

// The sweep for column-major rows. A strip of rows keeps its margins in registers, and its gradient
// is added while it is still in cache.

namespace descent::detail {
namespace {

/// sum + Σ r[i] × vector i of column j, over N vectors from `x`.
template <size_t N, class T, class Centring, class Access>
DESCENT_INLINE Vec<T> add_strip_product(const T* x, size_t j, const Vec<T>* r, Centring centring,
                                        Access access, Vec<T> sum) {
  const Vec<T> centre = centring.of_column(j);
  for (size_t i = 0; i < N; ++i) {
    sum = centring.add_product(r[i], centring.apply(centre, access.read(x + i * lanes<T>)), sum);
  }
  return sum;
}

/// Requests half of the N vectors that follow those at `x`. The margins and the gradient take a
/// half each, so that memory is never idle.
template <size_t N, size_t Half, class T>
DESCENT_INLINE void request_next_strip(const T* x) {
  constexpr size_t lines = N * sizeof(Vec<T>) / line_bytes;
  for (size_t i = Half * lines / 2; i < (Half + 1) * lines / 2; ++i) {
    prefetch(x + N * lanes<T> + i * line_bytes / sizeof(T));
  }
}

/// Columns whose vectors of sums still leave the first-level cache room for a strip.
inline constexpr size_t most_kept_sums = 128;

/// Adds a tile's rows to the totals, and their gradient to `gradient`. Their terms start at
/// `first`.
template <class T, class Centring>
[[gnu::flatten, gnu::noinline]] void sweep_strips(const DenseBlock<T>& block, size_t first,
                                                  const LinearPredictor<T>& predictor,
                                                  Centring centring, Tiling tiling,
                                                  const RowTerms<T>& shared_terms,
                                                  Totals<T>& totals, double* gradient) {
  const size_t columns = block.columns;
  const size_t stride = block.stride;
  // The first columns keep a vector of sums each. The rest, in fours, sum their lanes every strip.
  const size_t kept = columns <= most_kept_sums ? columns : columns % 4;
  Vec<T> sums[most_kept_sums];
  for (size_t j = 0; j < kept; ++j) sums[j] = zero<T>();
  // Least squares is cheap enough to stay in the registers too.
  const RowTerms<T> terms = shared_terms;
  const bool inlined = terms.plain() && is_squared(terms.spec);
  Totals<T> own;

  const auto add_strip = [&](size_t row, auto count, auto access, size_t rows) {
    Vec<T> z[count];
    for (size_t i = 0; i < count; ++i) z[i] = splat(predictor.bias);
    const T* x = block.x + row;
    for (size_t j = 0; j < columns; ++j, x += stride) {
      add_column<count>(x, j, predictor.slopes, centring, access, z);
      if (tiling.prefetch) request_next_strip<count, 0>(x);
    }

    if (inlined) {
      for (size_t i = 0; i < count; ++i)
        z[i] = terms.template add<true>(SquaredLoss<T>{}, first + row + i * lanes<T>, access, z[i],
                                        own);
    } else {
      alignas(line_bytes) T spilled[count * lanes<T>];
      for (size_t i = 0; i < count; ++i) store(spilled + i * lanes<T>, z[i]);
      add_terms(shared_terms, first + row, rows, spilled, totals);
      for (size_t i = 0; i < count; ++i) z[i] = load(spilled + i * lanes<T>);
    }

    // Backwards, since the last columns are the likeliest to be in the nearest cache.
    const auto add_product = [&](size_t j, Vec<T> sum) {
      x -= stride;
      if (tiling.prefetch) request_next_strip<count, 1>(x);
      return add_strip_product<count>(x, j, z, centring, access, sum);
    };
    for (size_t end = columns; end > kept; end -= 4) {
      Vec<T> four[4];
      for (size_t i = 1; i <= 4; ++i) four[4 - i] = add_product(end - i, zero<T>());
      add_sums<4>(four, gradient + end - 4);
    }
    for (size_t j = kept; j-- != 0;) sums[j] = add_product(j, sums[j]);
  };

  const size_t vectors = block.rows / lanes<T>;
  const size_t height = tiling.strip_bytes / sizeof(Vec<T>);
  for (size_t top = 0; top < vectors; top += height) {
    for_each_group<strip_vectors>(top, smaller(top + height, vectors), [&](size_t at, auto count) {
      add_strip(at * lanes<T>, count, Whole<T>{}, count * lanes<T>);
    });
  }
  if (const size_t rest = block.rows % lanes<T>; rest != 0)
    add_strip(block.rows - rest, Size<1>{}, Part<T>(rest), rest);

  totals.values += own.values;
  totals.slopes += own.slopes;
  for_each_group<4>(0, kept,
                    [&](size_t j, auto count) { add_sums<count>(sums + j, gradient + j); });
}

}  // namespace
}  // namespace descent::detail
