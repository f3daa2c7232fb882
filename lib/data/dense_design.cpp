#include "data/dense_design.hpp"

#include <algorithm>

#include "linalg/slabs.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {
namespace {

template <Real T>
Upcoming upcoming(const MatrixView<T>& x) {
  const bool by_row = x.layout == Layout::row_major;
  if (x.rows == 0 || x.columns == 0) return {};
  if (by_row && x.stride <= 2 * x.columns) return {x.data, 1, x.rows * x.stride * sizeof(T), 0};
  return {x.data, by_row ? x.rows : x.columns, (by_row ? x.columns : x.rows) * sizeof(T),
          x.stride * sizeof(T)};
}

}  // namespace

template <Real T>
DenseDesign<T>::DenseDesign(const MatrixView<T>& x)
    : Design<T>(x.rows, x.columns), x_(x), kernels_(active_kernels<T>()), tiling_(tiling_for(x)) {}

template <Real T>
void DenseDesign<T>::margins(RowRange rows, Predictors<T> predictors, T* z,
                             std::size_t stride) const {
  for (std::size_t k = 0; k < predictors.size(); ++k) {
    kernels_.margins(to_block(view(rows)), predictors[k], tiling_, z + k * stride);
  }
}

template <Real T>
void DenseDesign<T>::add_products(RowRange rows, Predictors<T> predictors, const T* r,
                                  std::size_t stride, double* sums) const {
  for (std::size_t k = 0; k < predictors.size(); ++k) {
    kernels_.transposed_product(to_block(view(rows), r + k * stride), predictors[k].centres,
                                tiling_, sums + k * (x_.columns + 1));
  }
}

// The fused kernel adds a strip's gradient while the strip is still in the first cache.
template <Real T>
void DenseDesign<T>::sweep(RowRange rows, Labels<T> labels, Predictors<T> predictors,
                           const LossSpec<T>& loss, const SweepOutput<T>& out) const {
  if (predictors.size() != 1) return Design<T>::sweep(rows, labels, predictors, loss, out);
  // Curvatures are for a Hessian, whose tile is read again at once.
  const Tiling tiling = out.curvatures == nullptr ? tiling_ : Tiling{max_tile_rows, false, 256};
  kernels_.sweep(to_block(view(rows), labels.targets, labels.weights), predictors[0], loss, tiling,
                 out);
}

/// Loads columns [first, last) of u into the start of the panel.
template <Real T>
void DenseDesign<T>::load_panel(const WeightedTile<T>& tile, std::size_t first, std::size_t last,
                                TileScratch<T>& scratch) const {
  const std::size_t ones = x_.columns;
  const std::size_t height = round_up(tile.rows.count, kernels_.lanes);
  const T* roots = tile.weighted ? tile.roots : nullptr;
  const auto from = [&](std::size_t column) {
    return Panel<T>{&scratch.panel[(column - first) * scratch.stride], scratch.stride, height};
  };
  if (first < ones) {
    kernels_.load_panel(to_block(column_range(view(tile.rows), first, last)), tile.centres + first,
                        roots, from(first));
  }
  if (first <= ones && ones < last) std::copy_n(tile.roots, height, from(ones).values);
  if (ones + 1 < last) {
    kernels_.load_panel(to_block(column_major(tile.targets, tile.rows.count, 1)),
                        &tile.target_centre, roots, from(ones + 1));
  }
  for (std::size_t j = first; j < last; ++j) {
    if (scratch.varied[j]) continue;
    const T* column = from(j).values;
    scratch.varied[j] = std::any_of(column, column + height, [](T value) { return value != 0; });
  }
}

/// Outer products waste half a vector on each row of the triangle, but sum nothing across lanes.
/// With 16-byte vectors those sums cost less than the broadcasts that replace them.
template <Real T>
bool DenseDesign<T>::suits_slabs() const {
  return x_.columns >= 84 && kernels_.lanes * sizeof(T) > 16;
}

/// Loads the columns of u before `last` into the panel's memory.
template <Real T>
Slabs<T> DenseDesign<T>::load_slabs(const WeightedTile<T>& tile, std::size_t last,
                                    TileScratch<T>& scratch) const {
  const std::size_t lanes = kernels_.lanes;
  const Slabs<T> slabs = slabs_in(scratch.panel.data(), tile.rows.count);
  const auto column = [&](std::size_t j) {
    return slabs.values + j / lanes * slabs.stride + j % lanes;
  };
  kernels_.load_slabs(to_block(column_range(view(tile.rows), 0, last)), tile.centres, tile.roots,
                      slabs);
  if (last > x_.columns) {
    T* ones = column(x_.columns);
    T* targets = column(x_.columns + 1);
    for (std::size_t i = 0; i < slabs.height; ++i) {
      ones[i * lanes] = tile.roots[i];
      targets[i * lanes] = (tile.targets[i] - tile.target_centre) * tile.roots[i];
    }
  }
  for (std::size_t j = 0; j < last; ++j) {
    if (scratch.varied[j]) continue;
    const T* values = column(j);
    std::size_t i = 0;
    while (i < slabs.height && values[i * lanes] == 0) ++i;
    scratch.varied[j] = i < slabs.height;
  }
  return slabs;
}

template <Real T>
void DenseDesign<T>::add_moments(const WeightedTile<T>& tile, TileScratch<T>& scratch, double* sums,
                                 double* squares) const {
  const std::size_t size = x_.columns + 2;
  const MatrixView<T> next = view({tile.rows.first + tile.rows.count, tile.upcoming});
  const Panel<T> panel{scratch.panel.data(), scratch.stride,
                       round_up(tile.rows.count, kernels_.lanes)};
  // A narrow band stays in the first cache, but would take only part of a row's cache line.
  const std::size_t band = x_.layout == Layout::row_major ? moment_band : moment_band / 4;
  for (std::size_t first = 0; first < size; first += band) {
    const std::size_t last = std::min(size, first + band);
    load_panel(tile, first, last, scratch);
    const MatrixView<T> after = last < x_.columns ? column_range(view(tile.rows), last, last + band)
                                                  : column_range(next, 0, band);
    kernels_.column_moments(panel, last - first, tile.roots, sums + first, squares + first,
                            next.rows == 0 ? Upcoming{} : upcoming(after));
  }
}

template <Real T>
void DenseDesign<T>::add_gram(const WeightedTile<T>& tile,
                              std::span<const Combination<T>> combinations, TileScratch<T>& scratch,
                              const Triangle& out) const {
  if (combinations.empty() && suits_slabs()) {
    const bool fits = scratch.panel.size() * sizeof(T) <= last_level_cache / 8;
    const MatrixView<T> next = view({tile.rows.first + tile.rows.count, fits ? tile.upcoming : 0});
    return kernels_.outer_products(load_slabs(tile, out.last, scratch), out, upcoming(next));
  }

  const Panel<T> panel{scratch.panel.data(), scratch.stride,
                       round_up(tile.rows.count, kernels_.lanes)};
  load_panel(tile, 0, out.last, scratch);

  // From the right, so that each combination still sees the original columns.
  for (auto mix = combinations.rbegin(); mix != combinations.rend(); ++mix) {
    if (mix->column >= out.last) continue;
    kernels_.margins(
        to_block(column_major(panel.values, panel.height, mix->column + 1, panel.stride)),
        {mix->factors.data(), nullptr, 0}, {max_tile_rows, false},
        panel.values + mix->column * panel.stride);
  }
  const bool fits = scratch.panel.size() * sizeof(T) <= second_level_cache / 2;
  const MatrixView<T> next = view({tile.rows.first + tile.rows.count, fits ? tile.upcoming : 0});
  kernels_.cross_products(panel, out, upcoming(next));
}

template <Real T>
void DenseDesign<T>::load_transposed(RowRange rows, ColumnRange columns, const T* centres,
                                     const T* scales, const Slabs<T>& slabs) const {
  kernels_.load_transposed_slabs(
      to_block(column_range(view(rows), columns.first, columns.first + columns.count)), centres,
      scales, slabs);
}

template <Real T>
Upcoming DenseDesign<T>::memory_of(RowRange rows, ColumnRange columns) const {
  return upcoming(column_range(view(rows), columns.first, columns.first + columns.count));
}

template <Real T>
T DenseDesign<T>::pack(RowRange rows, Labels<T> labels, const Packing<T>& packing, T* out) const {
  return kernels_.pack(to_block(view(rows), labels.targets, labels.weights),
                       {nullptr, rows.count, 0}, packing, out);
}

template <Real T>
void DenseDesign<T>::gather(const Selection& rows, Labels<T> labels, const Packing<T>& packing,
                            T* out) const {
  kernels_.pack(to_block(x_, labels.targets, labels.weights), rows, packing, out);
}

template <Real T>
void DenseDesign<T>::extract(RowRange rows, std::span<const std::size_t> columns, double* out,
                             std::size_t stride) const {
  const MatrixView<T> x = view(rows);
  if (x.layout == Layout::column_major) {
    for (const std::size_t j : columns) {
      std::copy_n(x.data + j * x.stride, x.rows, std::exchange(out, out + stride));
    }
    return;
  }
  constexpr std::size_t band = 16;  // Rows that are read side by side, and fill whole cache lines.
  for (std::size_t first = 0; first < x.rows; first += band) {
    const std::size_t last = std::min(x.rows, first + band);
    for (std::size_t k = 0; k < columns.size(); ++k) {
      for (std::size_t i = first; i < last; ++i)
        out[k * stride + i] = x.data[i * x.stride + columns[k]];
    }
  }
}

template <Real T>
void DenseDesign<T>::for_each_entry(RowRange rows, typename Design<T>::VisitEntry visit) const {
  constexpr std::size_t band = 128;  // Rows that stay in cache in either layout.
  const std::size_t end = rows.first + rows.count;
  for (std::size_t first = rows.first; first < end; first += band) {
    for (std::size_t j = 0; j < x_.columns; ++j) {
      for (std::size_t i = first; i < std::min(end, first + band); ++i) visit(i, j, x_(i, j));
    }
  }
}

template class DenseDesign<float>;
template class DenseDesign<double>;

}  // namespace descent::detail
