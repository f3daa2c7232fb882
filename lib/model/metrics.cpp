#include <algorithm>
#include <array>
#include <cmath>
#include <descent/metrics.hpp>

#include "data/any_design.hpp"
#include "data/checks.hpp"
#include "data/predictors.hpp"
#include "model/check_model.hpp"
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
  totals  ///< The confusion matrix follows.
};

/// The side of a model's confusion matrix.
template <Real T>
std::size_t confused_classes(const Model<T>& model) {
  constexpr std::size_t most = 1024;
  if (!detail::properties_of(model.loss).classifies || model.outputs() > most) return 0;
  return std::max<std::size_t>(model.outputs(), 2);
}

/// The kernels sum in T, which only weights near 1 are sure to fit.
template <Real T>
T weight_scale_of(const detail::RowBlock<T>& tile) {
  return tile.weights.empty() ? 1 : detail::weight_scale_for(std::ranges::max(tile.weights));
}

/// `z` has room for the tile's margins.
template <Real T>
void score_classes(const Model<T>& model, detail::Predictors<T> predictors,
                   const detail::Range& domain, const detail::RowBlock<T>& tile,
                   const detail::ClassTile<T>& z, double* sums) {
  const std::size_t side = confused_classes(model);
  const auto weight_at = [&](std::size_t i) {
    return tile.weights.empty() ? 1.0 : tile.weights[i];
  };
  tile.x->margins(tile.range, predictors, z.values, z.stride);
  for (std::size_t i = 0; i < z.rows; ++i) {
    const double s = weight_at(i);
    const T* own = z.values + i;
    std::size_t best = 0;
    bool sound = std::isfinite(s) && s >= 0 && domain.contains(tile.targets[i]);
    for (std::size_t k = 0; k < z.classes; ++k) {
      sound &= std::isfinite(own[k * z.stride]);
      if (own[k * z.stride] > own[best * z.stride]) best = k;
    }
    if (!sound) sums[flaws] = 1;
    if (!domain.contains(tile.targets[i])) continue;
    const auto label = static_cast<std::size_t>(tile.targets[i]);
    sums[weight] += s;
    sums[correct] += best == label ? s : 0;
    if (side != 0) sums[totals + label * side + best] += s;
  }

  // A slope is the weight times the error in a probability.
  const T scale = weight_scale_of(tile);
  sums[loss] += detail::active_kernels<T>().softmax_slopes(
                    z, {tile.targets.data(), tile.labels().weights, scale}, detail::saturation<T>) /
                scale;
  for (std::size_t i = 0; i < z.rows; ++i) {
    double square = 0;
    for (std::size_t k = 0; k < z.classes; ++k)
      square += double{z.values[k * z.stride + i]} * z.values[k * z.stride + i];
    if (square != 0) sums[squared_error] += square / (weight_at(i) * scale) / scale;
  }
}

template <Real T>
void score_tile(const detail::Kernels<T>& kernels, const Model<T>& model,
                const detail::Family& family, const detail::RowBlock<T>& tile, double pivot,
                double* sums) {
  auto spec = detail::to_spec<T>(model.loss);
  const bool classifies = family.properties().classifies;
  spec.weight_scale = weight_scale_of(tile);
  spec.proportions =
      classifies && std::ranges::any_of(tile.targets, [](T y) { return y != 0 && y != 1; });

  std::array<T, detail::max_tile_rows> margins;
  std::array<T, detail::max_tile_rows> means;
  const detail::LinearPredictor<T> predictor{model.coefficients.data(), nullptr, model.intercept};
  tile.x->margins(tile.range, {&predictor, 1}, margins.data(), 0);
  if (!tile.offsets.empty()) kernels.axpy(1, tile.offsets.data(), margins.data(), tile.rows());

  std::array<double, totals> own{};
  std::copy_n(margins.begin(), tile.rows(), means.begin());
  kernels.loss_terms(
      spec, {tile.rows(), tile.targets.data(), tile.labels().weights, means.data(), nullptr},
      &own[loss], nullptr);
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
    if (classifies) {
      // A proportion is so much of a row of each class.
      const std::size_t chosen = margins[i] > 0 ? 1 : 0;
      own[correct] += s * (chosen == 1 ? y : 1 - y);
      sums[totals + chosen] += s * (1 - y);
      sums[totals + 2 + chosen] += s * y;
    }
    own[offset] += s * (y - pivot);
    own[offset_squared] += s * (y - pivot) * (y - pivot);
    if (has_perfect_loss) own[perfect_loss] += s * family.perfect_loss(y);
  }
  for (std::size_t i = 0; i < totals; ++i) sums[i] += own[i];
}

}  // namespace

template <Real T>
Scorer<T>::Scorer(Model<T> model, std::size_t threads)
    : model_(std::move(model)),
      threads_(detail::allowed_threads(threads)),
      sums_(totals + confused_classes(model_) * confused_classes(model_)) {
  detail::check_model(model_, model_.columns(), false);
  if (auto* softmax = std::get_if<Softmax>(&model_.loss)) softmax->classes = model_.outputs();
}

template <Real T>
void Scorer<T>::add(const Data<T>& chunk) {
  detail::check_shape(chunk);
  if (chunk.rows() == 0) return;
  detail::check_model(model_, chunk.columns(), !chunk.offsets.empty());
  double pivot = pivot_;
  if (sums_[weight] == 0)
    pivot = chunk.targets[std::ranges::max_element(chunk.weights) - chunk.weights.begin()];

  const auto& kernels = detail::active_kernels<T>();
  const auto family = detail::make_family(model_.loss);
  detail::AnyDesign<T> design;
  const detail::RowBlock<T> block = design.block(chunk);
  const std::size_t outputs = model_.outputs();
  const detail::Slices slices(
      chunk.rows(), (block.x->row_bytes() + 16 * sizeof(T)) * outputs,
      std::clamp<std::size_t>(detail::second_level_cache / sums_.size(), 1, detail::most_slices));

  // Many classes need room for a tile's margins on each thread.
  const std::size_t team = std::min(threads_, slices.count());
  const std::size_t height =
      outputs == 1 ? detail::max_tile_rows : std::clamp<std::size_t>(512 / outputs, 1, 8) * 32;
  const auto predictors = detail::predictors_of(model_);
  std::vector<T> margins(outputs == 1 ? 0 : team * outputs * height);

  std::vector<double> sums(sums_.size());
  detail::SliceSums(slices.count(), sums.size())
      .add(slices, 1, team, sums, [&](std::size_t slice, auto, std::size_t worker, double* part) {
        for (std::size_t done = 0; done < slices.size(slice); done += height) {
          const detail::RowBlock<T> tile =
              block.slice(slices.first(slice) + done, std::min(height, slices.size(slice) - done));
          if (outputs == 1) {
            score_tile(kernels, model_, *family, tile, pivot, part);
          } else {
            score_classes<T>(model_, predictors, family->domain(), tile,
                             {&margins[worker * outputs * height], tile.rows(), outputs, height},
                             part);
          }
        }
      });
  if (sums[flaws] != 0) detail::reject_bad_values(block, family->domain(), 0);

  for (std::size_t i = 0; i < sums.size(); ++i) sums_[i] += sums[i];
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
  if (properties.classifies) metrics.accuracy = mean(correct);
  if (properties.classifies && properties.has_deviance) metrics.log_loss = metrics.loss;
  const std::size_t side = confused_classes(model_);
  for (std::size_t label = 0; label < side; ++label) {
    const double* row = &sums[totals + label * side];
    metrics.confusion.emplace_back(row, row + side);
  }
  return metrics;
}

template class Scorer<float>;
template class Scorer<double>;

}  // namespace descent
