#include "solvers/online/recursive_fit.hpp"

#include <algorithm>

namespace descent::detail {
namespace {

/// Where column j of U starts, in the layout that Recursion describes.
std::size_t column_start(std::size_t j) {
  const std::size_t height = round_up(j + 1, triangle_step);
  return checked_product(height, height - triangle_step) / 2 + j % triangle_step * height;
}

}  // namespace

RecursiveFit::RecursiveFit(std::size_t columns, bool diagonal)
    : coefficients_(columns),
      means_(columns),
      variances_(columns),
      ceilings_(columns),
      triangle_(diagonal ? 0 : column_start(round_up(columns + 1, triangle_step))),
      centred_(columns),
      whitened_(diagonal ? 0 : columns),
      multipliers_(diagonal ? 0 : columns),
      trends_(diagonal ? columns : 0),
      state_{columns,           coefficients_.data(), means_.data(),
             variances_.data(), ceilings_.data(),     triangle_.data(),
             centred_.data(),   whitened_.data(),     multipliers_.data(),
             trends_.data()} {
  for (std::size_t j = 0; !diagonal && j < columns; ++j) triangle_column(j).back() = 1;
}

std::span<double> RecursiveFit::triangle_column(std::size_t j) {
  return {&triangle_[column_start(j)], j + 1};
}

void RecursiveFit::reset_column(std::size_t j, double variance) {
  variances_[j] = variance;
  if (diagonal()) return void(trends_[j] = 0);
  std::ranges::fill(triangle_column(j).first(j), 0);
  for (std::size_t later = j + 1; later < columns(); ++later) triangle_column(later)[j] = 0;
}

// The penalty is a row with 1 in this column, nothing for the intercept, and a target of 0.
void RecursiveFit::penalise(std::size_t j, double weight, bool moves) {
  std::ranges::fill(centred_, 0);
  centred_[j] = 1;
  const double variance = table_.for_double.project(state_, nullptr).variance;
  const double step = moves ? -weight * coefficients_[j] / (1 + weight * variance) : 0;
  intercept -= table_.correct(state_, {.step = step, .information = weight});
}

// The intercept makes up for the coefficients' rounding at the means, where the rows are.
template <Real T>
T RecursiveFit::snapshot(std::span<T> coefficients) const {
  std::ranges::transform(coefficients_, coefficients.begin(),
                         [](double value) { return static_cast<T>(value); });
  double lost = 0;
  for (std::size_t j = 0; std::same_as<T, float> && j < columns(); ++j)
    lost += (coefficients_[j] - coefficients[j]) * means_[j];
  return static_cast<T>(intercept + lost);
}

void RecursiveFit::transfer_model(Archive& archive) {
  archive.field("model.coefficients", coefficients_);
  archive.field("model.intercept", intercept);
  archive.field("model.means", means_);
}

void RecursiveFit::transfer_curvature(Archive& archive) {
  archive.field("filter.intercept_variance", intercept_variance);
  archive.field("filter.variances", variances_);
  archive.field("filter.ceilings", ceilings_);
  archive.field("filter.triangle", triangle_);
  archive.field("filter.trends", trends_);
  archive.field("filter.intercept_trend", intercept_trend_);
}

template float RecursiveFit::snapshot(std::span<float>) const;
template double RecursiveFit::snapshot(std::span<double>) const;

}  // namespace descent::detail
