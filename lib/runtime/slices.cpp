#include "runtime/slices.hpp"

#include <algorithm>
#include <bit>

#include "runtime/dispatch.hpp"

namespace descent::detail {

template <Real T>
std::size_t columns_ahead(const MatrixView<T>& x) {
  constexpr std::size_t group = 8;        // The most that kernels read side by side.
  constexpr std::size_t long_run = 8192;  // In bytes. Hardware does better on these alone.
  const std::size_t run_bytes = std::min(x.rows, max_tile_rows) * sizeof(T);
  if (run_bytes >= long_run || x.columns < 8 * group ||
      x.rows * x.columns * sizeof(T) <= 2 * second_level_cache)
    return 0;
  return group * (1 + 4096 / (group * run_bytes));
}

template <Real T>
Tiling tiling_for(const MatrixView<T>& x) {
  const std::size_t row_bytes = std::max<std::size_t>(x.columns, 1) * sizeof(T);
  const std::size_t bytes = x.rows * row_bytes;
  const auto rows_in = [&](std::size_t cache) { return cache / row_bytes / 16 * 16; };
  const bool distant = bytes > last_level_cache;
  if (x.layout == Layout::row_major) {
    // From memory, short tiles keep the requests for the next one flowing.
    const std::size_t rows = rows_in(distant ? first_level_cache / 4 : first_level_cache * 3 / 4);
    return {std::clamp<std::size_t>(rows, 16, max_tile_rows), distant};
  }

  // Strips repay their set-up on a matrix that is neither short nor in the first cache. They read
  // all columns at once. Beyond a few, that needs runs as long as eight of the widest vectors, and
  // columns that are not a large power of two apart, or they evict each other.
  const std::size_t full_strip = 8 * active_kernels<T>().lanes * sizeof(T);
  const bool colliding = x.stride * sizeof(T) % (second_level_cache / 32) == 0;
  const bool readable =
      colliding ? x.columns <= 8 : full_strip >= 512 || x.columns <= (distant ? 24 : 128);
  const bool kept = x.columns * full_strip <= last_level_cache / 4;  // Until its second reading.
  if (readable && kept && bytes > first_level_cache && x.rows * sizeof(T) >= 2 * full_strip) {
    const std::size_t across = x.columns * full_strip;
    const bool half_fits = across > first_level_cache * 3 / 4 && across <= 2 * first_level_cache;
    const std::size_t strip = half_fits && !distant ? full_strip / 2 : full_strip;
    const std::size_t room = distant ? second_level_cache : first_level_cache;
    return {max_tile_rows, 2 * strip * x.columns <= room, strip, columns_ahead(x)};
  }
  // Otherwise long runs of each column matter most, so a tile fills the last cache. If its runs
  // would still be under a page, reading X twice in the longest runs is no slower.
  const std::size_t rows = rows_in(last_level_cache / 2);
  const std::size_t tile = rows * sizeof(T) < 4096 ? max_tile_rows : std::min(rows, max_tile_rows);
  const std::size_t ahead = columns_ahead(x);
  const bool dealt = ahead != 0 && x.stride * sizeof(T) < 1536;
  return {tile, false, 0, ahead, dealt};
}

template std::size_t columns_ahead(const MatrixView<float>&);
template std::size_t columns_ahead(const MatrixView<double>&);
template Tiling tiling_for(const MatrixView<float>&);
template Tiling tiling_for(const MatrixView<double>&);

Slices::Slices(std::size_t rows, std::size_t row_bytes, std::size_t most)
    : rows_(rows), row_bytes_(row_bytes), rows_each_(rows) {
  constexpr std::size_t step = 16;  // Rows in a cache line, so that threads share none.
  const std::size_t worthwhile =
      std::min({rows * row_bytes / least_slice_bytes, rows / step, most});
  if (worthwhile < 2) return;
  // A power of two divides evenly among the usual numbers of threads.
  rows_each_ = round_up(divide_up(rows, std::bit_floor(worthwhile)), step);
  count_ = divide_up(rows, rows_each_);
}

SliceSums::SliceSums(std::size_t slices, std::size_t width)
    : capacity_(slices),
      stride_(padded<double>(width) +
              padded<double>(1)),  // Neighbouring lines are fetched in pairs.
      partials_(checked_product(slices - 1, stride_)) {}

void SliceSums::add(const Slices& slices, std::size_t shares, std::size_t threads,
                    std::span<double> totals, Work work) {
  const Tasks tasks{slices.count() * shares, slices.tasks().bytes};
  if (tasks.count == 1) return work(0, 0, 0, totals.data());
  const auto sums_of = [&](std::size_t slice) {
    return slice == 0 ? totals.data() : partials_.data() + (slice - 1) * stride_;
  };
  const auto clear = [&](std::size_t slice) {
    if (slice != 0) std::fill_n(sums_of(slice), totals.size(), 0.0);
  };
  for (std::size_t slice = 0; shares > 1 && slice < slices.count(); ++slice) clear(slice);
  parallel_for(tasks, threads, [&](std::size_t task, std::size_t worker) {
    if (shares == 1) clear(task);
    work(task / shares, task % shares, worker, sums_of(task / shares));
  });
  for (std::size_t slice = 1; slice < slices.count(); ++slice) {
    const double* partial = sums_of(slice);
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += partial[i];
  }
}

}  // namespace descent::detail
