#pragma once

#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

// Products of a panel's columns as dot products, which waste nothing above the diagonal.

namespace descent::detail {
namespace {

// Three columns against four: twelve sums and their operands fill sixteen registers.
inline constexpr size_t product_rows = registers == 16 ? 3 : 4;
inline constexpr size_t product_columns = 4;

/// A block with under eight sums waits on the FMA's latency, so stray columns join a neighbour, up
/// to the width whose sums still fit in registers.
inline constexpr size_t widest_product = registers == 16 ? 4 : 6;

/// The columns in the first of the blocks that cover `count`, where the others have `usual`.
DESCENT_INLINE size_t leading_width(size_t count, size_t usual) {
  if (count <= widest_product) return count;
  const size_t stray = count % usual;
  return stray + usual <= widest_product ? stray + usual : stray;
}

/// Calls body(Size<width>), for a width from 1 to Most.
template <size_t Most, class Body>
DESCENT_INLINE void with_constant(size_t width, Body body) {
  if (width == Most) return body(Size<Most>{});
  if constexpr (Most > 1) with_constant<Most - 1>(width, body);
}

/// The products of M columns from i with N columns from j. On the diagonal those are the same
/// columns, and only the lower triangle is formed.
template <size_t M, size_t N, bool Diagonal>
struct ProductBlock {
  static constexpr size_t count = Diagonal ? M * (M + 1) / 2 : M * N;

  DESCENT_INLINE static constexpr size_t place(size_t a, size_t b) {
    return (Diagonal ? a * (a + 1) / 2 : a * N) + b;
  }

  template <class T>
  DESCENT_INLINE static void multiply(const Panel<T>& panel, size_t i, size_t j,
                                      Prefetcher& prefetcher, Vec<T> (&sums)[count]) {
    const T* left = panel.values + i * panel.stride;
    const T* right = panel.values + j * panel.stride;
    // A triangle may be the only block, so it requests more.
    const T* wanted[Diagonal && M > product_rows ? M - 2 : 2];
    for (const T*& run : wanted) run = prefetcher.take(panel.height, left);

    // Starting from zeros would have GCC keep a register for them, and spill a sum.
    const auto add = [&](size_t at, auto first) {
      Vec<T> values[M];
      for (size_t a = 0; a < M; ++a) values[a] = load(left + a * panel.stride + at);
#pragma GCC unroll 8
      for (size_t b = 0; b < N; ++b) {
        const Vec<T> other = Diagonal ? values[b] : load(right + b * panel.stride + at);
#pragma GCC unroll 8
        for (size_t a = Diagonal ? b : 0; a < M; ++a)
          sums[place(a, b)] =
              first ? values[a] * other : xsimd::fma(values[a], other, sums[place(a, b)]);
      }
      for (const T* run : wanted) prefetch(run + at);
    };
    add(0, std::true_type{});
#pragma GCC unroll 1
    for (size_t at = lanes<T>; at < panel.height; at += lanes<T>) add(at, std::false_type{});
  }

  template <class T>
  DESCENT_INLINE static void add_to(const Triangle& out, size_t i, size_t j,
                                    const Vec<T> (&sums)[count]) {
    T totals[count + lanes<T>];
    store_sums<count>(sums, totals);
    const double sign = out.sign;
#pragma GCC unroll 8
    for (size_t a = 0; a < M; ++a) {
      double* row = out.sums + (i + a) * out.stride + j;
      for (size_t b = 0; b < (Diagonal ? a + 1 : N); ++b) row[b] += sign * totals[place(a, b)];
    }
  }
};

template <size_t M, size_t N, bool Diagonal, class T>
DESCENT_INLINE void add_product_block(const Panel<T>& panel, size_t i, size_t j,
                                      const Triangle& out, Prefetcher& prefetcher) {
  using Block = ProductBlock<M, N, Diagonal>;
  Vec<T> sums[Block::count];
  Block::multiply(panel, i, j, prefetcher, sums);
  Block::add_to(out, i, j, sums);
}

/// Adds the products of columns [first, last) with columns [start, stop).
template <class T>
[[gnu::flatten, gnu::noinline]] void add_product_rectangle(const Panel<T>& panel, size_t first,
                                                           size_t last, size_t start, size_t stop,
                                                           const Triangle& out,
                                                           Prefetcher& prefetcher) {
  for (size_t j = start; j < stop;) {
    const size_t width = leading_width(stop - j, product_columns);
    with_constant<widest_product>(width, [&](auto columns) {
      size_t i = first;
      for (; i + product_rows <= last; i += product_rows)
        add_product_block<product_rows, columns, false>(panel, i, j, out, prefetcher);
      for (; i < last; ++i) add_product_block<1, columns, false>(panel, i, j, out, prefetcher);
    });
    j += width;
  }
}

template <class T>
[[gnu::flatten]] void cross_products(const Panel<T>& panel, const Triangle& out,
                                     const Upcoming& upcoming) {
  constexpr size_t near_columns = 3 * product_rows;  // They stay in the first-level cache,
  constexpr size_t far_columns = 96;                 // and these in the second.
  Prefetcher prefetcher(upcoming);
  const size_t lead = out.first + leading_width(out.last - out.first, product_rows);
  const auto band_end = [&](size_t top) {
    return top == out.first ? lead : smaller(top + near_columns, out.last);
  };

  // Each band of rows against the columns before it.
  for (size_t start = 0; start < out.last; start += far_columns) {
    for (size_t top = out.first; top < out.last; top = band_end(top)) {
      if (top <= start) continue;
      add_product_rectangle(panel, top, band_end(top), start, smaller(start + far_columns, top),
                            out, prefetcher);
    }
  }
  // Each band against itself.
  for (size_t top = out.first; top < out.last; top = band_end(top)) {
    const size_t height = top == out.first ? lead - top : product_rows;
    for (size_t i = top; i < band_end(top); i += height) {
      with_constant<widest_product>(height, [&](auto size) {
        add_product_block<size, size, true>(panel, i, i, out, prefetcher);
      });
      if (i + height < band_end(top))
        add_product_rectangle(panel, i + height, band_end(top), i, i + height, out, prefetcher);
    }
  }
}

}  // namespace
}  // namespace descent::detail
