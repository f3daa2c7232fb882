#include "data/paired_sums.hpp"

#include <algorithm>
#include <array>

#include "runtime/dispatch.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {
namespace {

/// In entries. Their pairs stay in the first cache from the margins to the products.
constexpr std::size_t tile_entries = 512;
constexpr std::size_t most_tile_rows = 256;

}  // namespace

template <Real T>
void PairedSums<T>::start(const LinearPredictor<T>& predictor) {
  for (std::size_t j = 0; j < pairs_.size(); ++j) pairs_[j] = {predictor.slopes[j], 0};
  bias_ = predictor.bias;
  bias_sum_ = loss_ = 0;
}

template <Real T>
void PairedSums<T>::find_margins(const CompressedRows<T>& x, RowRange tile, T* z) const {
  constexpr std::size_t ahead = 48;  // Entries, whose pairs are on their way at once.
  const Pair* pairs = pairs_.data();
  const auto slope = [=](std::size_t j) { return pairs[j].slope; };
  const T bias = bias_;
  if (pairs_.size() * sizeof(Pair) <= second_level_cache ||
      x.start(tile.first + tile.count) + ahead > x.view().sparse.entries) {
    return x.for_each_row(tile.first, tile.count,
                          [=](std::size_t i, auto row) { z[i] = bias + dot(row, slope); });
  }
  x.for_each_row(tile.first, tile.count, [=](std::size_t i, auto row) {
    z[i] = bias + dot(row, slope, [=](std::size_t k) { prefetch(pairs, row.columns[k + ahead]); });
  });
}

// Hardware requests no entries while these are read again, so this does.
template <Real T>
void PairedSums<T>::add_products(const CompressedRows<T>& x, RowRange tile, const T* r) {
  Pair* pairs = pairs_.data();
  x.for_each_row(tile.first, tile.count, [=](std::size_t i, auto row) {
    axpy(
        double{r[i]}, row, [=](std::size_t j) -> double& { return pairs[j].sum; },
        [=](std::size_t k) {
          prefetch(row.columns, k + 2 * tile_entries);
          if (row.values != nullptr) prefetch(row.values, k + 2 * tile_entries);
        });
  });
}

template <Real T>
void PairedSums<T>::sweep(const CompressedRows<T>& x, RowRange rows, Labels<T> labels,
                          const LossSpec<T>& loss, T* curvatures) {
  const Kernels<T>& kernels = active_kernels<T>();
  const std::size_t entries = x.values_in(rows.first, rows.count);
  const std::size_t height = std::min(
      round_up(divide_up(tile_entries * rows.count, entries + 1), kernels.lanes), most_tile_rows);
  std::array<T, most_tile_rows> margins{};
  double loss_sum = 0;  // Apart from the members, which share a cache line with another thread's.
  double bias_sum = 0;
  for (std::size_t done = 0; done < rows.count; done += height) {
    const RowRange tile{rows.first + done, std::min(height, rows.count - done)};
    find_margins(x, tile, margins.data());
    kernels.loss_terms(
        loss, labels.from(done).tile(tile.count, margins.data(), advanced(curvatures, done)),
        &loss_sum, &bias_sum);
    add_products(x, tile, margins.data());
  }
  loss_ += loss_sum;
  bias_sum_ += bias_sum;
}

template <Real T>
void PairedSums<T>::add_to(std::span<double> totals) const {
  for (std::size_t j = 0; j < pairs_.size(); ++j) totals[j] += pairs_[j].sum;
  totals[pairs_.size()] += bias_sum_;
  totals[pairs_.size() + 1] += loss_;
}

template class PairedSums<float>;
template class PairedSums<double>;

}  // namespace descent::detail
