#pragma once

#include "kernels/dense/columns.hpp"
#include "kernels/dense/panels.hpp"
#include "kernels/dense/rows.hpp"
#include "kernels/dense/strips.hpp"
#include "kernels/losses.hpp"

// Passes over a block in either layout. They go tile by tile, so that a tile's gradient is added
// while its rows are still in cache and X is read from memory once.

namespace descent::detail {
namespace {

/// One tile of a block, and the two products over it.
template <class T>
struct Tile {
  DenseBlock<T> block;  ///< Its own features, and no labels.
  size_t first;         ///< In the whole block.
  Tiling tiling;

  /// z = the line's margins. It writes up to two vectors past the rows.
  void margins(const LinearPredictor<T>& predictor, T* z) const {
    with_centring(predictor.centres, [&](auto centring) {
      if (!block.row_major && predictor.sparse)
        return sparse_column_margins(columns(), predictor, centring, z);
      if (!block.row_major) return column_margins(columns(), predictor, centring, z);
      with_vector_count<T>(block.columns,
                           [&](auto vectors) { row_margins<vectors>(predictor, centring, z); });
    });
  }

  /// sums += Xᵀ r, where r is zero-padded to whole vectors.
  void add_products(const T* centres, const T* r, double* sums) const {
    with_centring(centres, [&](auto centring) {
      if (!block.row_major) return add_column_products(columns(), centring, r, sums);
      with_vector_count<T>(block.columns,
                           [&](auto vectors) { add_row_products<vectors>(centring, r, sums); });
    });
  }

 private:
  [[nodiscard]] ColumnTile<T> columns() const {
    return {block.x,
            block.rows,
            block.columns,
            block.stride,
            tiling.dealt ? 0 : tiling.columns_ahead * block.stride,
            tiling.dealt};
  }

  template <size_t Vectors, class Centring>
  [[gnu::flatten, gnu::noinline]] void row_margins(const LinearPredictor<T>& predictor,
                                                   Centring centring, T* __restrict z) const {
    const Width<T, Vectors> width(block.columns);
    const size_t stride = block.stride;
    const size_t rows = block.rows;
    const T* x = block.x;
    const Vec<T> bias = splat(predictor.bias);
    const auto slopes = [&](size_t at, auto access) { return access.read(predictor.slopes + at); };
    const auto find = [&](size_t row, auto group) {
      const T* pointers[group];
      for (size_t i = 0; i < group; ++i) pointers[i] = x + (row + i) * stride;
      Vec<T> dots[group];
      for (Vec<T>& sums : dots) sums = zero<T>();
      row_dots<group>(pointers, width, slopes, centring, dots);
      constexpr size_t n = group < lanes<T> ? group : lanes<T>;
      for (size_t i = 0; i < group; i += n) store(z + row + i, sum_each<n>(dots + i) + bias);
    };
    size_t row = 0;
    for (; row + row_group <= rows; row += row_group) find(row, Size<row_group>{});
    for (; row < rows; ++row) find(row, Size<1>{});
  }

  template <size_t Vectors, class Centring>
  [[gnu::flatten, gnu::noinline]] void add_row_products(Centring centring, const T* r,
                                                        double* sums) const {
    constexpr size_t band = 1024;  // Columns whose sums stay in the first-level cache.
    alignas(line_bytes) T total[band];
    const size_t stride = block.stride;
    const size_t ahead = tiling.prefetch ? block.rows * stride : 0;
    for (size_t column = 0; column < block.columns; column += band) {
      const size_t count = smaller(band, block.columns - column);
      const Width<T, Vectors> width(count);
      const T* x = block.x + column;
      for (size_t at = 0; at <= width.whole(); at += lanes<T>) store(total + at, zero<T>());
      Held<T, Vectors> held(total);
      for_each_group<row_group, row_group>(0, block.rows, [&](size_t row, auto group) {
        const T* pointers[group];
        for (size_t i = 0; i < group; ++i) pointers[i] = x + (row + i) * stride;
        add_rows<group>(pointers, width, r + row, centring.from(column), held, ahead);
      });
      held.put_back();
      for (size_t j = 0; j < count; ++j) sums[column + j] += total[j];
    }
  }
};

/// Calls body(tile, scratch), with scratch space for one value a row. Thin rows come as columns.
template <class T, class Body>
DESCENT_INLINE void for_each_tile(const DenseBlock<T>& block, Tiling tiling, Body body) {
  alignas(line_bytes) T scratch[max_tile_rows + 2 * lanes<T>];
  constexpr size_t thin_rows =
      4032 / sizeof(T);  // They fit the first cache, and are not a page apart.
  static_assert(thin_rows <= max_tile_rows);
  alignas(line_bytes) T turned[most_thin_stride * thin_rows];
  const bool thin = is_thin(block);
  const size_t height = thin ? thin_rows : tiling.rows;
  for (size_t first = 0; first < block.rows; first += height) {
    Tile<T> tile{{block.x + first * (block.row_major ? block.stride : 1),
                  smaller(height, block.rows - first), block.columns, block.stride, block.row_major,
                  nullptr, nullptr},
                 first,
                 tiling};
    if (block.row_major && first + height >= block.rows) tile.tiling.prefetch = false;
    if (thin) {
      const T zeros[most_thin_stride] = {};
      load_panel<T>(tile.block, zeros, nullptr, {turned, thin_rows, thin_rows});
      tile.block = {turned, tile.block.rows, block.columns, thin_rows, false, nullptr, nullptr};
      tile.tiling = {
          .rows = thin_rows, .prefetch = false, .strip_bytes = strip_vectors * sizeof(Vec<T>)};
    }
    body(tile, scratch);
  }
}

template <class T>
[[gnu::flatten]] void margins(const DenseBlock<T>& block, const LinearPredictor<T>& predictor,
                              Tiling tiling, T* out) {
  for_each_tile(block, tiling, [&](const Tile<T>& tile, T* z) {
    tile.margins(predictor, z);
    const T* targets = block.targets;
    for_each_vector<T>(tile.block.rows, [&](size_t at, auto access) {
      const size_t row = tile.first + at;
      access.write(out + row,
                   targets == nullptr ? load(z + at) : load(z + at) - access.read(targets + row));
    });
  });
}

template <class T>
[[gnu::flatten]] void transposed_product(const DenseBlock<T>& block, const T* centres,
                                         Tiling tiling, double* sums) {
  for_each_tile(block, tiling, [&](const Tile<T>& tile, T* r) {
    for_each_vector<T>(tile.block.rows, [&](size_t at, auto access) {
      store(r + at, access.read(block.targets + tile.first + at));
    });
    tile.add_products(centres, r, sums);
  });
}

template <class T>
[[gnu::flatten]] void sweep(const DenseBlock<T>& block, const LinearPredictor<T>& predictor,
                            const LossSpec<T>& spec, Tiling tiling, const SweepOutput<T>& out) {
  const RowTerms<T> terms{block.targets, block.weights, out.curvatures, spec, block.offsets};
  for_each_tile(block, tiling, [&](const Tile<T>& tile, T* z) {
    Totals<T> totals;
    if (tile.tiling.strip_bytes != 0 && !tile.block.row_major && out.gradient != nullptr &&
        !predictor.sparse) {
      with_centring(predictor.centres, [&](auto centring) {
        sweep_strips(tile.block, tile.first, predictor, centring, tile.tiling, terms, totals,
                     out.gradient);
      });
    } else {
      tile.margins(predictor, z);
      add_terms(terms, tile.first, tile.block.rows, z, totals);
      if (out.gradient != nullptr) tile.add_products(predictor.centres, z, out.gradient);
    }
    if (out.loss != nullptr) *out.loss += sum(totals.values);
    if (out.gradient != nullptr) out.gradient[block.columns] += sum(totals.slopes);
  });
}

}  // namespace
}  // namespace descent::detail
