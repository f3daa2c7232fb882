#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <descent/matrix.hpp>
#include <span>

#include "kernels/table.hpp"
#include "runtime/function_ref.hpp"
#include "runtime/memory.hpp"
#include "runtime/threads.hpp"

// How work is cut up. Cuts change the rounding, so they follow from sizes alone: the caches below
// are those of a modest current core, not of the machine at hand.

namespace descent::detail {

inline constexpr std::size_t first_level_cache = std::size_t{32} << 10;
inline constexpr std::size_t second_level_cache = std::size_t{512} << 10;
inline constexpr std::size_t last_level_cache = std::size_t{16} << 20;

/// Memory that takes a few times as long to read as waking a team of threads does.
inline constexpr std::size_t least_slice_bytes = std::size_t{256} << 10;
inline constexpr std::size_t most_slices = 64;

/// How many columns ahead to request, since hardware is slow to follow from one to the next. It is
/// 0 for a matrix that is narrow, tall or in cache.
template <Real T>
std::size_t columns_ahead(const MatrixView<T>& x);

/// The tiles for a pass over a matrix.
template <Real T>
Tiling tiling_for(const MatrixView<T>& x);

/// Columns [first, last) of a matrix, or as many of them as it has.
template <Real T>
MatrixView<T> column_range(MatrixView<T> x, std::size_t first, std::size_t last) {
  if (first >= x.columns) return {};
  x.data += x.offset(0, first);
  x.columns = std::min(last, x.columns) - first;
  return x;
}

/// The first row of a share of a lower triangle, where the shares have equal areas. Inner cuts
/// fall between the kernels' blocks of rows, so that none is computed twice.
inline std::size_t triangle_row(std::size_t size, std::size_t share, std::size_t shares) {
  const double part = std::sqrt(static_cast<double>(share) / static_cast<double>(shares));
  const auto row = static_cast<std::size_t>(part * static_cast<double>(size));
  return share == shares ? size : std::min(size, (row + 4) / 8 * 8);
}

/// A sparse entry's work, as bytes to read. Its coefficient is fetched from a place of its own.
inline constexpr std::size_t entry_work = 32;

/// The most slices for sparse rows. Each has sums of its own to clear and add up, which its entries
/// must outweigh. The second brings a second thread, and so is worth more.
inline std::size_t sparse_slices(std::size_t entries, std::size_t columns) {
  return std::clamp<std::size_t>(entries / (128 * (columns + 1)), entries > 4 * columns ? 2 : 1,
                                 most_slices);
}

/// Equal runs of rows, one for each task.
class Slices {
 public:
  /// `row_bytes` measures the work in a row, as the memory that would take as long to read.
  Slices(std::size_t rows, std::size_t row_bytes, std::size_t most = most_slices);

  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] Tasks tasks() const { return {count_, rows_ * row_bytes_}; }
  [[nodiscard]] std::size_t first(std::size_t slice) const { return slice * rows_each_; }
  [[nodiscard]] std::size_t size(std::size_t slice) const {
    return slice + 1 == count_ ? rows_ - first(slice) : rows_each_;
  }

 private:
  std::size_t rows_;
  std::size_t row_bytes_;
  std::size_t rows_each_;
  std::size_t count_ = 1;
};

/// Sums over rows on several threads, with the same bits however many there are.
class SliceSums {
 public:
  using Work =
      FunctionRef<void(std::size_t slice, std::size_t share, std::size_t worker, double* sums)>;

  SliceSums() = default;

  /// Room for `slices` sets of `width` sums.
  SliceSums(std::size_t slices, std::size_t width);

  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// Has `work` add each slice to sums of its own, then adds those to `totals` in order. A slice
  /// may be worked on in several `shares`, which must write to different sums.
  void add(const Slices& slices, std::size_t shares, std::size_t threads, std::span<double> totals,
           Work work);

 private:
  std::size_t capacity_ = 1;
  std::size_t stride_ = 0;
  Buffer<double> partials_;
};

}  // namespace descent::detail
