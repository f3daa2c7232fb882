#include "data/dense_design.hpp"

#include <algorithm>
#include <array>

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

template <Real T>
DenseBlock<T> labelled(const MatrixView<T>& x, Labels<T> labels) {
  DenseBlock<T> block = to_block(x, labels.targets, labels.weights);
  block.offsets = labels.offsets;
  return block;
}

ColumnMoments from_column(const ColumnMoments& moments, std::size_t j) {
  return {moments.sums + j, moments.squares + j, moments.with_target + j};
}

/// For a band of columns that are centred and weighted already.
template <Real T>
Framing<T> framed(const T* roots) {
  static constexpr std::array<T, moment_band> zeros{};
  return {zeros.data(), 0, roots, false};
}

}  // namespace

template <Real T>
DenseDesign<T>::DenseDesign(const MatrixView<T>& x)
    : Design<T>(x.rows, x.columns), x_(x), kernels_(active_kernels<T>()), tiling_(tiling_for(x)) {}

template <Real T>
std::size_t DenseDesign<T>::most_row_slices(std::size_t rows) const {
  constexpr std::size_t least_run_bytes = 896;  // Half a shorter column costs what the whole does.
  return x_.layout == Layout::row_major ? rows : rows * sizeof(T) / least_run_bytes;
}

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
  // Curvatures are for a Hessian, whose tile is read again at once.
  const Tiling tiling = out.curvatures == nullptr ? tiling_ : Tiling{max_tile_rows, false, 256};
  kernels_.sweep(labelled(view(rows), labels), predictors[0], loss, tiling, out);
}

// The kernels take X where it lies, but for short rows and a column's last few values. Those are
// turned into a panel.
template <Real T>
void DenseDesign<T>::sweep_classes(RowRange rows, const ClassPass<T>& pass, ClassPass<T>::Turn turn,
                                   ClassScratch<T>& scratch, double* sums) const {
  const bool by_row = x_.layout == Layout::row_major;
  const std::size_t pair = 2 * kernels_.lanes;
  const bool turned = pass.squares || (by_row && x_.columns < 4 * pair);
  const std::size_t fitting = round_up(divide_up(second_level_cache / 4, row_bytes() + 1), 32);
  const std::size_t height = std::min(scratch.height, turned   ? scratch.panel_height
                                                      : by_row ? fitting
                                                               : scratch.height);
  const T* centres = pass.predictors[0].centres;

  for (std::size_t done = 0; done < rows.count;) {
    RowRange tile{rows.first + done, std::min(height, rows.count - done)};
    if (!by_row && tile.count > pair) tile.count -= tile.count % pair;
    done += tile.count;
    DenseBlock<T> block = to_block(view(tile));
    const bool in_panel = turned || (!by_row && tile.count < pair);
    const Panel<T> panel{scratch.panel.data(), scratch.panel_stride, round_up(tile.count, pair)};
    if (in_panel) {
      kernels_.load_panel(block, centres == nullptr ? scratch.zeros.data() : centres, nullptr,
                          panel);
      block = {panel.values, panel.height, x_.columns, panel.stride, false, nullptr, nullptr};
    }
    ClassTile<T> z{scratch.margins.data(), tile.count, pass.predictors.size(), scratch.stride};
    kernels_.class_margins(block, in_panel ? nullptr : centres, pass.predictors.data(), z);
    turn(tile, z);
    if (pass.outputs == 0) continue;
    for (std::size_t j = 0; pass.squares && j < x_.columns; ++j) {
      for (T& value : std::span(panel.values + j * panel.stride, tile.count)) value *= value;
    }
    z.classes = pass.outputs;
    kernels_.class_products(block, in_panel ? nullptr : centres, z,
                            !in_panel && done + tile.count <= rows.count, sums);
  }
}

// The wider the rows, the worse a sweep does. The longer the columns, the further a band has gone
// from the core by its second reading.
template <Real T>
bool DenseDesign<T>::suits_column_passes() const {
  return x_.layout == Layout::column_major && x_.columns >= 256 &&
         x_.rows * sizeof(T) <= std::min(x_.columns * 1024, last_level_cache / 16);
}

template <Real T>
void DenseDesign<T>::pass_by_columns(ColumnRange columns, const T* r, double* sums,
                                     FunctionRef<void(ColumnRange band)> choose,
                                     const LinearPredictor<T>& predictor, T* z) const {
  // Two bands fill half the second cache, unless that would leave one less than a vector.
  const std::size_t width = round_up(divide_up(second_level_cache / 4, x_.rows * sizeof(T)),
                                     std::max<std::size_t>(kernels_.lanes, 4));

  const std::size_t end = columns.first + columns.count;
  ColumnRange last{columns.first, 0};
  do {
    const std::size_t first = last.first + last.count;
    const ColumnRange next{first, std::min(width, end - first)};
    kernels_.relay_columns(
        {.rows = x_.rows,
         .stride = x_.stride,
         .last = x_.data + last.first * x_.stride,
         .last_columns = last.count,
         .last_centres = predictor.centres == nullptr ? nullptr : predictor.centres + last.first,
         .slopes = predictor.slopes + last.first,
         .z = z,
         .next = x_.data + std::min(first, end - 1) * x_.stride,
         .next_columns = next.count,
         .r = r,
         .sums = sums + first});
    if (next.count != 0) choose(next);
    last = next;
  } while (last.count != 0);
}

/// Loads columns [first, last) of u into the start of the panel.
template <Real T>
Panel<T> DenseDesign<T>::load_panel(const WeightedTile<T>& tile, std::size_t first,
                                    std::size_t last, TileScratch<T>& scratch) const {
  const Framing<T>& framing = tile.framing;
  const std::size_t ones = x_.columns;
  const std::size_t height = round_up(tile.rows.count, kernels_.lanes);
  const T* roots = framing.weighted ? framing.roots : nullptr;
  const auto from = [&](std::size_t column) {
    return Panel<T>{&scratch.panel[(column - first) * scratch.stride], scratch.stride, height};
  };
  if (first < ones) {
    kernels_.load_panel(to_block(column_range(view(tile.rows), first, last)),
                        framing.centres + first, roots, from(first));
  }
  if (first <= ones && ones < last) std::copy_n(framing.roots, height, from(ones).values);
  if (ones + 1 < last) {
    kernels_.load_panel(to_block(column_major(tile.targets, tile.rows.count, 1)),
                        &framing.target_centre, roots, from(ones + 1));
  }
  return from(first);
}

/// A sum of squares shows that column j of u has varied, unless it underflows.
template <Real T>
void DenseDesign<T>::note_variation(const WeightedTile<T>& tile, std::size_t j, double square,
                                    TileScratch<T>& scratch) const {
  bool varied = scratch.varied[j] || square != 0;
  const Framing<T>& framing = tile.framing;
  for (std::size_t i = 0; !varied && j != x_.columns && i < tile.rows.count; ++i) {
    const T value = j < x_.columns ? x_(tile.rows.first + i, j) - framing.centres[j]
                                   : tile.targets[i] - framing.target_centre;
    varied = value * framing.roots[i] != 0;
  }
  scratch.varied[j] = varied;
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
  const Framing<T>& framing = tile.framing;
  const std::size_t lanes = kernels_.lanes;
  const Slabs<T> slabs = slabs_in(scratch.panel.data(), tile.rows.count);
  const auto column = [&](std::size_t j) {
    return slabs.values + j / lanes * slabs.stride + j % lanes;
  };
  kernels_.load_slabs(to_block(column_range(view(tile.rows), 0, last)), framing.centres,
                      framing.roots, slabs);
  if (last > x_.columns) {
    T* ones = column(x_.columns);
    T* targets = column(x_.columns + 1);
    for (std::size_t i = 0; i < slabs.height; ++i) {
      ones[i * lanes] = framing.roots[i];
      targets[i * lanes] = (tile.targets[i] - framing.target_centre) * framing.roots[i];
    }
  }
  return slabs;
}

template <Real T>
void DenseDesign<T>::add_moments(const WeightedTile<T>& tile, std::size_t first, std::size_t last,
                                 TileScratch<T>& scratch, const ColumnMoments& out) const {
  const std::size_t ones = x_.columns;
  const Panel<T> labels = load_panel(tile, ones, ones + 2, scratch);
  const T* targets = labels.values + labels.stride;
  const MatrixView<T> x = view(tile.rows);

  if (x.layout == Layout::row_major) {
    const std::size_t height = std::min(labels.height, product_tile_bytes / sizeof(T));
    add_row_moments(tile, first, std::min(last, ones), targets,
                    {labels.values + 2 * labels.stride, spread_stride<T>(height), height}, out);
  } else if (first < ones) {
    Framing<T> framing = tile.framing;
    framing.centres += first;
    const std::size_t ahead = tiling_.columns_ahead;
    kernels_.column_moments(
        to_block(column_range(x, first, last), targets), framing, from_column(out, first),
        ahead == 0 ? Upcoming{} : upcoming(column_range(x, first + ahead, last)));
  }
  if (last > ones) {
    kernels_.column_moments(
        to_block(column_major<T>(labels.values, x.rows, 2, labels.stride), targets),
        framed(tile.framing.roots), from_column(out, ones), {});
  }
  for (std::size_t j = first; j < last; ++j) note_variation(tile, j, out.squares[j], scratch);
}

/// Turns a band of columns at a time into the room, and sums them there.
template <Real T>
void DenseDesign<T>::add_row_moments(const WeightedTile<T>& tile, std::size_t first,
                                     std::size_t last, const T* targets, const Panel<T>& room,
                                     const ColumnMoments& out) const {
  const Framing<T>& framing = tile.framing;
  for (std::size_t top = 0; top < tile.rows.count; top += room.height) {
    const MatrixView<T> x =
        view({tile.rows.first + top, std::min(room.height, tile.rows.count - top)});
    const std::size_t left = x_.rows - tile.rows.first - top - x.rows;
    const MatrixView<T> below = view({tile.rows.first + top + x.rows, std::min(left, room.height)});
    for (std::size_t j = first; j < last; j += moment_band) {
      const std::size_t end = std::min(last, j + moment_band);
      kernels_.load_panel(to_block(column_range(x, j, end)), framing.centres + j,
                          framing.weighted ? framing.roots + top : nullptr, room);
      const MatrixView<T> next = end < last ? column_range(x, end, end + moment_band)
                                            : column_range(below, first, first + moment_band);
      kernels_.column_moments(
          to_block(column_major<T>(room.values, x.rows, end - j, room.stride), targets + top),
          framed(framing.roots + top), from_column(out, j),
          tiling_.prefetch ? upcoming(next) : Upcoming{});
    }
  }
}

template <Real T>
void DenseDesign<T>::add_gram(const WeightedTile<T>& tile,
                              std::span<const Combination<T>> combinations, TileScratch<T>& scratch,
                              const Triangle& out) const {
  if (combinations.empty() && !scratch.strip_room.empty()) {
    kernels_.narrow_products(to_block(view(tile.rows), tile.targets), tile.framing, tile.upcoming,
                             scratch.strip_room.data(), out);
  } else if (combinations.empty() && suits_slabs()) {
    const bool fits = scratch.panel.size() * sizeof(T) <= last_level_cache / 8;
    const MatrixView<T> next = view({tile.rows.first + tile.rows.count, fits ? tile.upcoming : 0});
    kernels_.outer_products(load_slabs(tile, out.last, scratch), out, upcoming(next));
  } else {
    add_products_in_panel(tile, combinations, scratch, out);
  }
  for (std::size_t j = out.first; j < out.last; ++j)
    note_variation(tile, j, out.sums[j * out.stride + j], scratch);
}

template <Real T>
void DenseDesign<T>::add_products_in_panel(const WeightedTile<T>& tile,
                                           std::span<const Combination<T>> combinations,
                                           TileScratch<T>& scratch, const Triangle& out) const {
  const Panel<T> panel = load_panel(tile, 0, out.last, scratch);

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
  return kernels_.pack(labelled(view(rows), labels), {nullptr, rows.count, 0}, packing, out);
}

template <Real T>
void DenseDesign<T>::gather(const Selection& rows, Labels<T> labels, const Packing<T>& packing,
                            T* out) const {
  kernels_.pack(labelled(x_, labels), rows, packing, out);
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
void DenseDesign<T>::pick_rows(std::span<const std::size_t> rows, T* out) const {
  const std::size_t down = x_.offset(1, 0);
  const std::size_t across = x_.offset(0, 1);
  for (std::size_t j = 0; j < x_.columns; ++j) {
    for (const std::size_t i : rows) *out++ = x_.data[j * across + i * down];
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
