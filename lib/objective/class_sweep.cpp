#include "objective/class_sweep.hpp"

#include <algorithm>

#include "runtime/dispatch.hpp"

namespace descent::detail {
namespace {

/// Columns that are moved to or from a table together, while their lines of it are in cache.
constexpr std::size_t table_band = 64;

}  // namespace

template <Real T>
ClassSweep<T>::ClassSweep(PreparedData<T>& data, std::size_t classes, std::size_t most_predictors)
    : data_(data),
      shape_{data.columns(), classes},
      row_cost_((data.statistics().template row_bytes<T>() / 4 + 16 * sizeof(T)) * (classes + 2)) {
  const std::size_t rows = data.rows().block_rows();
  const std::optional<std::size_t> entries = data.statistics().entries_in(rows);
  const std::size_t width = entries ? table_width(classes) : classes;
  sums_ = Buffer<double>(checked_product(shape_.per_output(), width) + 1);
  if (entries) {
    table_ = Buffer<double>(checked_product(shape_.per_output(), table_width(most_predictors)));
    by_class_ = Buffer<double>(shape_.size() + 1);
  }
  // A slice must outweigh its own sums, and all of those should stay in cache.
  const std::size_t most = std::min(
      entries ? sparse_slices(*entries, data.columns()) : std::max<std::size_t>(rows / 1024, 2),
      std::clamp<std::size_t>(last_level_cache / 16 / sums_.size(), 2, most_slices));
  const std::size_t slices = Slices(rows, row_cost_, most).count();
  slice_sums_ = SliceSums(slices, sums_.size());
  scratch_.resize(std::min(slices, data.threads()));
  for (ClassScratch<T>& scratch : scratch_) scratch = new_scratch(most_predictors);
}

template <Real T>
ClassScratch<T> ClassSweep<T>::new_scratch(std::size_t predictors) const {
  const std::size_t columns = shape_.features;
  const std::size_t pair = 2 * active_kernels<T>().lanes;
  const auto rows_in = [&](std::size_t bytes, std::size_t width) {
    return std::clamp(bytes / sizeof(T) / (width + 1) / pair * pair, pair, 32 * pair);
  };
  ClassScratch<T> scratch;
  scratch.height = rows_in(second_level_cache / 4, predictors);
  scratch.stride = spread_stride<T>(scratch.height);
  scratch.margins = Buffer<T>(predictors * scratch.stride);
  if (data_.statistics().sparse) {
    scratch.row_columns = Buffer<std::uint32_t>(columns);
    scratch.row_values = Buffer<T>(columns);
    scratch.row_classes = Buffer<double>(table_width(predictors));
  } else {
    scratch.panel_height = std::min(rows_in(second_level_cache / 4, columns), 16 * pair);
    scratch.panel_stride = spread_stride<T>(scratch.panel_height);
    scratch.panel = Buffer<T>(checked_product(columns, scratch.panel_stride));
    scratch.zeros = Buffer<T>(columns);
  }
  return scratch;
}

template <Real T>
void ClassSweep<T>::fill_table(Predictors<T> predictors) {
  const std::size_t width = table_width(predictors.size());
  for (std::size_t first = 0; first < shape_.features; first += table_band) {
    for (std::size_t k = 0; k < predictors.size(); ++k) {
      for (std::size_t j = first; j < std::min(shape_.features, first + table_band); ++j)
        table_[j * width + k] = predictors[k].slopes[j];
    }
  }
  for (std::size_t k = 0; k < predictors.size(); ++k)
    table_[shape_.features * width + k] = predictors[k].bias;
}

template <Real T>
std::span<const double> ClassSweep<T>::run(Predictors<T> predictors, Products products, Turn turn) {
  const bool sparse = !table_.empty();
  if (sparse) fill_table(predictors);
  const ClassPass<T> pass{predictors, products == Products::none ? 0 : shape_.outputs,
                          products == Products::squares, table_.data()};
  const std::span<double> sums = std::span(sums_).last(pass.outputs == 0 ? 1 : sums_.size());
  std::ranges::fill(sums, 0.0);
  data_.rows().for_each([&](const RowBlock<T>& block, auto) {
    const Slices slices(block.rows(), row_cost_, slice_sums_.capacity());
    slice_sums_.add(
        slices, 1, workers(), sums, [&](std::size_t slice, auto, std::size_t worker, double* own) {
          double last = 0;
          const auto turn_tile = [&](RowRange tile, const ClassTile<T>& z) {
            last += turn(block.slice(tile.first - block.range.first, tile.count), z, worker);
          };
          block.x->sweep_classes(block.slice(slices.first(slice), slices.size(slice)).range, pass,
                                 turn_tile, scratch_[worker], own);
          own[sums.size() - 1] += last;
        });
  });
  data_.rows().sum_over_ranks(sums);
  const double share = 1 / data_.statistics().total_weight;
  if (!sparse || pass.outputs == 0) {
    for (double& sum : sums) sum *= share;
    return std::span(sums_).last(shape_.size() + 1);
  }

  const std::size_t width = table_width(shape_.outputs);
  for (std::size_t first = 0; first < shape_.per_output(); first += table_band) {
    for (std::size_t k = 0; k < shape_.outputs; ++k) {
      for (std::size_t j = first; j < std::min(shape_.per_output(), first + table_band); ++j)
        by_class_[shape_.index(j, k)] = sums[j * width + k] * share;
    }
  }
  by_class_[shape_.size()] = sums.back() * share;
  return by_class_;
}

template <Real T>
std::span<const double> ClassSweep<T>::loss(Predictors<T> predictors, bool with_gradient,
                                            T cutoff) {
  const auto scale = static_cast<T>(data_.statistics().weight_scale);
  const Kernels<T>& kernels = active_kernels<T>();
  return run(predictors, with_gradient ? Products::values : Products::none,
             [&](const RowBlock<T>& rows, const ClassTile<T>& z, auto) {
               const Labels<T> labels = rows.labels();
               return kernels.softmax_slopes(z, {labels.targets, labels.weights, scale}, cutoff);
             });
}

template <Real T>
void ClassSweep<T>::weigh(const RowBlock<T>& rows, const ClassTile<T>& r) const {
  const auto scale = static_cast<T>(data_.statistics().weight_scale);
  const std::size_t end = round_up(r.rows, active_kernels<T>().lanes);
  for (std::size_t k = 0; k < shape_.outputs; ++k) {
    T* own = r.values + k * r.stride;
    for (std::size_t i = 0; i < rows.weights.size(); ++i)
      own[i] = rows.weights[i] > 0 ? rows.weights[i] * scale * own[i] : 0;
    std::fill(own + r.rows, own + end, T{0});
  }
}

template <Real T>
std::span<const double> ClassSweep<T>::gram_product(Predictors<T> predictors) {
  return run(predictors, Products::values,
             [&](const RowBlock<T>& rows, const ClassTile<T>& z, auto) {
               weigh(rows, z);
               return 0.0;
             });
}

template class ClassSweep<float>;
template class ClassSweep<double>;

}  // namespace descent::detail
