#include "objective/offset_intercept.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "runtime/dispatch.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {
namespace {

struct FlatTerms {
  double loss;
  double slope;
};

/// The means with this margin, and its offset, for each row.
template <Real T>
FlatTerms flat_terms(PreparedData<T>& data, const LossSpec<T>& loss, double margin) {
  std::array<double, 2> totals{};
  data.rows().for_each([&](const RowBlock<T>& block, auto) {
    const Slices slices(block.rows(), 32 * sizeof(T));
    const auto add_slice = [&](std::size_t slice, auto, auto, double* sums) {
      std::array<T, max_tile_rows> margins;
      for (std::size_t done = 0; done < slices.size(slice); done += margins.size()) {
        margins.fill(static_cast<T>(margin));
        const Labels<T> labels = block.labels().from(slices.first(slice) + done);
        const std::size_t count = std::min(margins.size(), slices.size(slice) - done);
        active_kernels<T>().loss_terms(loss, labels.tile(count, margins.data(), nullptr), sums,
                                       sums + 1);
      }
    };
    SliceSums(slices.count(), totals.size()).add(slices, 1, data.threads(), totals, add_slice);
  });
  data.rows().sum_over_ranks(totals);
  return {totals[0] / data.statistics().total_weight, totals[1]};
}

}  // namespace

// Steps double until the slope changes sign, and then halve. That needs no curvature.
template <Real T>
OffsetFit fit_offsets(PreparedData<T>& data, const LossSpec<T>& loss, double guess,
                      bool has_intercept) {
  constexpr double near_enough = 0.25;  // In the margin.
  constexpr double farthest = 1024;  // Rows of one class have no best, and have saturated by then.
  FlatTerms here = flat_terms(data, loss, guess);
  OffsetFit best{guess, here.loss};
  bool bracketed = false;
  for (double step = 2 * near_enough;
       has_intercept && here.slope != 0 && step >= near_enough && step <= farthest;) {
    guess -= std::copysign(step, here.slope);
    const FlatTerms before = std::exchange(here, flat_terms(data, loss, guess));
    if (!(here.loss >= best.loss)) best = {guess, here.loss};
    bracketed |= (here.slope > 0) != (before.slope > 0);
    step *= bracketed ? 0.5 : 2;
  }
  return best;
}

template OffsetFit fit_offsets(PreparedData<float>&, const LossSpec<float>&, double, bool);
template OffsetFit fit_offsets(PreparedData<double>&, const LossSpec<double>&, double, bool);

}  // namespace descent::detail
