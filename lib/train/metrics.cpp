#include <algorithm>
#include <array>
#include <cmath>
#include <descent/metrics.hpp>

#include "data/checks.hpp"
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
void score_tile(const detail::Kernels<T>& kernels, const Model<T>& model, const Data<T>& tile,
                double pivot, double* sums) {
  auto spec = detail::to_spec<T>(model.loss);
  // The kernel sums in T, which only weights near 1 are sure to fit.
  if (!tile.weights.empty())
    spec.weight_scale = detail::weight_scale_for(std::ranges::max(tile.weights));
  const detail::Tiling tiling{detail::max_tile_rows, false};
  std::array<T, detail::max_tile_rows> margins;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::array<T, detail::max_tile_rows> means;    // NOLINT(cppcoreguidelines-pro-type-member-init)
  kernels.predict(detail::to_block(tile.features),
                  {model.coefficients.data(), nullptr, model.intercept}, detail::LossKind::squared,
                  detail::tiling_for(tile.features), margins.data());

  // The margins as a model's only feature, so that the kernels supply the link and the loss.
  const T one = 1;
  const Data<T> scored{column_major(margins.data(), tile.rows(), 1), tile.targets, tile.weights};
  kernels.predict(detail::to_block(scored.features), {&one, nullptr, 0}, spec.kind, tiling,
                  means.data());
  std::array<double, totals> own{};
  kernels.sweep(detail::to_block(scored), {&one, nullptr, 0}, spec, tiling,
                {&own[loss], nullptr, nullptr});
  own[loss] /= spec.weight_scale;

  for (std::size_t i = 0; i < tile.rows(); ++i) {
    const double y = tile.targets[i];
    const double s = tile.weights.empty() ? 1 : tile.weights[i];
    if (!std::isfinite(margins[i] + y + s) || s < 0 || !in_domain(spec.kind, tile.targets[i]))
      own[flaws] = 1;
    if (s == 0) continue;
    own[weight] += s;
    own[squared_error] += s * (means[i] - y) * (means[i] - y);
    own[correct] += (margins[i] > 0) == (y == 1) ? s : 0;
    own[offset] += s * (y - pivot);
    own[offset_squared] += s * (y - pivot) * (y - pivot);
    if (spec.kind == detail::LossKind::poisson && y > 0)
      own[perfect_loss] += s * y * (1 - std::log(y));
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
  const detail::Slices slices(chunk.rows(), (chunk.columns() + 16) * sizeof(T));
  std::vector<double> sums(totals);
  detail::SliceSums(slices.count(), totals)
      .add(slices.count(), 1, threads_, sums, [&](std::size_t slice, auto, auto, double* part) {
        for (std::size_t done = 0; done < slices.size(slice); done += detail::max_tile_rows) {
          const std::size_t count = std::min(detail::max_tile_rows, slices.size(slice) - done);
          score_tile(kernels, model_, chunk.slice(slices.first(slice) + done, count), pivot, part);
        }
      });
  if (sums[flaws] != 0) detail::reject_bad_values(chunk, detail::to_spec<T>(model_.loss).kind, 0);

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
  const bool logistic = std::holds_alternative<Logistic>(model_.loss);
  if (logistic || std::holds_alternative<Poisson>(model_.loss)) metrics.deviance = 2 * mean(loss);
  if (logistic) {
    metrics.accuracy = mean(correct);
    metrics.log_loss = metrics.loss;
  }
  return metrics;
}

template class Scorer<float>;
template class Scorer<double>;

}  // namespace descent
