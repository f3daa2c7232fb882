#pragma once

#include "kernels/dense/slabs.hpp"

// Products of slabs as sums of outer products, which need no sums across lanes.

namespace descent::detail {
namespace {

// A block's sums, a vector from each slab and one broadcast value fill the registers. Without FMA
// a product needs one too.
inline constexpr size_t block_rows = registers / 4;
inline constexpr size_t block_slabs = registers == 16 && lanes<float> == 4 ? 2 : 3;

/// Products that are added one after another. Rounding grows with this, and set-up shrinks.
inline constexpr size_t chain_length = 64;

/// Covers slabs [first, last) by calls of body(slab, Size<N>), for N up to block_slabs.
template <class Body>
DESCENT_INLINE void for_each_slab_group(size_t first, size_t last, Body body) {
  // Two pairs have more sums in flight than three and one.
  for (; last - first >= block_slabs && last - first != 4; first += block_slabs)
    body(first, Size<block_slabs>{});
  for_each_group<2>(first, last, body);
}

template <size_t N, class T>
DESCENT_INLINE void clear_block(Vec<T> (&sums)[block_rows][N]) {
#pragma GCC unroll 8
  for (auto& row : sums) {
    for (Vec<T>& sum : row) sum = zero<T>();
  }
}

/// sums[a][b] = Σ left(k, a) × row k of slab b, for k < count, which is at least 1.
/// With each row, it requests `pace` more elements from `wanted`.
template <size_t N, class T, class Left>
DESCENT_INLINE void multiply_block(Left left, const T* right, size_t stride, size_t count,
                                   Vec<T> (&sums)[block_rows][N], const T* wanted, size_t pace) {
  // Starting from zeros would have GCC keep a register for them, and spill a sum.
  const auto add = [&](size_t k, auto first) {
    Vec<T> values[N];
    for (size_t b = 0; b < N; ++b) values[b] = load(right + b * stride + k * lanes<T>);
    for (size_t a = 0; a < block_rows; ++a) {
      const Vec<T> factor = splat(left(k, a));
      for (size_t b = 0; b < N; ++b)
        sums[a][b] = first ? factor * values[b] : xsimd::fma(factor, values[b], sums[a][b]);
    }
    prefetch(wanted + k * pace);
  };
  add(0, std::true_type{});
  for (size_t k = 1; k < count; ++k) add(k, std::false_type{});
}

/// to[j] += sign × from[j], in double, for j < count.
template <class T>
DESCENT_INLINE void add_widened(const T* from, size_t count, double sign, double* to) {
  size_t j = 0;
  for (; j + lanes<double> <= count; j += lanes<double>)
    store(to + j, xsimd::fma(splat(sign), load_widened(from + j), load(to + j)));
  for (; j < count; ++j) to[j] += sign * from[j];
}

/// Adds the products of the block_rows columns from i with the N slabs from column j.
template <size_t N, class T>
DESCENT_INLINE void add_outer_block(const Slabs<T>& slabs, size_t i, size_t j, const Triangle& out,
                                    Prefetcher& prefetcher, size_t pace) {
  constexpr size_t width = N * lanes<T>;
  const size_t stride = slabs.stride;
  Vec<T> totals[block_rows][N];
  clear_block<N>(totals);
  for (size_t a = 0; a < block_rows; ++a) {
    if (i + a < out.last)
      prefetch_bytes(out.sums + (i + a) * out.stride + j, width * sizeof(double));
  }
  for (size_t row = 0; row < slabs.height; row += chain_length) {
    const T* left = slab_entry(slabs, row, i);
    const T* wanted = prefetcher.take(chain_length * pace, left);
    Vec<T> sums[block_rows][N];
    multiply_block<N>(
        [&](size_t k, size_t a) {
          return left[a / lanes<T> * stride + k * lanes<T> + a % lanes<T>];
        },
        slab_entry(slabs, row, j), stride, smaller(chain_length, slabs.height - row), sums, wanted,
        pace);
    for (size_t a = 0; a < block_rows; ++a) {
      for (size_t b = 0; b < N; ++b) totals[a][b] += sums[a][b];
    }
  }

  const bool inside = i >= out.first && i + block_rows <= out.last && j + width <= i + 1;
  const double sign = out.sign;
  for (size_t a = 0; a < block_rows; ++a) {
    const size_t row = i + a;
    const T* from = reinterpret_cast<const T*>(totals[a]);
    if (inside) {
      add_widened(from, width, sign, out.sums + row * out.stride + j);
    } else if (row >= out.first && row < out.last && row >= j) {
      add_widened(from, smaller(width, row + 1 - j), sign, out.sums + row * out.stride + j);
    }
  }
}

template <class T>
[[gnu::flatten]] void outer_products(const Slabs<T>& slabs, const Triangle& out,
                                     const Upcoming& upcoming) {
  constexpr size_t near_columns = 144;  // They stay in the second-level cache while the rest pass.
  // Just fast enough for the next tile to have arrived by the end of this one.
  const size_t pace = (out.last < 192 ? 32 : out.last < 384 ? 16 : 8) / sizeof(T);
  Prefetcher prefetcher(upcoming);
  const size_t top = out.first / block_rows * block_rows;
  for (size_t start = 0; start < out.last; start += near_columns) {
    for (size_t i = top > start ? top : start; i < out.last; i += block_rows) {
      const size_t stop = smaller(start + near_columns, smaller(i + block_rows, out.last));
      for_each_slab_group(
          start / lanes<T>, (stop + lanes<T> - 1) / lanes<T>, [&](size_t slab, auto count) {
            add_outer_block<count>(slabs, i, slab * lanes<T>, out, prefetcher, pace);
          });
    }
  }
}

/// Forward substitution down the rows of N slabs, for all their columns at once.
template <size_t N>
DESCENT_INLINE void substitute_slabs(const LowerFactor& lower, double* values, size_t stride,
                                     size_t height) {
  constexpr size_t width = lanes<double>;
  for (size_t first = 0; first < height; first += block_rows) {
    const double* rows = lower.values + first * lower.stride;
    const auto entry = [&, step = lower.stride](size_t k, size_t a) { return rows[a * step + k]; };
    Vec<double> sums[block_rows][N];
    if (first == 0) {
      clear_block<N>(sums);
    } else {
      multiply_block<N>(entry, values, stride, first, sums, values, 0);
    }
#pragma GCC unroll 8
    for (size_t a = 0; a < block_rows; ++a) {
      for (size_t b = 0; b < N; ++b) {
        double* at = values + b * stride + (first + a) * width;
        const Vec<double> solved = (load(at) - sums[a][b]) * splat(lower.inverses[first + a]);
        store(at, solved);
#pragma GCC unroll 8
        for (size_t later = a + 1; later < block_rows; ++later)
          sums[later][b] = xsimd::fma(splat(entry(first + a, later)), solved, sums[later][b]);
      }
    }
  }
}

[[gnu::flatten]] inline void solve_rows(const LowerFactor& lower, double* rows, size_t count,
                                        const Slabs<double>& slabs) {
  constexpr size_t width = lanes<double>;
  for_each_slab_group(0, (count + width - 1) / width, [&](size_t slab, auto group) {
    const size_t taken = smaller(group * width, count - slab * width);
    double* from = rows + slab * width * lower.stride;
    const Slabs<double> part{slabs.values + slab * slabs.stride, slabs.stride, slabs.height};
    copy_to_slabs<double>({from, part.height, taken, lower.stride, false, nullptr, nullptr}, part,
                          [](size_t, size_t, auto, Vec<double> values) { return values; });
    substitute_slabs<group>(lower, part.values, part.stride, part.height);

    for_each_vector<double>(taken, [&](size_t row, auto down) {
      for (size_t k = 0; k < part.height; k += width) {
        Vec<double> square[width];
        for (size_t i = 0; i < width; ++i) square[i] = load(slab_entry(part, k + i, row));
        transpose(square);
        for (size_t i = 0; i < width; ++i) {
          if (down.has(i)) store(from + (row + i) * lower.stride + k, square[i]);
        }
      }
    });
  });
}

}  // namespace
}  // namespace descent::detail
