#include "data/scatter.hpp"

#include <algorithm>
#include <cmath>

namespace descent::detail {
namespace {

/// The columns of one panel when only moments are needed.
constexpr std::size_t moment_band = 32;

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
Scatter<T>::Scatter(Extent extent, std::size_t rows, std::size_t columns, std::size_t threads)
    : kernels_(active_kernels<T>()),
      extent_(extent),
      columns_(columns),
      stride_(Square::stride_for(columns + 2)),
      // Tall enough to repay the sums across lanes, and for four columns to stay in cache.
      tile_rows_(std::clamp(padded<T>(rows), padded<T>(1), 2048 / sizeof(T))),
      panel_stride_(tile_rows_ | padded<T>(1)),
      sums_(checked_product(extent == Extent::products ? columns + 2 : 2, stride_) + columns + 2) {
  constexpr std::size_t most_partials = std::size_t{1} << 17;  // 1 MiB.
  const std::size_t most = std::clamp<std::size_t>(
      std::min(most_partials / sums_.size(), rows / tile_rows_), 1, most_slices);
  slice_sums_ = SliceSums(Slices(rows, row_cost(), most).count(), sums_.size());

  const std::size_t panel_columns = extent == Extent::products ? columns + 2 : moment_band;
  workspaces_.resize(std::min(threads, Slices(rows, row_cost()).count()));
  for (Workspace& space : workspaces_) {
    space = {Buffer<T>(std::min(panel_columns, columns + 2) * panel_stride_), Buffer<T>(tile_rows_),
             Buffer<T>(tile_rows_), Buffer<bool>(columns + 2)};
  }
}

template <Real T>
std::size_t Scatter<T>::row_cost() const {
  return (columns_ + 2) * sizeof(T) * (extent_ == Extent::products ? 1 + columns_ / 8 : 1);
}

template <Real T>
void Scatter<T>::clear() {
  std::ranges::fill(sums_, 0.0);
  for (Workspace& space : workspaces_) std::ranges::fill(space.varied, false);
}

template <Real T>
bool Scatter<T>::varied(std::size_t j) const {
  return std::ranges::any_of(workspaces_, [&](const Workspace& space) { return space.varied[j]; });
}

template <Real T>
void Scatter<T>::add(const Data<T>& block, const Frame<T>& frame) {
  const Slices slices(block.rows(), row_cost(), slice_sums_.capacity());
  const std::size_t threads =
      std::min(workspaces_.size(), Slices(block.rows(), row_cost()).count());

  // When the sums are too large to have a set for each thread, threads share the rows of one set.
  // Each sum is formed the same way whoever forms it.
  const bool shareable = extent_ == Extent::products && columns_ >= 64;
  const std::size_t shares = shareable ? divide_up(threads, slices.count()) : 1;
  const bool distant = block.rows() * columns_ * sizeof(T) > last_level_cache / 2;

  slice_sums_.add(slices.count(), shares, threads, sums_,
                  [&](std::size_t slice, std::size_t share, std::size_t worker, double* sums) {
                    const std::size_t last = slices.first(slice) + slices.size(slice);
                    for (std::size_t first = slices.first(slice); first < last;
                         first += tile_rows_) {
                      const std::size_t end = std::min(last, first + tile_rows_);
                      const MatrixView<T> next =
                          block.features.slice(end, distant ? std::min(last - end, tile_rows_) : 0);
                      add_tile(block.slice(first, end - first), next, frame, share, shares,
                               workspaces_[worker], sums);
                    }
                  });
}

/// Fills in the square roots of the rows' weights. Returns null if they are all 1.
template <Real T>
const T* Scatter<T>::find_roots(const Data<T>& tile, const Frame<T>& frame, Workspace& space,
                                double* sums) {
  const Block<T> block = to_block(tile);
  const T* weights = block.weights;
  T scale = frame.loss.weight_scale;
  if (frame.line != nullptr) {
    double* loss = sums == nullptr ? nullptr : sums + columns_ + 1;
    kernels_.sweep(block, *frame.line, frame.loss, {tile_rows_, false, 256},
                   {loss, sums, space.curvatures.data()});
    weights = space.curvatures.data();
    scale = 1;
  }
  kernels_.root_weights(weights, tile.rows(), scale, space.roots.data());
  return weights == nullptr ? nullptr : space.roots.data();
}

/// Loads columns [first, last) of u into the start of the panel.
template <Real T>
void Scatter<T>::load(const Data<T>& tile, const Frame<T>& frame, const T* roots, std::size_t first,
                      std::size_t last, Workspace& space) {
  const std::size_t height = round_up(tile.rows(), kernels_.lanes);
  const auto from = [&](std::size_t column) {
    return Panel<T>{space.panel.data() + (column - first) * panel_stride_, panel_stride_, height};
  };
  if (first < columns_) {
    kernels_.load_panel(to_block(column_range(tile.features, first, last)), frame.centres + first,
                        roots, from(first));
  }
  if (first <= ones() && ones() < last)
    std::copy_n(space.roots.data(), height, from(ones()).values);
  if (target() < last) {
    kernels_.load_panel(to_block(column_major(tile.targets.data(), tile.rows(), 1)),
                        &frame.loss.target_centre, roots, from(target()));
  }
  for (std::size_t j = first; j < last; ++j) {
    if (space.varied[j]) continue;
    const T* column = from(j).values;
    space.varied[j] = std::any_of(column, column + height, [](T value) { return value != 0; });
  }
}

template <Real T>
void Scatter<T>::add_tile(const Data<T>& tile, const MatrixView<T>& next, const Frame<T>& frame,
                          std::size_t share, std::size_t shares, Workspace& space, double* sums) {
  const std::size_t size = columns_ + 2;
  const T* roots =
      find_roots(tile, frame, space, share == 0 ? sums + sums_.size() - size : nullptr);
  const Panel<T> panel{space.panel.data(), panel_stride_, round_up(tile.rows(), kernels_.lanes)};

  if (extent_ == Extent::moments) {
    for (std::size_t first = 0; first < size; first += moment_band) {
      const std::size_t last = std::min(size, first + moment_band);
      load(tile, frame, roots, first, last, space);
      const MatrixView<T> after = last < columns_
                                      ? column_range(tile.features, last, last + moment_band)
                                      : column_range(next, 0, moment_band);
      kernels_.column_moments(panel, last - first, space.roots.data(), sums + first,
                              sums + stride_ + first,
                              next.rows == 0 ? Upcoming{} : upcoming(after));
    }
    return;
  }

  const std::size_t last = triangle_row(size, share + 1, shares);
  load(tile, frame, roots, 0, last, space);

  // From the right, so that each combination still sees the original columns.
  for (auto mix = frame.combinations.rbegin(); mix != frame.combinations.rend(); ++mix) {
    if (mix->column >= last) continue;
    kernels_.predict(
        to_block(column_major(panel.values, panel.height, mix->column + 1, panel.stride)),
        {mix->factors.data(), nullptr, 0}, LossKind::squared, {tile_rows_, false},
        panel.values + mix->column * panel.stride);
  }
  const bool fits = size * panel_stride_ * sizeof(T) <= second_level_cache / 2;
  kernels_.cross_products(panel, {sums, stride_, triangle_row(size, share, shares), last, 1},
                          fits ? upcoming(next) : Upcoming{});
}

template class Scatter<float>;
template class Scatter<double>;

}  // namespace descent::detail
