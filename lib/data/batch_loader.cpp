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
      scaling_(scaling),
      packing_(scaling.packing(statistics.weighted, static_cast<T>(statistics.weight_scale),
                               statistics.has_row_offsets)),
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
    if (const auto entries = statistics.entries_in(capacity_ + capacity_ / 4)) {
      sparse_buffer_.sparse.columns = statistics.columns;
      sparse_buffer_.sparse.indices.reserve(*entries);
      sparse_buffer_.sparse.values.reserve(*entries);
      sparse_buffer_.sparse.offsets.reserve(capacity_ + 1);
      sparse_buffer_.targets.reserve(capacity_);
      sparse_buffer_.weights.reserve(statistics.weighted ? capacity_ : 0);
      sparse_buffer_.offsets.reserve(statistics.has_row_offsets ? capacity_ : 0);
    }
  } else if (statistics.sparse) {
    mode_ = Mode::in_place;
  } else if (rows.in_memory()->x->dense()->gathers() && capacity_ * row_bytes() > most_copied) {
    mode_ = Mode::staged;
    capacity_ = round_up(divide_up(first_level_cache / 4, row_bytes()), 8);
    copies = std::min(threads, most_slices);
  }
  if (!statistics.sparse) packed_ = Buffer<T>(checked_product(copies * capacity_, packing_.stride));
  order_ = Buffer<std::size_t>(mode_ == Mode::buffered ? capacity_ : statistics.local_rows);
  if (mode_ == Mode::copied) {
    rows.for_each_local(
        [&](const RowBlock<T>& block, auto) { largest_norm_ = pack(block, packed_.data()); });
  }
}

template <Real T>
std::size_t BatchLoader<T>::row_bytes() const {
  const std::optional<std::size_t> entries = statistics_.entries_in(1);
  return entries ? (*entries + 2) * (sizeof(T) + sizeof(std::uint32_t))
                 : packing_.stride * sizeof(T);
}

template <Real T>
void BatchLoader<T>::identify_rows() {
  identifying_ = true;
  if (mode_ != Mode::buffered) return;
  chunk_starts_.resize(rows_.chunks());
  std::exclusive_scan(rows_.chunk_rows().begin(), rows_.chunk_rows().end(), chunk_starts_.begin(),
                      0UZ);
  held_ids_ = Buffer<std::size_t>(capacity_);
  visited_ids_ = Buffer<std::size_t>(capacity_);
}

/// Puts a block in the buffer, after so many rows.
template <Real T>
void BatchLoader<T>::hold(const RowBlock<T>& block, std::size_t held) {
  if (!statistics_.sparse) return void(pack(block, packed_.data() + held * packing_.stride));
  Dataset<T>& buffer = sparse_buffer_;
  if (held == 0) {
    buffer.sparse.offsets.assign(1, 0);
    buffer.sparse.indices.clear();
    for (std::vector<T>* values :
         {&buffer.sparse.values, &buffer.targets, &buffer.weights, &buffer.offsets})
      values->clear();
  }
  for (std::size_t i = 0; i < block.rows(); ++i)
    block.x->sparse()->compressed().append_to(buffer.sparse, block.range.first + i);
  buffer.targets.append_range(block.targets);
  buffer.weights.append_range(block.weights);
  buffer.offsets.append_range(block.offsets);
}

template <Real T>
double BatchLoader<T>::largest_sparse_norm(const RowBlock<T>& block) const {
  const CompressedRows<T>& x = block.x->sparse()->compressed();
  const T* factors = packing_.factors;
  double largest = 0;
  for (std::size_t i = 0; i < block.rows(); ++i) {
    double norm = factors[statistics_.columns];
    x.visit(block.range.first + i, {packing_.centres, scaling_.centred_columns()},
            [&](std::size_t j, double value) { norm += value * factors[j] * value * factors[j]; });
    const double weight = block.weights.empty() ? 1 : block.weights[i] * packing_.weight_scale;
    largest = std::max(largest, weight * norm);
  }
  return largest;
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
      if (statistics_.sparse) {
        largest_norm_ = std::max(largest_norm_, largest_sparse_norm(block));
        return;
      }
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
  if (sampling == Sampling::sequential) {
    if (!identifying_) return nullptr;
    std::iota(order_.data(), order_.data() + count, 0UZ);
    return order_.data();
  }
  (sampling == Sampling::shuffle ? shuffle : resample)({order_.data(), count}, random);
  return order_.data();
}

template <Real T>
void BatchLoader<T>::supply_sparse(const Selection& visit, const std::size_t* ids, Take take) {
  if (visit.count == 0) return;  // A rank with no rows may have a dense view of them.
  const Data<T> held = sparse_buffer_.data();
  const RowBlock<T> block = rows_.in_memory().value_or(
      RowBlock<T>{nullptr, {}, held.targets, held.weights, held.offsets});
  const SparseRows<T> all{
      block.x ? block.x->sparse()->compressed() : CompressedRows<T>(held.features), block.labels(),
      visit};
  take({visit.count, [](auto, auto, auto) { return PackedRows<T>{}; }, &all, ids});
}

template <Real T>
void BatchLoader<T>::supply(const std::size_t* order, std::size_t count, Take take) {
  const std::size_t* ids = identifying_ ? order : nullptr;
  if (!held_ids_.empty()) {
    for (std::size_t i = 0; i < count; ++i) visited_ids_[i] = held_ids_[order[i]];
    ids = visited_ids_.data();
  }
  const bool cached = mode_ != Mode::staged && capacity_ * row_bytes() <= second_level_cache / 2;
  const Selection visit{order, count, order == nullptr || cached ? 0 : count};
  if (statistics_.sparse) return supply_sparse(visit, ids, take);

  const PackedRows<T> all{packed_.data(),       packing_.stride, statistics_.columns + 1,
                          statistics_.weighted, visit,           packing_.offsets};
  take({count,
        [&](std::size_t first, std::size_t wanted, std::size_t worker) {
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
          return PackedRows<T>{stage,        all.stride,           all.parameters,
                               all.weighted, {nullptr, staged, 0}, all.offsets};
        },
        nullptr, ids});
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
    if (count != 0) hold(chunk.slice(used, count), held);
    if (identifying_)
      std::iota(held_ids_.data() + held, held_ids_.data() + held + count,
                chunk_starts_[chunk_order_[i]] + used);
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
