#include "data/row_gram.hpp"

#include <algorithm>
#include <vector>

#include "linalg/slabs.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"

namespace descent::detail {
namespace {

/// A thread's arithmetic between polls: under 0.1 s on the narrowest vectors.
constexpr std::size_t operations_between_polls = std::size_t{1} << 30;

/// Up to this many rows, a set of sums for each thread stays in cache.
constexpr std::size_t few_rows = 512;

template <Real T>
class RowGram {
 public:
  RowGram(const RowBlock<T>& block, const T* centres, std::span<const double> scales,
          std::size_t threads, const std::function<void()>& poll, Square& out)
      : block_(block),
        rows_(block.rows()),
        columns_(block.x->columns()),
        centres_(columns_),
        scales_(columns_),
        threads_(std::max<std::size_t>(threads, 1)),
        poll_(poll),
        out_(out) {
    if (centres != nullptr) std::copy_n(centres, columns_, centres_.begin());
    for (std::size_t j = 0; j < columns_; ++j) scales_[j] = static_cast<T>(scales[j]);
  }

  /// Each task takes some of the columns, and has sums of its own.
  void add_by_columns() {
    const std::size_t round =
        round_up(operations_between_polls / (rows_ * (rows_ + 128)), 4 * tile_columns);
    const std::span<double> totals = out_.values().first(rows_ * out_.stride());
    const std::size_t most = std::clamp<std::size_t>(last_level_cache / 128 / totals.size(), 2, 16);
    SliceSums sums(Slices(std::min(round, columns_), column_cost(), most).count(), totals.size());
    std::vector<Buffer<T>> rooms(std::min(threads_, sums.capacity()));
    for (Buffer<T>& room : rooms) room = new_room();

    for (std::size_t start = 0; start < columns_; start += round) {
      poll();
      const Slices slices(std::min(round, columns_ - start), column_cost(), sums.capacity());
      const auto add_slice = [&](std::size_t slice, auto, std::size_t worker, double* to) {
        const std::size_t last = start + slices.first(slice) + slices.size(slice);
        for (std::size_t first = last - slices.size(slice); first < last; first += tile_columns) {
          const Slabs<T> slabs =
              slabs_in(rooms[worker].data(), std::min(tile_columns, last - first));
          load({0, rows_}, first, slabs);
          const ColumnRange next{first + slabs.height,
                                 std::min(tile_columns, last - first - slabs.height)};
          kernels_.outer_products(slabs, {to, out_.stride(), 0, rows_, 1},
                                  block_.x->memory_of(block_.range, next));
        }
      };
      sums.add(slices, 1, rooms.size(), totals, add_slice);
    }
  }

  /// Threads load one tile together, then each takes some rows of the one set of sums.
  void add_by_rows() {
    Buffer<T> room = new_room();
    const Slices loads(rows_, tile_columns * sizeof(T), threads_);
    const std::size_t team = std::min(threads_, rows_ / 64);
    const std::size_t shares =
        round_up(divide_up(rows_ * rows_ * tile_columns, operations_between_polls), team);

    const std::size_t tile_bytes = tile_columns * column_cost();

    for (std::size_t first = 0; first < columns_; first += tile_columns) {
      const Slabs<T> slabs = slabs_in(room.data(), std::min(tile_columns, columns_ - first));
      parallel_for(loads.tasks(), team, [&](std::size_t slice, auto) {
        load({loads.first(slice), loads.size(slice)}, first, slabs_from(slabs, loads.first(slice)));
      });
      for (std::size_t done = 0; done < shares; done += team) {
        poll();
        parallel_for({team, tile_bytes * team / shares}, team, [&](std::size_t share, auto) {
          kernels_.outer_products(
              slabs,
              {out_[0], out_.stride(), triangle_row(rows_, done + share, shares),
               triangle_row(rows_, done + share + 1, shares), 1},
              {});
        });
      }
    }
  }

 private:
  static constexpr std::size_t tile_columns = product_tile_bytes / sizeof(T);

  /// As bytes to read.
  [[nodiscard]] std::size_t column_cost() const { return rows_ * sizeof(T) * (1 + rows_ / 32); }

  [[nodiscard]] Buffer<T> new_room() const {
    return Buffer<T>(slab_room<T>(std::min(tile_columns, columns_), rows_));
  }

  void load(RowRange rows, std::size_t first_column, const Slabs<T>& slabs) const {
    block_.x->load_transposed({block_.range.first + rows.first, rows.count},
                              {first_column, slabs.height}, &centres_[first_column],
                              &scales_[first_column], slabs);
  }

  void poll() const {
    if (poll_) poll_();
  }

  const Kernels<T>& kernels_ = active_kernels<T>();
  RowBlock<T> block_;
  std::size_t rows_;
  std::size_t columns_;
  Buffer<T> centres_;
  Buffer<T> scales_;
  std::size_t threads_;
  const std::function<void()>& poll_;
  Square& out_;
};

}  // namespace

template <Real T>
void row_gram(const RowBlock<T>& block, const T* centres, std::span<const double> column_scales,
              std::size_t threads, const std::function<void()>& poll, Square& out) {
  const std::size_t rows = block.rows();
  if (out.size() < rows) out = Square(rows);
  for (std::size_t i = 0; i < rows; ++i) std::fill_n(out[i], i + 1, 0.0);
  if (rows == 0) return;
  RowGram<T> gram(block, centres, column_scales, threads, poll, out);
  if (rows <= few_rows) return gram.add_by_columns();
  gram.add_by_rows();
}

template void row_gram(const RowBlock<float>&, const float*, std::span<const double>, std::size_t,
                       const std::function<void()>&, Square&);
template void row_gram(const RowBlock<double>&, const double*, std::span<const double>, std::size_t,
                       const std::function<void()>&, Square&);

}  // namespace descent::detail
