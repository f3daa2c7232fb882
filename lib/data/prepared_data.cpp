#include "data/prepared_data.hpp"

#include <bit>

#include "data/random.hpp"
#include "runtime/threads.hpp"

namespace descent::detail {

template <Real T>
PreparedData<T>::PreparedData(Rows<T> rows, const TargetDomain& targets, bool with_products,
                              std::size_t threads)
    : rows_(std::move(rows)),
      threads_(allowed_threads(threads, rows_.cluster())),
      statistics_(take_statistics(rows_, targets, with_products, threads_)) {}

template <Real T>
const std::vector<float>& PreparedData<T>::fills() {
  if (fills_.size() == columns()) return fills_;
  std::vector<double> counts(columns());
  rows_.for_each([&](const RowBlock<T>& block, auto) {
    block.x->sparse()->compressed().count_entries(block.range.first, block.rows(), counts.data());
  });
  rows_.sum_over_ranks(counts);
  for (double& count : counts) count /= static_cast<double>(statistics_.rows);
  fills_.assign(counts.begin(), counts.end());
  return fills_;
}

template <Real T>
std::uint64_t PreparedData<T>::content_hash() {
  const std::size_t width = columns() + 2;
  std::uint64_t hash = 0;
  rows_.for_each_local([&](const RowBlock<T>& block, std::size_t first_row) {
    const auto add = [&](std::size_t i, std::size_t j, double value) {
      const std::uint64_t place = (first_row + i) * width + j;
      hash += scramble(std::bit_cast<std::uint64_t>(value) + place * 0x9e3779b97f4a7c15);
    };
    block.x->for_each_entry(block.range, add);
    for (std::size_t i = 0; i < block.targets.size(); ++i) add(i, width - 2, block.targets[i]);
    for (std::size_t i = 0; i < block.weights.size(); ++i) add(i, width - 1, block.weights[i]);
    for (std::size_t i = 0; i < block.offsets.size(); ++i) add(i, ~width, block.offsets[i]);
  });
  return hash;
}

template class PreparedData<float>;
template class PreparedData<double>;

}  // namespace descent::detail
