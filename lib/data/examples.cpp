#include "data/examples.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "data/random.hpp"
#include "runtime/threads.hpp"

namespace descent::detail {
namespace {

/// A row's work in a sweep, as bytes to read. An exponential and a logarithm count for some.
template <Real T>
std::size_t sweep_cost(std::size_t columns, LossKind loss) {
  const bool costly = loss == LossKind::logistic || loss == LossKind::poisson;
  return (columns + (costly ? 32 : 2)) * sizeof(T);
}

}  // namespace

template <Real T>
Examples<T>::Examples(Rows<T> rows, LossKind loss, bool with_products, std::size_t threads)
    : rows_(std::move(rows)),
      threads_(allowed_threads(threads)),
      kernels_(active_kernels<T>()),
      survey_(take_survey(rows_, loss, with_products, threads_)),
      sums_(survey_.columns + 2) {
  // A slice must be tall enough for long runs of each column, and to outweigh its own sums.
  const std::size_t most =
      std::clamp<std::size_t>(rows_.block_rows() / (8192 / sizeof(T)), 2, most_slices);
  const Slices slices(rows_.block_rows(), sweep_cost<T>(survey_.columns, loss), most);
  slice_sums_ = SliceSums(slices.count(), sums_.size());
}

template <Real T>
std::span<const double> Examples<T>::sweep(const Line<T>& line, LossSpec<T> loss, Want want) {
  loss.weight_scale = static_cast<T>(survey_.weight_scale);
  if (want == Want::product) loss.kind = LossKind::squared;
  std::ranges::fill(sums_, 0.0);

  rows_.for_each([&](const Data<T>& block, auto) {
    const Tiling tiling = tiling_for(block.features);
    const Slices slices(block.rows(), sweep_cost<T>(block.columns(), loss.kind),
                        slice_sums_.capacity());
    slice_sums_.add(
        slices.count(), 1, threads_, sums_, [&](std::size_t slice, auto, auto, double* sums) {
          Block<T> part = to_block(block.slice(slices.first(slice), slices.size(slice)));
          if (want == Want::product) part.targets = nullptr;
          kernels_.sweep(part, line, loss, tiling,
                         {sums + part.columns + 1, want == Want::loss ? nullptr : sums, nullptr});
        });
  });
  rows_.sum_over_ranks(sums_);
  const double share = 1 / survey_.total_weight;
  for (double& sum : sums_) sum *= share;
  return sums_;
}

template <Real T>
std::pair<double, double> Examples<T>::signed_margin_range(const Line<T>& line) {
  constexpr double lowest = -std::numeric_limits<double>::infinity();
  std::vector<std::array<double, 2>> most(most_slices, {lowest, lowest});  // −least and greatest.
  rows_.for_each([&](const Data<T>& block, auto) {
    const Tiling tiling = tiling_for(block.features);
    const Slices slices(block.rows(), sweep_cost<T>(block.columns(), LossKind::logistic));
    parallel_for(slices.count(), threads_, [&](std::size_t slice, auto) {
      std::array<T, max_tile_rows> z{};
      auto [below, above] = most[slice];
      for (std::size_t done = 0; done < slices.size(slice); done += z.size()) {
        const Data<T> part =
            block.slice(slices.first(slice) + done, std::min(z.size(), slices.size(slice) - done));
        kernels_.predict(to_block(part.features), line, LossKind::squared, tiling, z.data());
        for (std::size_t i = 0; i < part.rows(); ++i) {
          if (!part.weights.empty() && part.weights[i] == 0) continue;
          const double margin = (2 * part.targets[i] - 1) * z[i];
          below = std::max(below, -margin);
          above = std::max(above, margin);
        }
      }
      most[slice] = {below, above};
    });
  });
  for (const auto& [below, above] : most)
    most[0] = {std::max(most[0][0], below), std::max(most[0][1], above)};
  rows_.max_over_ranks(most[0]);
  return {-most[0][0], most[0][1]};
}

template <Real T>
std::uint64_t Examples<T>::content_hash() {
  const std::size_t width = survey_.columns + 2;
  std::uint64_t hash = 0;
  rows_.for_each_local([&](const Data<T>& block, std::size_t first_row) {
    const auto add = [&](std::size_t i, std::size_t j, double value) {
      const std::uint64_t place = (first_row + i) * width + j;
      hash += scramble(std::bit_cast<std::uint64_t>(value) + place * 0x9e3779b97f4a7c15);
    };
    constexpr std::size_t band = 128;  // Rows that stay in cache in either layout.
    for (std::size_t first = 0; first < block.rows(); first += band) {
      const std::size_t last = std::min(block.rows(), first + band);
      for (std::size_t j = 0; j < block.columns(); ++j) {
        for (std::size_t i = first; i < last; ++i) add(i, j, block.features(i, j));
      }
    }
    for (std::size_t i = 0; i < block.targets.size(); ++i) add(i, width - 2, block.targets[i]);
    for (std::size_t i = 0; i < block.weights.size(); ++i) add(i, width - 1, block.weights[i]);
  });
  return hash;
}

template class Examples<float>;
template class Examples<double>;

}  // namespace descent::detail
