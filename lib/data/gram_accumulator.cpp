#include "data/gram_accumulator.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/slabs.hpp"

namespace descent::detail {

template <Real T>
GramAccumulator<T>::GramAccumulator(Extent extent, std::size_t rows, std::size_t columns,
                                    std::size_t threads)
    : kernels_(active_kernels<T>()),
      extent_(extent),
      columns_(columns),
      stride_(Square::stride_for(columns + 2)),
      tile_rows_(std::clamp(padded<T>(rows), padded<T>(1), product_tile_bytes / sizeof(T))),
      sums_(checked_product(extent == Extent::products ? columns + 2 : 2, stride_) + columns + 2) {
  constexpr std::size_t most_partials = std::size_t{1} << 17;  // 1 MiB.
  std::size_t most = std::clamp<std::size_t>(
      std::min(most_partials / sums_.size(), rows / tile_rows_), 1, most_slices);
  // Threads that share a set of sums each load the whole tile. A second set costs less than that,
  // as long as both stay in cache.
  const bool second_set = extent == Extent::products && rows >= 8 * tile_rows_ &&
                          2 * sums_.size() * sizeof(double) <= last_level_cache;
  if (second_set) most = std::max<std::size_t>(most, 2);
  slice_sums_ = SliceSums(Slices(rows, row_cost(), most).count(), sums_.size());

  const std::size_t panel_columns =
      extent == Extent::products ? columns + 2 : std::min(columns + 2, moment_band);
  const std::size_t slab_size =
      extent == Extent::products ? slab_room<T>(tile_rows_, columns + 2) : 0;
  workspaces_.resize(std::min(threads, Slices(rows, row_cost()).count()));
  for (Workspace& space : workspaces_) {
    space.scratch.stride = tile_rows_ | padded<T>(1);
    space.scratch.panel = Buffer<T>(std::max(panel_columns * space.scratch.stride, slab_size));
    space.scratch.varied = Buffer<bool>(columns + 2);
    space.roots = Buffer<T>(tile_rows_);
    space.curvatures = Buffer<T>(tile_rows_);
  }
}

template <Real T>
std::size_t GramAccumulator<T>::row_cost() const {
  return (columns_ + 2) * sizeof(T) * (extent_ == Extent::products ? 1 + columns_ / 8 : 1);
}

template <Real T>
void GramAccumulator<T>::clear() {
  std::ranges::fill(sums_, 0.0);
  for (Workspace& space : workspaces_) std::ranges::fill(space.scratch.varied, false);
}

template <Real T>
bool GramAccumulator<T>::varied(std::size_t j) const {
  return std::ranges::any_of(workspaces_,
                             [&](const Workspace& space) { return space.scratch.varied[j]; });
}

template <Real T>
void GramAccumulator<T>::add(const RowBlock<T>& block, const Frame<T>& frame) {
  const Slices slices(block.rows(), row_cost(), slice_sums_.capacity());
  const std::size_t threads =
      std::min(workspaces_.size(), Slices(block.rows(), row_cost()).count());

  // When the sums are too large to have a set for each thread, threads share the rows of one set.
  // Each sum is formed the same way whoever forms it.
  const bool shareable = extent_ == Extent::products && columns_ >= 64;
  const std::size_t shares = shareable ? divide_up(threads, slices.count()) : 1;
  // Products leave time to fetch the next tile, which pays even from the last-level cache.
  const std::size_t near =
      extent_ == Extent::products ? 4 * second_level_cache : last_level_cache / 2;
  const bool distant = block.rows() * block.x->row_bytes() > near;

  const std::size_t size = columns_ + 2;
  const auto add_slice = [&](std::size_t slice, std::size_t share, std::size_t worker,
                             double* sums) {
    Workspace& space = workspaces_[worker];
    const std::size_t last = slices.first(slice) + slices.size(slice);
    for (std::size_t first = slices.first(slice); first < last; first += tile_rows_) {
      const std::size_t end = std::min(last, first + tile_rows_);
      WeightedTile<T> tile = weigh(block.slice(first, end - first), frame, space,
                                   share == 0 ? sums + sums_.size() - size : nullptr);
      tile.upcoming = distant ? std::min(last - end, tile_rows_) : 0;
      if (extent_ == Extent::moments) {
        block.x->add_moments(tile, space.scratch, sums, sums + stride_);
      } else {
        block.x->add_gram(tile, frame.combinations, space.scratch,
                          {sums, stride_, triangle_row(size, share, shares),
                           triangle_row(size, share + 1, shares), 1});
      }
    }
  };
  slice_sums_.add(slices.count(), shares, threads, sums_, add_slice);
}

/// Finds the square roots of the rows' weights. With predictors, it adds a sweep's sums to `sums`.
template <Real T>
WeightedTile<T> GramAccumulator<T>::weigh(const RowBlock<T>& tile, const Frame<T>& frame,
                                          Workspace& space, double* sums) {
  const T* weights = tile.labels().weights;
  T scale = frame.loss.weight_scale;
  if (!frame.predictors.empty()) {
    double* loss = sums == nullptr ? nullptr : sums + columns_ + 1;
    tile.x->sweep(tile.range, tile.labels(), frame.predictors, frame.loss,
                  {loss, sums, space.curvatures.data()});
    weights = space.curvatures.data();
    scale = 1;
  }
  kernels_.root_weights(weights, tile.rows(), scale, space.roots.data());
  return {tile.range,
          0,
          frame.centres,
          tile.targets.data(),
          frame.loss.target_centre,
          space.roots.data(),
          weights != nullptr};
}

template class GramAccumulator<float>;
template class GramAccumulator<double>;

}  // namespace descent::detail
