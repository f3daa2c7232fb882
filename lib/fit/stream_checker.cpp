#include "fit/stream_checker.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/dispatch.hpp"

namespace descent::detail {
namespace {

// A sum of squares is the quick test, but it can overflow.
template <Real T>
bool finite(const T* values, std::size_t count) {
  return std::isfinite(active_kernels<T>().dot(values, values, count)) ||
         std::all_of(values, values + count, [](T value) { return std::isfinite(value); });
}

template <Real T>
Update find_dense_flaw(const MatrixView<T>& x) {
  if (x.rows == 0 || x.dense_columns() == 0) return Update::ok;
  const bool by_row = x.layout == Layout::row_major;
  const std::size_t run = by_row ? x.dense_columns() : x.rows;
  const std::size_t runs = by_row ? x.rows : x.dense_columns();
  if (x.data == nullptr || x.stride < run) return Update::wrong_size;
  const std::size_t joined = x.stride == run ? runs : 1;
  for (std::size_t i = 0; i < runs; i += joined) {
    if (!finite(x.data + i * x.stride, run * joined)) return Update::not_finite;
  }
  return Update::ok;
}

}  // namespace

template <Real T>
Update StreamChecker<T>::find_flaw(const Data<T>& chunk) {
  const MatrixView<T>& x = chunk.features;
  if (x.columns != taken_.size() || chunk.targets.size() != x.rows ||
      (!chunk.weights.empty() && chunk.weights.size() != x.rows) ||
      (!chunk.offsets.empty() && chunk.offsets.size() != x.rows))
    return Update::wrong_size;
  Update flaw = x.is_sparse() ? find_sparse_flaw(x) : Update::ok;
  if (flaw == Update::ok) flaw = find_dense_flaw(x);
  if (flaw != Update::ok) return flaw;

  if (!finite(chunk.targets.data(), x.rows) || !finite(chunk.weights.data(), chunk.weights.size()))
    return Update::not_finite;
  for (std::size_t i = 0; i < chunk.offsets.size(); ++i) {
    if (!std::isfinite(chunk.targets[i] - chunk.offsets[i])) return Update::not_finite;
    if (!takes_offsets_ && chunk.offsets[i] != 0) return Update::bad_offsets;
  }
  if (!std::ranges::all_of(chunk.targets, [&](T y) { return domain_.contains(y); }))
    return Update::bad_target;
  return std::ranges::any_of(chunk.weights, [](T weight) { return weight < 0; })
             ? Update::bad_weight
             : Update::ok;
}

template <Real T>
Update StreamChecker<T>::find_sparse_flaw(const MatrixView<T>& x) {
  const Compressed<T>& sparse = x.sparse;
  if (sparse.layout != Layout::row_major) return Update::wrong_layout;
  if (x.columns > most_sparse_columns || (sparse.entries != 0 && sparse.indices.data == nullptr))
    return Update::wrong_size;
  for (std::size_t k = 0; k < sparse.dense_columns; ++k) {
    const std::size_t place = sparse.dense_place(k);
    if (place >= x.columns || (k != 0 && place <= sparse.dense_place(k - 1)))
      return Update::bad_index;
  }
  const auto mark_dense_columns = [&](bool taken) {
    for (std::size_t k = 0; k < sparse.dense_columns; ++k) taken_[sparse.dense_place(k)] = taken;
  };
  mark_dense_columns(true);
  const Update flaw = find_bad_row(x);
  mark_dense_columns(false);
  return flaw;
}

template <Real T>
Update StreamChecker<T>::find_bad_row(const MatrixView<T>& x) {
  const Compressed<T>& sparse = x.sparse;
  const Indices indices = sparse.indices;
  for (std::size_t row = sparse.first_row; row < sparse.first_row + x.rows; ++row) {
    const std::size_t first = sparse.offsets[row];
    const std::size_t last = sparse.offsets[row + 1];
    if (first > last || last > sparse.entries) return Update::bad_offsets;
    std::size_t end = first;
    while (end < last && indices[end] < x.columns && !taken_[indices[end]])
      taken_[indices[end++]] = true;
    for (std::size_t at = first; at < end; ++at) taken_[indices[at]] = false;
    if (end != last) return Update::bad_index;
    if (sparse.values != nullptr && !finite(sparse.values + first, last - first))
      return Update::not_finite;
  }
  return Update::ok;
}

template class StreamChecker<float>;
template class StreamChecker<double>;

}  // namespace descent::detail
