#include "objective/loss_sweep.hpp"

#include <algorithm>

namespace descent::detail {

template <Real T>
LossSweep<T>::LossSweep(PreparedData<T>& data, const Family& family)
    : data_(data),
      transcendental_(family.properties().transcendental),
      proportions_(has_proportions(family, data.statistics())) {
  if (family.properties().many_classes) {
    classes_.emplace(data, family.outputs(), family.outputs());
    return;
  }
  sums_ = Buffer<double>(data.columns() + 2);
  // A slice must be tall enough for long runs of each column, and to outweigh its own sums.
  const std::size_t rows = data.rows().block_rows();
  const std::optional<std::size_t> entries = data.statistics().entries_in(rows);
  const std::size_t most = entries
                               ? sparse_slices(*entries, data.columns())
                               : std::clamp<std::size_t>(rows / (8192 / sizeof(T)), 2, most_slices);
  const Slices slices(rows, row_cost(data.statistics().template row_bytes<T>(), Want::loss), most);
  slice_sums_ = SliceSums(slices.count(), sums_.size());
  if (!entries || !data.statistics().dense_columns.empty()) return;
  for (std::size_t slice = 0; slice < slices.count(); ++slice) paired_.emplace_back(data.columns());
}

/// A row's work, as bytes to read. An exponential and a logarithm count for some.
template <Real T>
std::size_t LossSweep<T>::row_cost(std::size_t row_bytes, Want want) const {
  return row_bytes + (transcendental_ && want != Want::product ? 32 : 2) * sizeof(T);
}

template <Real T>
std::span<const double> LossSweep<T>::run(Predictors<T> predictors, LossSpec<T> loss, Want want) {
  if (classes_) {
    return want == Want::product ? classes_->gram_product(predictors)
                                 : classes_->loss(predictors, want != Want::loss);
  }
  loss.weight_scale = static_cast<T>(data_.statistics().weight_scale);
  loss.proportions = proportions_;
  const bool product = want == Want::product || want == Want::hessian_product;
  if (product) loss.index = Loss(Squared{}).index();
  if (want == Want::hessian_product) loss.weight_scale = 1;
  if (want == Want::curvatures && curvatures_.empty())  // A chunk's last vector may overhang.
    curvatures_ = Buffer<T>(data_.statistics().local_rows + padded<T>(1));
  std::ranges::fill(sums_, 0.0);
  const bool may_pair =
      want != Want::loss && want != Want::diagonal && predictors[0].centred.count == 0;
  const std::span paired(paired_.data(), may_pair ? paired_.size() : 0);
  parallel_for({paired.size(), paired.size() * sums_.size() * entry_work}, data_.threads(),
               [&](std::size_t slice, auto) { paired[slice].start(predictors[0]); });

  data_.rows().for_each([&](const RowBlock<T>& block, std::size_t first_row) {
    const SparseDesign<T>* sparse = block.x->sparse();
    const bool pairing = !paired.empty() && sparse->compressed().view().dense_columns() == 0;
    // Pairs last through all the chunks, so a short one can afford as many slices as there are.
    const std::size_t most = pairing ? paired.size() : block.x->most_row_slices(block.rows());
    const Slices slices(block.rows(), row_cost(block.x->row_bytes(), want),
                        std::min(slice_sums_.capacity(), most));
    const auto add_slice = [&](std::size_t slice, double* sums) {
      const RowBlock<T> part = block.slice(slices.first(slice), slices.size(slice));
      T* kept = advanced(curvatures_.data(), first_row + slices.first(slice));
      if (want == Want::diagonal)
        return sparse->add_squares(part.range, centring_of(predictors[0]), kept, sums);
      Labels<T> labels = part.labels();
      if (product) labels.targets = labels.offsets = nullptr;
      if (want == Want::hessian_product) labels.weights = kept;
      T* curvatures = want == Want::curvatures ? kept : nullptr;
      if (pairing)
        return paired[slice].sweep(sparse->compressed(), part.range, labels, loss, curvatures);
      block.x->sweep(part.range, labels, predictors, loss,
                     {sums + sums_.size() - 1, want == Want::loss ? nullptr : sums, curvatures});
    };
    if (pairing) {
      parallel_for(slices.tasks(), data_.threads(),
                   [&](std::size_t slice, auto) { add_slice(slice, nullptr); });
    } else {
      slice_sums_.add(slices, 1, data_.threads(), sums_,
                      [&](std::size_t slice, auto, auto, double* sums) { add_slice(slice, sums); });
    }
  });
  for (const PairedSums<T>& part : paired) part.add_to(sums_);
  data_.rows().sum_over_ranks(sums_);
  const double share = 1 / data_.statistics().total_weight;
  for (double& sum : sums_) sum *= share;
  return sums_;
}

template class LossSweep<float>;
template class LossSweep<double>;

}  // namespace descent::detail
