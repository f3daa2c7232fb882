#include "data/batch_loader.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "data/sampling.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"

namespace descent::detail {
namespace {

constexpr std::size_t shuffle_buffer_bytes = std::size_t{64} << 20;

}  // namespace

template <Real T>
BatchLoader<T>::BatchLoader(Rows<T>& rows, const Statistics& statistics, const Scaling<T>& scaling,
                            std::size_t threads, std::size_t most_copied)
    : rows_(rows),
      statistics_(statistics),
      packing_(scaling.packing(statistics.weighted, static_cast<T>(statistics.weight_scale))),
      threads_(threads),
      capacity_(statistics.local_rows) {
  std::size_t copies = 1;
  if (!rows.in_memory()) {
    mode_ = Mode::buffered;
    // Equal fills, since a short last one would be a poor sample to end an epoch on.
    const std::size_t most = divide_up(shuffle_buffer_bytes, row_bytes() + sizeof(std::size_t));
    capacity_ = std::max<std::size_t>(capacity_, 1);
    capacity_ = divide_up(capacity_, divide_up(capacity_, most));
    chunk_order_.resize(rows.chunks());
  } else if (rows.in_memory()->x->dense()->gathers() && capacity_ * row_bytes() > most_copied) {
    mode_ = Mode::staged;
    capacity_ = round_up(divide_up(first_level_cache / 4, row_bytes()), 8);
    copies = std::min(threads, most_slices);
  }
  packed_ = Buffer<T>(checked_product(copies * capacity_, packing_.stride));
  order_ = Buffer<std::size_t>(mode_ == Mode::buffered ? capacity_ : statistics.local_rows);
  if (mode_ == Mode::copied) {
    rows.for_each_local(
        [&](const RowBlock<T>& block, auto) { largest_norm_ = pack(block, packed_.data()); });
  }
}

/// Packs a whole block and returns its largest norm.
template <Real T>
double BatchLoader<T>::pack(const RowBlock<T>& block, T* out) {
  const Slices slices(block.rows(), 2 * row_bytes());
  std::array<T, most_slices> norms{};
  parallel_for(slices.tasks(), threads_, [&](std::size_t slice, std::size_t) {
    const RowBlock<T> part = block.slice(slices.first(slice), slices.size(slice));
    norms[slice] = part.x->dense()->pack(part.range, part.labels(), packing_,
                                         out + slices.first(slice) * packing_.stride);
  });
  return *std::max_element(norms.begin(), norms.end());
}

template <Real T>
double BatchLoader<T>::largest_norm() {
  if (mode_ != Mode::copied || rows_.cluster() != nullptr) {
    // Every rank takes the pass, whatever its own mode, since a pass may involve them all.
    rows_.for_each([&](const RowBlock<T>& block, auto) {
      for (std::size_t first = 0; mode_ != Mode::copied && first < block.rows();
           first += capacity_) {
        const RowBlock<T> part = block.slice(first, std::min(capacity_, block.rows() - first));
        largest_norm_ = std::max(largest_norm_, pack(part, packed_.data()));
      }
    });
  }
  rows_.max_over_ranks({&largest_norm_, 1});
  return largest_norm_;
}

template <Real T>
const std::size_t* BatchLoader<T>::draw(Sampling sampling, std::size_t count, Random& random) {
  if (sampling == Sampling::sequential) return nullptr;
  (sampling == Sampling::shuffle ? shuffle : resample)({order_.data(), count}, random);
  return order_.data();
}

template <Real T>
void BatchLoader<T>::supply(const std::size_t* order, std::size_t count, Take take) {
  const bool cached = mode_ != Mode::staged && capacity_ * row_bytes() <= second_level_cache / 2;
  const PackedRows<T> all{packed_.data(),
                          packing_.stride,
                          statistics_.columns + 1,
                          statistics_.weighted,
                          {order, count, order == nullptr || cached ? 0 : count}};
  take({count, [&](std::size_t first, std::size_t wanted, std::size_t worker) {
          if (mode_ != Mode::staged) return subrange(all, first, wanted);

          const std::size_t staged = std::min(wanted, capacity_);
          const RowBlock<T>& data = *rows_.in_memory();
          T* stage = packed_.data() + worker * capacity_ * packing_.stride;
          if (order == nullptr) {
            const RowBlock<T> part = data.slice(first, staged);
            data.x->dense()->pack(part.range, part.labels(), packing_, stage);
          } else {
            data.x->dense()->gather({order + first, staged, count - first}, data.labels(), packing_,
                                    stage);
          }
          return PackedRows<T>{
              stage, all.stride, all.parameters, all.weighted, {nullptr, staged, 0}};
        }});
}

/// Deals the chunks so that each fill of the buffer has one from every stretch of the source. It is
/// then a fair sample even of rows that are sorted.
template <Real T>
void BatchLoader<T>::order_chunks(Sampling sampling, Random& random) {
  std::ranges::iota(chunk_order_, 0UZ);
  if (sampling == Sampling::sequential) return;
  const std::size_t chunks = chunk_order_.size();
  const std::size_t fills = divide_up(statistics_.local_rows, capacity_);
  std::size_t dealt = 0;
  const std::uint64_t key = random.next();
  for (std::size_t fill = 0; fill < fills; ++fill) {
    for (std::size_t first = 0; first < chunks; first += fills) {
      const std::size_t chunk = first + (fill + Random(key, first).below(fills)) % fills;
      if (chunk < chunks) chunk_order_[dealt++] = chunk;
    }
  }
}

template <Real T>
void BatchLoader<T>::epoch(Sampling sampling, Random random, Take take) {
  rows_.count_pass();
  if (mode_ != Mode::buffered) {
    return supply(draw(sampling, statistics_.local_rows, random), statistics_.local_rows, take);
  }

  order_chunks(sampling, random);
  std::size_t held = 0;
  std::size_t used =
      0;  // Rows of the current chunk. It is read again after a fill, which may read too.
  for (std::size_t i = 0; i < chunk_order_.size();) {
    const std::size_t next =
        i + 1 < chunk_order_.size() ? chunk_order_[i + 1] : chunk_order_.size();
    const RowBlock<T> chunk = rows_.read_again(chunk_order_[i], next);
    const std::size_t count = std::min(chunk.rows() - used, capacity_ - held);
    if (count != 0) pack(chunk.slice(used, count), packed_.data() + held * packing_.stride);
    held += count;
    used += count;
    if (used == chunk.rows()) {
      used = 0;
      ++i;
    }
    if (held == capacity_ || i == chunk_order_.size()) {
      supply(draw(sampling, held, random), held, take);
      held = 0;
    }
  }
}

template <Real T>
void BatchLoader<T>::epoch(std::span<const std::size_t> order, Take take) {
  rows_.count_pass();
  supply(order.data(), order.size(), take);
}

template class BatchLoader<float>;
template class BatchLoader<double>;

}  // namespace descent::detail
