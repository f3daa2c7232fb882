#include "data/gram_accumulator.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/slabs.hpp"

namespace descent::detail {
namespace {

/// With more, narrow_products' vectors of sums leave the first cache.
constexpr std::size_t most_narrow_columns = 44;

template <Real T>
constexpr std::size_t strip_rows = narrow_strip_bytes / sizeof(T);

}  // namespace

template <Real T>
GramAccumulator<T>::GramAccumulator(Extent extent, std::size_t rows, std::size_t columns,
                                    std::size_t threads, std::optional<std::size_t> entries)
    : kernels_(active_kernels<T>()),
      extent_(extent),
      columns_(columns),
      stride_(spread_stride<double>(columns + 2)),
      row_entries_(entries.transform([&](std::size_t all) { return all / (rows + 1); })),
      panel_rows_(std::clamp(padded<T>(rows), padded<T>(1), product_tile_bytes / sizeof(T))),
      narrow_(extent == Extent::products && !entries && columns + 2 <= most_narrow_columns &&
              rows * sizeof(T) >= 16 * product_tile_bytes),
      sums_(checked_product(extent == Extent::products ? columns + 2 : 3, stride_) + columns + 2) {
  constexpr std::size_t most_partials = std::size_t{1} << 17;  // 1 MiB.
  const std::size_t size = columns + 2;
  const std::size_t partials = extent == Extent::products ? sums_.size() : 2 * stride_ + size;
  std::size_t most = std::clamp<std::size_t>(std::min(most_partials / partials, rows / panel_rows_),
                                             1, most_slices);
  // Threads that share a set of sums each load the whole tile. A second set costs less than that,
  // as long as both stay in cache.
  const bool second_set = extent == Extent::products && rows >= 8 * panel_rows_ &&
                          2 * sums_.size() * sizeof(double) <= last_level_cache;
  if (second_set) most = std::max<std::size_t>(most, 2);
  if (entries) {
    const bool products = extent == Extent::products;
    most = sparse_slices(*entries * (products ? *row_entries_ / 4 + 1 : 1), sums_.size() / 2);
  }
  slice_sums_ = SliceSums(Slices(rows, row_cost(), most).count(), sums_.size());

  workspaces_.resize(std::min(threads, Slices(rows, row_cost()).count()));
  for (Workspace& space : workspaces_) space = new_workspace(rows);
}

template <Real T>
auto GramAccumulator<T>::new_workspace(std::size_t rows) const -> Workspace {
  const std::size_t size = columns_ + 2;
  const std::size_t tall = std::clamp(padded<T>(rows), padded<T>(1), max_tile_rows);
  Workspace space;
  TileScratch<T>& scratch = space.scratch;
  scratch.stride = spread_stride<T>(panel_rows_);
  if (row_entries_) {
    scratch.row_columns = Buffer<std::uint32_t>(columns_);
    scratch.row_values = Buffer<T>(columns_);
    if (extent_ == Extent::products) {
      const std::size_t dense = std::min(columns_, *row_entries_ + 1) + 2;
      scratch.terms = decltype(scratch.terms)(size);
      scratch.panel = Buffer<T>(dense * scratch.stride);
      scratch.panel_products = Buffer<double>(dense * padded<double>(dense));
    }
  } else if (extent_ == Extent::moments) {
    const std::size_t band = std::min(columns_, moment_band) * scratch.stride;
    scratch.stride = spread_stride<T>(tall);
    scratch.panel = Buffer<T>(2 * scratch.stride + band);
  } else {
    scratch.panel = Buffer<T>(std::max(size * scratch.stride, slab_room<T>(panel_rows_, size)));
  }
  if (narrow_) {
    scratch.strip_room = Buffer<T>(size * strip_rows<T> + size * (size + 1) / 2 * kernels_.lanes);
  }
  scratch.varied = Buffer<bool>(size);
  space.roots = Buffer<T>(narrow_ || extent_ == Extent::moments ? tall : panel_rows_);
  space.curvatures = Buffer<T>(space.roots.size());
  return space;
}

template <Real T>
auto GramAccumulator<T>::pace_for(const RowBlock<T>& block, const Frame<T>& frame) const -> Pace {
  const std::size_t most = workspaces_.front().roots.size();
  Pace pace{panel_rows_, panel_rows_};
  if (extent_ == Extent::moments) {
    pace.tile_rows = most;
  } else if (narrow_ && frame.combinations.empty()) {
    // A sweep reads a whole tile first, so that and the next must share the second cache.
    const std::size_t swept = std::min(
        most, second_level_cache / 3 / (columns_ + 2) / narrow_strip_bytes * strip_rows<T>);
    pace = frame.predictors.empty() ? Pace{most, strip_rows<T>} : Pace{swept, swept};
  }
  // Products leave time to fetch the next tile, which pays even from the last-level cache.
  const std::size_t near =
      extent_ == Extent::products ? 4 * second_level_cache : last_level_cache / 2;
  if (block.rows() * block.x->row_bytes() <= near) pace.upcoming = 0;
  return pace;
}

template <Real T>
std::size_t GramAccumulator<T>::row_cost() const {
  const bool products = extent_ == Extent::products;
  if (row_entries_) return 64 * (*row_entries_ + 2) * (products ? 1 + *row_entries_ / 8 : 1);
  return (columns_ + 2) * sizeof(T) * (products ? 1 + columns_ / 8 : 1);
}

template <Real T>
void GramAccumulator<T>::clear() {
  std::ranges::fill(sums_, 0.0);
  for (Workspace& space : workspaces_) std::ranges::fill(space.scratch.varied, false);
}

template <Real T>
bool GramAccumulator<T>::varied(std::size_t j) {
  return product(j, j) != 0 || std::ranges::any_of(workspaces_, [&](const Workspace& space) {
           return space.scratch.varied[j];
         });
}

template <Real T>
void GramAccumulator<T>::add(const RowBlock<T>& block, const Frame<T>& frame) {
  const Slices slices(block.rows(), row_cost(), slice_sums_.capacity());
  const std::size_t threads =
      std::min(workspaces_.size(), Slices(block.rows(), row_cost()).count());

  // When the sums are too large to have a set for each thread, threads share the rows of one set.
  // Each sum is formed the same way whoever forms it.
  const bool shareable =
      !row_entries_ && columns_ >= 64 && (extent_ == Extent::products || frame.predictors.empty());
  const std::size_t shares = shareable ? divide_up(threads, slices.count()) : 1;
  const Pace pace = pace_for(block, frame);

  const std::size_t size = columns_ + 2;
  const auto add_slice = [&](std::size_t slice, std::size_t share, std::size_t worker,
                             double* sums) {
    Workspace& space = workspaces_[worker];
    const std::size_t last = slices.first(slice) + slices.size(slice);
    for (std::size_t first = slices.first(slice); first < last; first += pace.tile_rows) {
      const std::size_t end = std::min(last, first + pace.tile_rows);
      WeightedTile<T> tile = weigh(block.slice(first, end - first), frame, space,
                                   share == 0 ? sums + sums_.size() - size : nullptr);
      tile.upcoming = std::min(block.rows() - end, pace.upcoming);
      if (extent_ == Extent::moments) {
        const auto cut = [&](std::size_t at) {
          return at == shares ? size : columns_ * at / shares / 16 * 16;
        };
        block.x->add_moments(tile, cut(share), cut(share + 1), space.scratch,
                             {sums, sums + stride_, sums + 2 * stride_});
      } else {
        block.x->add_gram(tile, frame.combinations, space.scratch,
                          {sums, stride_, triangle_row(size, share, shares),
                           triangle_row(size, share + 1, shares), 1});
      }
    }
  };
  slice_sums_.add(slices, shares, threads, sums_, add_slice);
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
          tile.targets.data(),
          {frame.centres, frame.loss.target_centre, space.roots.data(), weights != nullptr,
           frame.centred}};
}

template class GramAccumulator<float>;
template class GramAccumulator<double>;

}  // namespace descent::detail
