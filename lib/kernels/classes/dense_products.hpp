#pragma once

#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

// Thin products with X where it lies. A line is a column of a column-major block, or a row of a
// row-major one. Margins combine columns and take dot products with rows; gradients do the reverse.

namespace descent::detail {
namespace {

/// Two vectors of X against five classes make ten sums: enough to hide the latency of two FMA
/// units, and with their operands all that 16 registers hold.
constexpr size_t most_together = 5;

/// How many of the classes that are left to take together, so that no last group is small.
DESCENT_INLINE size_t group_of(size_t left) {
  return left <= most_together ? left : left <= 8 ? (left + 1) / 2 : most_together;
}

/// Some lines of X, and for each class the numbers that multiply them.
template <class T>
struct Lines {
  const T* x;
  size_t count;
  size_t length;
  size_t stride;
  const T* centres;  ///< From the first column here.
  size_t centred;    ///< All ones; or 0, if `centres` is just a vector of zeros.
  size_t ahead;      ///< Memory this far on from each value is requested.
  const T* factors[most_together];
};

template <class T>
DESCENT_INLINE Lines<T> lines_of(const DenseBlock<T>& block, const T* centres, size_t first,
                                 size_t columns) {
  alignas(line_bytes) static constexpr T zeros[lanes<T>] = {};
  return {.x = block.x + first * (block.row_major ? 1 : block.stride),
          .count = block.row_major ? block.rows : columns,
          .length = block.row_major ? columns : block.rows,
          .stride = block.stride,
          .centres = centres == nullptr ? zeros : centres + first,
          .centred = centres == nullptr ? 0 : ~size_t{0},
          .ahead = 0,
          .factors = {}};
}

/// Σ factors[k][i] × line i, for each class k: added to `out` for columns, and written for rows.
template <size_t Classes, bool Rows, class T>
[[gnu::flatten, gnu::noinline]] void combine_lines(const Lines<T>& shared, T* out, size_t apart) {
  constexpr size_t pair = 2 * lanes<T>;
  const Lines<T> lines = shared;  // Stores cannot seem to change a copy.
  for (size_t next = 0; next < lines.length; next += pair) {
    // A row's last pair overlaps the one before it.
    const size_t at = Rows ? smaller(next, lines.length - pair) : next;
    Vec<T> sums[Classes][2];
    Vec<T> centres[2];
    for (size_t v = 0; v < 2; ++v) {
      if (Rows) centres[v] = load(lines.centres + ((at + v * lanes<T>)&lines.centred));
      for (size_t k = 0; k < Classes; ++k)
        sums[k][v] = Rows ? zero<T>() : load(out + k * apart + at + v * lanes<T>);
    }
    const T* x = lines.x + at;
#pragma GCC unroll 1
    for (size_t i = 0; i < lines.count; ++i, x += lines.stride) {
      if (!Rows) centres[0] = centres[1] = splat(lines.centres[i & lines.centred]);
      for (size_t byte = 0; byte < pair * sizeof(T); byte += line_bytes)
        prefetch(x + lines.ahead + byte / sizeof(T));
      const Vec<T> negated[2] = {centres[0] - load(x), centres[1] - load(x + lanes<T>)};
      for (size_t k = 0; k < Classes; ++k) {
        const Vec<T> factor = splat(lines.factors[k][i]);
        for (size_t v = 0; v < 2; ++v) sums[k][v] = xsimd::fnma(factor, negated[v], sums[k][v]);
      }
    }
    for (size_t k = 0; k < Classes; ++k) {
      for (size_t v = 0; v < 2; ++v) store(out + k * apart + at + v * lanes<T>, sums[k][v]);
    }
  }
}

/// out[k × apart + i] += factors[k] · line i, for each class k.
template <size_t Classes, bool Rows, class T, class Sum>
[[gnu::flatten, gnu::noinline]] void dot_lines(const Lines<T>& shared, Sum* out, size_t apart) {
  const Lines<T> lines = shared;
  const size_t whole = lines.length / lanes<T> * lanes<T>;
  for (size_t i = 0; i < lines.count; i += 2) {
    const size_t second = i + 1 < lines.count ? 1 : 0;  // An odd line stands in for its partner.
    const T* x[2] = {lines.x + i * lines.stride, lines.x + (i + second) * lines.stride};
    Vec<T> sums[2 * Classes];
    Vec<T> centres[2];
    for (Vec<T>& part : sums) part = zero<T>();
    for (size_t v = 0; !Rows && v < 2; ++v)
      centres[v] = splat(lines.centres[(i + v * second) & lines.centred]);
    const auto add = [&](size_t at, auto keep) {
      if (Rows) centres[0] = centres[1] = load(lines.centres + (at & lines.centred));
      const Vec<T> negated[2] = {keep(centres[0] - load(x[0] + at)),
                                 keep(centres[1] - load(x[1] + at))};
      for (size_t k = 0; k < Classes; ++k) {
        const Vec<T> factor = load(lines.factors[k] + at);
        for (size_t v = 0; v < 2; ++v)
          sums[2 * k + v] = xsimd::fnma(factor, negated[v], sums[2 * k + v]);
      }
    };
#pragma GCC unroll 1
    for (size_t at = 0; at < whole; at += lanes<T>) {
      for (const T* line : x) prefetch(line + lines.ahead + at);
      add(at, [](Vec<T> v) { return v; });
    }
    if (Rows && whole != lines.length) {
      // The last vector overlaps the one before it, whose lanes it leaves out.
      const Part<T> seen(whole + lanes<T> - lines.length);
      add(lines.length - lanes<T>, [&](Vec<T> v) { return v - seen.keep(v); });
    }
    T dots[2 * Classes + lanes<T>];
    store_sums<2 * Classes>(sums, dots);
#pragma GCC unroll 1
    for (size_t k = 0; k < Classes; ++k) {
      out[k * apart + i] += dots[2 * k];
      if (second != 0) out[k * apart + i + 1] += dots[2 * k + 1];
    }
  }
}

// Each for groups of two to five classes.
template <bool Rows, class T>
constexpr void (*combiners[])(const Lines<T>&, T*, size_t) = {
    combine_lines<2, Rows, T>, combine_lines<3, Rows, T>, combine_lines<4, Rows, T>,
    combine_lines<5, Rows, T>};
template <bool Rows, class T, class Sum>
constexpr void (*dotters[])(const Lines<T>&, Sum*, size_t) = {
    dot_lines<2, Rows, T, Sum>, dot_lines<3, Rows, T, Sum>, dot_lines<4, Rows, T, Sum>,
    dot_lines<5, Rows, T, Sum>};

/// The columns to take at once from `first`, so that what is read again stays in the first cache.
/// No last band is left shorter than half of one.
template <class T>
DESCENT_INLINE size_t band_from(const DenseBlock<T>& block, size_t first) {
  const size_t band = block.row_major ? 2048 / sizeof(T) : 24;
  return block.columns - first < band + band / 2 ? block.columns - first : band;
}

template <class T>
[[gnu::flatten]] void class_margins(const DenseBlock<T>& block, const T* centres,
                                    const LinearPredictor<T>* predictors, const ClassTile<T>& z) {
  for (size_t k = 0; k < z.classes; ++k) {
    const Vec<T> bias = splat(predictors[k].bias);
    for (size_t at = 0; at < block.rows; at += lanes<T>) store(z.values + k * z.stride + at, bias);
  }
  for (size_t column = 0, width = 0; column < block.columns; column += width) {
    width = band_from(block, column);
    Lines<T> lines = lines_of(block, centres, column, width);
    if (!block.row_major && column + 2 * width <= block.columns) lines.ahead = width * block.stride;
    for (size_t first = 0, classes = 0; first < z.classes; first += classes) {
      classes = group_of(z.classes - first);
#pragma GCC unroll 1
      for (size_t k = 0; k < classes; ++k) lines.factors[k] = predictors[first + k].slopes + column;
      (block.row_major ? dotters<true, T, T> : combiners<false, T>)[classes - 2](
          lines, z.values + first * z.stride, z.stride);
    }
  }
}

template <class T>
[[gnu::noinline]] void add_widened(const T* values, size_t count, double* sums) {
  size_t j = 0;
  for (; j + lanes<double> <= count; j += lanes<double>)
    store(sums + j, load(sums + j) + load_widened(values + j));
#pragma GCC unroll 1
  for (; j < count; ++j) sums[j] += values[j];
}

template <class T>
[[gnu::flatten]] void class_products(const DenseBlock<T>& block, const T* centres,
                                     const ClassTile<T>& r, bool more, double* sums) {
  constexpr size_t widest = 3072 / sizeof(T);
  alignas(line_bytes) T combined[most_together * widest];
  const size_t apart = block.columns + 1;
  DenseBlock<T> filled = block;
  if (!block.row_major) filled.rows = (r.rows + lanes<T> - 1) / lanes<T> * lanes<T>;

  for (size_t column = 0, width = 0; column < block.columns; column += width) {
    width = band_from(block, column);
    Lines<T> lines = lines_of(filled, centres, column, width);
    if (more) lines.ahead = block.rows * (block.row_major ? block.stride : 1);
    for (size_t first = 0, classes = 0; first < r.classes; first += classes) {
      classes = group_of(r.classes - first);
#pragma GCC unroll 1
      for (size_t k = 0; k < classes; ++k) lines.factors[k] = r.values + (first + k) * r.stride;
      double* out = sums + first * apart + column;
      if (!block.row_major) {
        dotters<false, T, double>[classes - 2](lines, out, apart);
        continue;
      }
      combiners<true, T>[classes - 2](lines, combined, widest);
#pragma GCC unroll 1
      for (size_t k = 0; k < classes; ++k)
        add_widened(combined + k * widest, width, out + k * apart);
    }
  }
  for (size_t k = 0; k < r.classes; ++k) {
    const T* own = r.values + k * r.stride;
    Vec<T> totals[2] = {zero<T>(), zero<T>()};  // Apart, so that no addition waits for the last.
    size_t at = 0;
    for (; at + lanes<T> < r.rows; at += 2 * lanes<T>) {
      for (size_t v = 0; v < 2; ++v) totals[v] += load(own + at + v * lanes<T>);
    }
    if (at < r.rows) totals[0] += load(own + at);
    sums[k * apart + block.columns] += sum(totals[0] + totals[1]);
  }
}

}  // namespace
}  // namespace descent::detail
