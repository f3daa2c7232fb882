#include <algorithm>
#include <array>
#include <cmath>
#include <descent/metrics.hpp>

#include "data/any_design.hpp"
#include "data/checks.hpp"
#include "objective/family.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"

namespace descent {
namespace {

/// What a Scorer adds up. The targets are summed about a pivot, so an offset costs no digits.
enum Total : std::size_t {
  weight,
  loss,
  perfect_loss,
  squared_error,
  correct,
  offset,
  offset_squared,
  flaws,
  totals
};

template <Real T>
void score_tile(const detail::Kernels<T>& kernels, const Model<T>& model,
                const detail::Family& family, const detail::RowBlock<T>& tile, double pivot,
                double* sums) {
  auto spec = detail::to_spec<T>(model.loss);
  // The kernel sums in T, which only weights near 1 are sure to fit.
  if (!tile.weights.empty())
    spec.weight_scale = detail::weight_scale_for(std::ranges::max(tile.weights));

  std::array<T, detail::max_tile_rows> margins;
  std::array<T, detail::max_tile_rows> means;
  const detail::LinearPredictor<T> predictor{model.coefficients.data(), nullptr, model.intercept};
  tile.x->margins(tile.range, {&predictor, 1}, margins.data(), 0);

  std::array<double, totals> own{};
  std::copy_n(margins.begin(), tile.rows(), means.begin());
  kernels.loss_terms(spec, tile.labels().tile(tile.rows(), means.data(), nullptr), &own[loss],
                     nullptr);
  own[loss] /= spec.weight_scale;
  std::copy_n(margins.begin(), tile.rows(), means.begin());
  kernels.means(spec, means.data(), tile.rows());

  const detail::Range domain = family.domain();
  const bool has_perfect_loss = family.has_perfect_loss();

  for (std::size_t i = 0; i < tile.rows(); ++i) {
    const double y = tile.targets[i];
    const double s = tile.weights.empty() ? 1 : tile.weights[i];
    if (!std::isfinite(margins[i] + y + s) || s < 0 || !domain.contains(y)) own[flaws] = 1;
    if (s == 0) continue;
    own[weight] += s;
    own[squared_error] += s * (means[i] - y) * (means[i] - y);
    own[correct] += (margins[i] > 0) == (y == 1) ? s : 0;
    own[offset] += s * (y - pivot);
    own[offset_squared] += s * (y - pivot) * (y - pivot);
    if (has_perfect_loss) own[perfect_loss] += s * family.perfect_loss(y);
  }
  for (std::size_t i = 0; i < totals; ++i) sums[i] += own[i];
}

}  // namespace

template <Real T>
Scorer<T>::Scorer(Model<T> model, std::size_t threads)
    : model_(std::move(model)), threads_(detail::allowed_threads(threads)), sums_(totals) {}

template <Real T>
void Scorer<T>::add(const Data<T>& chunk) {
  detail::check_shape(chunk);
  if (chunk.rows() == 0) return;
  detail::require_size("a row of features", chunk.columns(), model_.coefficients.size());
  double pivot = pivot_;
  if (sums_[weight] == 0)
    pivot = chunk.targets[std::ranges::max_element(chunk.weights) - chunk.weights.begin()];

  const auto& kernels = detail::active_kernels<T>();
  const auto family = detail::make_family(model_.loss);
  detail::AnyDesign<T> design;
  const detail::RowBlock<T> block = design.block(chunk);
  const detail::Slices slices(chunk.rows(), block.x->row_bytes() + 16 * sizeof(T));
  std::vector<double> sums(totals);
  detail::SliceSums(slices.count(), totals)
      .add(slices, 1, threads_, sums, [&](std::size_t slice, auto, auto, double* part) {
        for (std::size_t done = 0; done < slices.size(slice); done += detail::max_tile_rows) {
          const std::size_t count = std::min(detail::max_tile_rows, slices.size(slice) - done);
          score_tile(kernels, model_, *family, block.slice(slices.first(slice) + done, count),
                     pivot, part);
        }
      });
  if (sums[flaws] != 0) detail::reject_bad_values(block, family->domain(), 0);

  for (std::size_t i = 0; i < totals; ++i) sums_[i] += sums[i];
  pivot_ = pivot;
  rows_ += chunk.rows();
}

template <Real T>
Metrics Scorer<T>::metrics(Cluster* cluster) const {
  std::vector<double> sums = sums_;
  sums.push_back(static_cast<double>(rows_));
  if (cluster != nullptr) {
    double common = sums[weight] > 0 ? pivot_ : -HUGE_VAL;
    cluster->max({&common, 1});
    const double shift = sums[weight] > 0 ? pivot_ - common : 0;
    sums[offset_squared] += shift * (2 * sums[offset] + shift * sums[weight]);
    sums[offset] += shift * sums[weight];
    cluster->sum(sums);
  }
  if (sums[weight] == 0) throw Error("there are no rows with weight to score");
  const auto mean = [&](Total total) { return sums[total] / sums[weight]; };

  Metrics metrics{.rows = static_cast<std::size_t>(sums.back()),
                  .loss = mean(loss) + mean(perfect_loss),
                  .mean_squared_error = mean(squared_error)};
  const double variance = mean(offset_squared) - mean(offset) * mean(offset);
  if (variance > 0) metrics.r_squared = 1 - metrics.mean_squared_error / variance;
  const detail::LossProperties properties = detail::properties_of(model_.loss);
  if (properties.has_deviance) metrics.deviance = 2 * mean(loss);
  if (properties.classifies) {
    metrics.accuracy = mean(correct);
    metrics.log_loss = metrics.loss;
  }
  return metrics;
}

template class Scorer<float>;
template class Scorer<double>;

}  // namespace descent
