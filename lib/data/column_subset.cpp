#include "data/column_subset.hpp"

#include <algorithm>

#include "runtime/slices.hpp"
#include "runtime/threads.hpp"

namespace descent::detail {

template <Real T>
void ColumnSubset<T>::reserve(std::size_t rows) {
  if (rows > values_.rows())
    values_ = Matrix<double>(rows, columns_.size() + (data_.statistics().has_row_offsets ? 3 : 2));
}

template <Real T>
void ColumnSubset<T>::copy(const RowBlock<T>& block, std::size_t first) {
  const Slices bands(columns_.size(), block.rows() * 2 * sizeof(double));
  parallel_for(bands.tasks(), data_.threads(), [&](std::size_t band, auto) {
    block.x->extract(block.range, std::span(columns_).subspan(bands.first(band), bands.size(band)),
                     values_.column(bands.first(band)) + first, values_.stride());
  });
  std::ranges::copy(block.targets, values_.column(columns_.size()) + first);
  std::ranges::copy(block.weights, values_.column(columns_.size() + 1) + first);
  if (!block.offsets.empty())
    std::ranges::copy(block.offsets, values_.column(columns_.size() + 2) + first);
}

template <Real T>
Data<double> ColumnSubset<T>::view(std::size_t rows) const {
  const std::size_t width = columns_.size();
  return {column_major(values_.column(0), rows, width, values_.stride()),
          {values_.column(width), rows},
          {values_.column(width + 1), data_.statistics().weighted ? rows : 0},
          {values_.column(width + 2), data_.statistics().has_row_offsets ? rows : 0}};
}

template <Real T>
std::size_t ColumnSubset<T>::bytes() const {
  const std::size_t rows = data_.statistics().rows_with_weight;
  if (!sparse_) return rows * (columns_.size() + 2) * sizeof(double);
  double entries = 2;  // In a row, with its offset and labels.
  for (const std::size_t j : columns_) entries += data_.fills()[j];
  return static_cast<std::size_t>(entries * static_cast<double>(rows)) *
         (sizeof(double) + sizeof(std::uint32_t));
}

template <Real T>
Rows<double> ColumnSubset<T>::gathered() {
  Rows<double> copied(sparse_ ? gather_sparse() : gather_dense(), nullptr);
  copied.watch(data_.rows());
  return copied;
}

template <Real T>
Data<double> ColumnSubset<T>::gather_sparse() {
  SparseSubset<T>& subset = *sparse_;
  data_.rows().for_each([&](const RowBlock<T>& block, auto) { subset.append(block, true); });
  if (data_.statistics().has_row_offsets) subset.complete_offsets();
  if (Cluster* cluster = data_.rows().cluster()) subset.share_with(*cluster);
  return subset.data();
}

template <Real T>
Data<double> ColumnSubset<T>::gather_dense() {
  Rows<T>& rows = data_.rows();
  const std::size_t all = data_.statistics().rows_with_weight;
  reserve(all);
  std::size_t held = 0;
  rows.for_each([&](const RowBlock<T>& block, auto) {
    const auto counts = [&](std::size_t i) {
      return block.weights.empty() || block.weights[i] != 0;
    };
    for (std::size_t first = 0; first < block.rows(); ++first) {
      std::size_t last = block.weights.empty() ? block.rows() : first;
      while (last < block.rows() && counts(last)) ++last;
      if (last != first) copy(block.slice(first, last - first), held);
      held += last - first;
      first = last;
    }
  });

  if (const Cluster* cluster = rows.cluster()) {
    // Each rank moves its rows to their place among zeros, and the sum has them all.
    std::vector<double> before(cluster->size());
    std::fill(before.begin() + static_cast<std::ptrdiff_t>(cluster->rank()) + 1, before.end(),
              static_cast<double>(held));
    rows.sum_over_ranks(before);
    const auto place = static_cast<std::size_t>(before[cluster->rank()]);
    for (std::size_t j = 0; j < values_.columns(); ++j) {
      std::rotate(values_.column(j), values_.column(j) + all - place, values_.column(j) + all);
    }
    rows.sum_over_ranks({values_.column(0), values_.columns() * values_.stride()});
  }
  return view(all);
}

template <Real T>
std::optional<RowBlock<T>> ColumnSubset<T>::chunk(std::size_t index) {
  Rows<T>& rows = data_.rows();
  if (index == 0) rows.count_pass();
  const std::optional<RowBlock<T>>& all = rows.in_memory();
  if (!all)
    return index < rows.chunks() ? std::optional(rows.read_again(index, index + 1)) : std::nullopt;

  // Enough to keep threads busy, and little enough to stay in the last cache.
  constexpr std::size_t chunk_values = std::size_t{1} << 18;
  const std::size_t width = data_.statistics().entries_in(1).value_or(columns_.size());
  const std::size_t height = round_up(divide_up(chunk_values, width + 2), 256);
  if (index >= divide_up(all->rows(), height)) return std::nullopt;
  return all->slice(index * height, std::min(height, all->rows() - index * height));
}

template <Real T>
Rows<double> ColumnSubset<T>::streamed() {
  const auto read = [this](std::size_t index) -> std::optional<Data<double>> {
    const std::optional<RowBlock<T>> block = chunk(index);
    if (!block) return std::nullopt;
    if (block->rows() == 0) return Data<double>{};
    if (sparse_) {
      sparse_->clear();
      sparse_->append(*block, false);
      return sparse_->data();
    }
    reserve(block->rows());
    copy(*block, 0);
    return view(block->rows());
  };
  Rows<double> rows(RowSource<double>{columns_.size(), read}, data_.rows().cluster());
  rows.watch(data_.rows());
  return rows;
}

template class ColumnSubset<float>;
template class ColumnSubset<double>;

}  // namespace descent::detail
