#include "objective/column_sweep.hpp"

#include <algorithm>

#include "objective/row_terms.hpp"
#include "runtime/threads.hpp"

namespace descent::detail {
namespace {

/// With fewer, a slice's own margins would be a noticeable part of its work.
constexpr std::size_t least_slice_columns = 128;

}  // namespace

template <Real T>
bool ColumnSweep<T>::suits(const Problem<T>& problem) {
  const Rows<T>& rows = problem.data().rows();
  const DenseDesign<T>* x = rows.local() ? rows.in_memory()->x->dense() : nullptr;
  return x != nullptr && problem.shape().outputs == 1 && x->suits_column_passes();
}

template <Real T>
ColumnSweep<T>::ColumnSweep(Problem<T>& problem)
    : problem_(problem),
      rows_(*problem.data().rows().in_memory()),
      share_(1 / problem.statistics().total_weight),
      slices_(rows_.x->columns(), rows_.rows() * sizeof(T),
              std::min(most_slices, rows_.x->columns() / least_slice_columns)),
      gradient_(problem.size()),
      chosen_(problem.size()),
      coefficients_(problem.size()),
      margins_(rows_.rows()),
      partial_margins_(slices_.count() * spread_stride<T>(rows_.rows())),
      slopes_(rows_.rows()),
      curvatures_(rows_.rows()) {}

template <Real T>
double ColumnSweep<T>::loss_at(std::span<const T> margins) {
  const MeanTerms mean = find_row_terms(problem_, margins, slopes_.data(), curvatures_.data());
  intercept_slope() = mean.intercept_slope;
  return mean.loss;
}

template <Real T>
double ColumnSweep<T>::loss(ConstSpan theta) {
  const auto is_zero = [](double value) { return value == 0; };
  if (std::ranges::all_of(theta.first(theta.size() - 1), is_zero)) {
    std::ranges::copy(theta, chosen_.begin());
    std::ranges::fill(margins_, problem_.predictors(theta).front().bias);
  } else if (!std::ranges::equal(theta, chosen_)) {
    // The same pass as any other, so that the rounding does not depend on how θ was reached.
    run([&](std::size_t first, ConstSpan, Span entries) {
      std::ranges::copy(theta.subspan(first, entries.size()), entries.begin());
    });
  }
  return loss_at(margins_);
}

template <Real T>
double ColumnSweep<T>::slope_along(std::span<const T> changes) const {
  return active_kernels<T>().dot(slopes_.data(), changes.data(), changes.size()) * share_;
}

template <Real T>
double ColumnSweep<T>::curvature_along(std::span<const T> changes) const {
  double total = 0;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    if (curvatures_[i] > 0) total += double{curvatures_[i]} * changes[i] * changes[i];
  }
  return total * share_;
}

template <Real T>
void ColumnSweep<T>::run(Choose choose) {
  problem_.poll();
  const Scaling<T>& scaling = problem_.scaling();
  const std::size_t columns = scaling.columns();
  const auto choose_band = [&](ColumnRange band) {
    const std::size_t end = band.first + band.count;
    for (std::size_t j = band.first; j < end; ++j) gradient_[j] *= share_ * scaling.factors[j];
    const std::size_t count = band.count + (end == columns ? 1 : 0);  // The intercept is last.
    choose(band.first, ConstSpan(gradient_).subspan(band.first, count),
           Span(chosen_).subspan(band.first, count));
    for (std::size_t j = band.first; j < band.first + count; ++j)
      coefficients_[j] = static_cast<T>(chosen_[j] * scaling.factors[j]);
  };

  const LinearPredictor<T> predictor{coefficients_.data(),
                                     scaling.centred ? scaling.centres.data() : nullptr, 0};
  const std::size_t stride = spread_stride<T>(rows_.rows());
  parallel_for(slices_.tasks(), problem_.data().threads(), [&](std::size_t slice, auto) {
    const ColumnRange own{slices_.first(slice), slices_.size(slice)};
    T* margins = &partial_margins_[slice * stride];
    std::fill_n(margins, stride, T{0});
    std::fill_n(&gradient_[own.first], own.count, 0.0);
    rows_.x->dense()->pass_by_columns(own, slopes_.data(), gradient_.data(), choose_band, predictor,
                                      margins);
  });
  std::ranges::fill(margins_, coefficients_[columns]);
  for (std::size_t slice = 0; slice < slices_.count(); ++slice)
    active_kernels<T>().axpy(1, &partial_margins_[slice * stride], margins_.data(), rows_.rows());
  problem_.data().rows().count_pass();
}

template class ColumnSweep<float>;
template class ColumnSweep<double>;

}  // namespace descent::detail
