#include "solvers/online/window_fit.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/vectors.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {
namespace {

/// A sum that has fallen to this share of its peak has lost as many digits.
constexpr double least_share = 1e-4;

}  // namespace

WindowFit::WindowFit(std::size_t columns, std::size_t capacity, bool intercept)
    : fit_(columns, false),
      intercept_(intercept),
      capacity_(capacity),
      ring_(checked_product(capacity, columns + 2)),
      stride_(spread_stride<double>(capacity)),
      panel_(checked_product(stride_, columns + 1)),
      value_errors_(columns),
      remainder_errors_(columns) {
  redundant_.reserve(columns);
  std::ranges::fill(fit_.ceilings(), HUGE_VAL);
}

template <Real T>
void WindowFit::add(const T* row, double target, double weight) {
  noise_ = data_noise<T>;
  if (count_ == capacity_) drop();
  double* kept = stored(count_++);
  std::copy_n(row, columns(), kept);
  kept[columns()] = target;
  kept[columns() + 1] = weight;
  change(kept, 1);
}

void WindowFit::drop() {
  stale_ |= drops_left_-- <= 1;
  change(stored(0), -1);
  first_ = first_ + 1 == capacity_ ? 0 : first_ + 1;
  --count_;
}

void WindowFit::change(const double* row, double sign) {
  const double weight = sign * row[columns() + 1];
  stale_ |= fragile_;
  if (stale_ || weight == 0) return;
  const double target = row[columns()];
  const Projection found = fit_.project(row);
  const double growth = 1 + weight * found.variance;
  determinant_ = std::min(1.0, determinant_ * growth);
  target_squares_ += weight * (target - target_origin_) * (target - target_origin_);
  peak_target_squares_ = std::max(peak_target_squares_, target_squares_);
  // A row that outweighs all the others costs digits on its way in too.
  stale_ = !(determinant_ > least_share && growth < 1 / least_share / least_share &&
             target_squares_ >= least_share * least_share * peak_target_squares_);
  for (const std::size_t j : redundant_)
    stale_ |= weight * fit_.unexplained(j) * fit_.unexplained(j) > remainder_errors_[j];
  if (!stale_) fit_.correct(weight * (target - found.margin) / growth, weight, 1);
}

/// Fills the panel with the weighted columns less their means, and returns the target's mean.
double WindowFit::load_columns() {
  const std::size_t target = columns();
  double total = 0;
  const double* origin = nullptr;  // Sums about a row's own values keep a constant column exact.
  for (std::size_t i = 0; i < count_; ++i) {
    total += stored(i)[target + 1];
    if (stored(i)[target + 1] > 0) origin = stored(i);
  }
  stale_ = origin == nullptr;
  fit_.intercept_variance = intercept_ && !stale_ ? 1 / total : 0;
  target_origin_ = intercept_ && !stale_ ? origin[target] : 0;

  const Span means = fit_.means();
  std::ranges::fill(means, 0);
  double mean_target = 0;
  target_squares_ = 0;
  for (std::size_t i = 0; origin != nullptr && i < count_; ++i) {
    const double* row = stored(i);
    const double share = row[target + 1] * fit_.intercept_variance;
    for (std::size_t j = 0; j < target; ++j) means[j] += share * (row[j] - origin[j]);
    const double offset = row[target] - target_origin_;
    mean_target += share * offset;
    target_squares_ += row[target + 1] * offset * offset;
  }
  if (intercept_ && origin != nullptr) axpy(1, {origin, target}, means);
  mean_target += target_origin_;

  for (std::size_t i = 0; i < count_; ++i) {
    const double* row = stored(i);
    const double root = std::sqrt(row[target + 1]);
    for (std::size_t j = 0; j < target; ++j) panel_[j * stride_ + i] = root * (row[j] - means[j]);
    panel_[target * stride_ + i] = root * (row[target] - mean_target);
  }
  for (std::size_t j = 0; j < target; ++j) {
    const ConstSpan column(&panel_[j * stride_], count_);
    value_errors_[j] = noise_ * noise_ * (total * means[j] * means[j] + dot(column, column));
  }
  return mean_target;
}

/// Modified Gram–Schmidt, which unlike XᵀX keeps the digits of nearly dependent columns. U records
/// what each column has become.
void WindowFit::solve() {
  const double mean_target = load_columns();
  const auto column = [&](std::size_t j) { return Span(panel_.data() + j * stride_, count_); };
  const Span variances = fit_.variances();
  const Span coefficients = fit_.coefficients();
  std::ranges::fill(coefficients, 0);
  redundant_.clear();

  // Takes the finished columns out of column j, and the same multiples of U's columns out of
  // `record`.
  const auto orthogonalise = [&](std::size_t j, Span record) {
    for (std::size_t i = 0; i < j; ++i) {
      if (variances[i] == 0) continue;
      const double share = dot(column(i), column(j)) * variances[i];
      axpy(-share, column(i), column(j));
      axpy(-share, fit_.triangle_column(i), record);
    }
  };
  const std::size_t most_rank = count_ - (intercept_ && count_ != 0 ? 1 : 0);
  fragile_ = false;
  for (std::size_t j = 0; j < columns(); ++j) {
    const Span record = fit_.triangle_column(j);
    std::ranges::fill(record.first(j), 0);
    orthogonalise(j, record);
    const double left = dot(column(j), column(j));
    double rounding = 0;
    for (std::size_t i = 0; i <= j; ++i)
      rounding += i == j || variances[i] != 0 ? record[i] * value_errors_[i] * record[i] : 0;
    const bool sound =
        left > rounding && j - redundant_.size() < most_rank && std::isfinite(1 / left);
    variances[j] = sound ? 1 / left : 0;
    remainder_errors_[j] = rounding;
    if (!sound) redundant_.push_back(j);
    // A row's part in the remainder is found in double, whatever the rows' own type.
    fragile_ |=
        sound && std::sqrt(left) * least_share < std::sqrt(rounding) * data_noise<double> / noise_;
  }
  orthogonalise(columns(), coefficients);
  for (double& coefficient : coefficients) coefficient = 0 - coefficient;
  fit_.intercept = mean_target - dot(coefficients, fit_.means());

  drops_left_ = count_;
  determinant_ = 1;
  peak_target_squares_ = target_squares_;
}

template void WindowFit::add(const float*, double, double);
template void WindowFit::add(const double*, double, double);

}  // namespace descent::detail
