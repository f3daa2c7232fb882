#pragma once

#include "kernels/columns.hpp"
#include "kernels/terms.hpp"

// The sweep for column-major rows that are few columns wide. A strip of rows keeps its margins in
// registers, and its gradient is added while it is in the first-level cache.

namespace descent::detail {
namespace {

/// sums[j] += Σ r[i] × vector i of column j, over N vectors from `x`.
template <size_t N, class T, class Centring, class Access>
DESCENT_INLINE void add_strip_products(const T* x, size_t stride, size_t columns, const Vec<T>* r,
                                       Centring centring, Access access, bool prefetching,
                                       Vec<T>* sums) {
  for (size_t j = 0; j < columns; ++j, x += stride) {
    const Vec<T> centre = centring.of_column(j);
    Vec<T> halves[2] = {sums[j], zero<T>()};
    for (size_t i = 0; i < N; ++i) {
      halves[i % 2] = centring.add_product(
          r[i], centring.apply(centre, access.read(x + i * lanes<T>)), halves[i % 2]);
    }
    sums[j] = N == 1 ? halves[0] : halves[0] + halves[1];
    if (N == strip_vectors && prefetching) {
      for (size_t at = 0; at < N * lanes<T>; at += line_bytes / sizeof(T))
        prefetch(x + N * lanes<T> + at);
    }
  }
}

/// Adds rows [first, last) to the totals, and their gradient to `gradient`.
template <class T, class Centring>
[[gnu::flatten, gnu::noinline]] void sweep_strips(const Block<T>& block, size_t first, size_t last,
                                                  const Line<T>& line, Centring centring,
                                                  bool prefetching, const RowTerms<T>& shared_terms,
                                                  Totals<T>& totals, double* gradient) {
  const size_t columns = block.columns;
  const size_t stride = block.stride;
  Vec<T> sums[most_strip_columns];
  for (size_t j = 0; j < columns; ++j) sums[j] = zero<T>();
  // Least squares is cheap enough to stay in the registers too.
  const RowTerms<T> terms = shared_terms;
  const bool inlined = terms.plain() && terms.spec.kind == LossKind::squared;
  Totals<T> own;

  const auto add_strip = [&](size_t row, auto count, auto access, size_t rows) {
    Vec<T> z[count];
    for (size_t i = 0; i < count; ++i) z[i] = splat(line.bias);
    add_columns<count>(block.x + row, stride, 0, columns, line.slopes, centring, access, z);
    if (inlined) {
      for (size_t i = 0; i < count; ++i)
        z[i] = terms.template add<true>(SquaredLoss<T>{}, row + i * lanes<T>, access, z[i], own);
    } else {
      alignas(line_bytes) T spilled[count * lanes<T>];
      for (size_t i = 0; i < count; ++i) store(spilled + i * lanes<T>, z[i]);
      add_terms(shared_terms, row, rows, spilled, totals);
      for (size_t i = 0; i < count; ++i) z[i] = load(spilled + i * lanes<T>);
    }
    add_strip_products<count>(block.x + row, stride, columns, z, centring, access, prefetching,
                              sums);
  };
  for_each_group<strip_vectors>(0, (last - first) / lanes<T>, [&](size_t vector, auto count) {
    add_strip(first + vector * lanes<T>, count, Whole<T>{}, count * lanes<T>);
  });
  if (const size_t rest = (last - first) % lanes<T>; rest != 0)
    add_strip(last - rest, Size<1>{}, Part<T>(rest), rest);

  totals.values += own.values;
  totals.slopes += own.slopes;
  for_each_group<4>(0, columns,
                    [&](size_t j, auto count) { add_sums<count>(sums + j, gradient + j); });
}

}  // namespace
}  // namespace descent::detail
