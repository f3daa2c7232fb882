#include "data/sparse_subset.hpp"

#include <algorithm>
#include <numeric>

#include "data/sparse_design.hpp"

namespace descent::detail {
namespace {

/// Each rank puts its values in their place among zeros, and the sum has them all.
std::vector<double> concatenated(Cluster& cluster, const std::vector<double>& own) {
  std::vector<double> starts(cluster.size() + 1);
  std::ranges::fill(std::span(starts).subspan(cluster.rank() + 1), static_cast<double>(own.size()));
  cluster.sum(starts);
  std::vector<double> all(static_cast<std::size_t>(starts.back()));
  std::ranges::copy(own, all.begin() + static_cast<std::ptrdiff_t>(starts[cluster.rank()]));
  cluster.sum(all);
  return all;
}

}  // namespace

template <Real T>
SparseSubset<T>::SparseSubset(std::size_t all_columns, std::span<const std::size_t> columns)
    : places_(all_columns, left_out) {
  for (std::size_t k = 0; k < columns.size(); ++k)
    places_[columns[k]] = static_cast<std::uint32_t>(k);
  rows_.sparse.columns = columns.size();
  clear();
}

template <Real T>
void SparseSubset<T>::clear() {
  rows_.sparse.offsets.assign(1, 0);
  rows_.sparse.indices.clear();
  rows_.sparse.values.clear();
  rows_.targets.clear();
  rows_.weights.clear();
  rows_.offsets.clear();
}

template <Real T>
void SparseSubset<T>::append(const RowBlock<T>& block, bool only_with_weight) {
  SparseMatrix<double>& x = rows_.sparse;
  for (std::size_t i = 0; i < block.rows(); ++i) {
    if (!block.weights.empty()) {
      if (only_with_weight && block.weights[i] == 0) continue;
      rows_.weights.push_back(block.weights[i]);
    }
    rows_.targets.push_back(block.targets[i]);
    if (!block.offsets.empty()) rows_.offsets.push_back(block.offsets[i]);
    block.x->sparse()->compressed().visit(block.range.first + i, {}, [&](std::size_t j, T value) {
      if (places_[j] == left_out) return;
      x.indices.push_back(places_[j]);
      x.values.push_back(value);
    });
    x.offsets.push_back(x.indices.size());
  }
}

template <Real T>
void SparseSubset<T>::share_with(Cluster& cluster) {
  SparseMatrix<double>& x = rows_.sparse;
  std::vector<double> lengths(rows_.targets.size());
  for (std::size_t i = 0; i < lengths.size(); ++i)
    lengths[i] = static_cast<double>(x.offsets[i + 1] - x.offsets[i]);
  x.offsets.assign(1, 0);
  for (const double length : concatenated(cluster, lengths))
    x.offsets.push_back(x.offsets.back() + static_cast<std::size_t>(length));

  const std::vector<double> indices = concatenated(cluster, {x.indices.begin(), x.indices.end()});
  x.indices.assign(indices.begin(), indices.end());
  for (std::vector<double>* values : {&x.values, &rows_.targets, &rows_.weights, &rows_.offsets})
    *values = concatenated(cluster, *values);
}

template class SparseSubset<float>;
template class SparseSubset<double>;

}  // namespace descent::detail
