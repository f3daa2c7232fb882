#include "solvers/online/running_scale.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace descent::detail {
namespace {

double median_of_three(const double* v) {
  return std::max(std::min(v[0], v[1]), std::min(std::max(v[0], v[1]), v[2]));
}

void remember(double* latest_first, double value) {
  latest_first[2] = std::exchange(latest_first[1], std::exchange(latest_first[0], value));
}

}  // namespace

template <Real T>
RunningScale<T>::RunningScale(std::size_t columns)
    : kernels_(active_kernels<T>()),
      columns_(columns),
      pivots_(padded<T>(columns) + 2),
      sums_(pivots_.size()),
      squares_(pivots_.size()),
      means_(remembered * (columns + 2)),
      deviations_(means_.size()),
      long_means_(columns),
      long_variances_(columns) {}

template <Real T>
bool RunningScale<T>::add(const T* row, T target, T weight) {
  const std::size_t after = pivots_.size() - 2;
  if (filled_ == 0) {
    std::copy_n(row, columns_, pivots_.begin());
    pivots_[after] = target;
  }
  kernels_.row_moments(row, columns_, pivots_.data(), sums_.data(), squares_.data());
  const T offset = target - pivots_[after];
  sums_[after] += offset;
  squares_[after] += offset * offset;
  sums_[after + 1] += weight;
  if (++filled_ < length()) return false;
  end_window();
  return true;
}

template <Real T>
void RunningScale<T>::end_window() {
  const double share = 1 / static_cast<double>(filled_);
  for (std::size_t j = 0; j < columns_ + 2; ++j) {
    const std::size_t at = j < columns_ ? j : j - columns_ + pivots_.size() - 2;
    const double offset = std::exchange(sums_[at], T{0}) * share;
    const double variance = std::exchange(squares_[at], T{0}) * share - offset * offset;
    // A window that overflowed repeats the one before it.
    double* means = &means_[remembered * j];
    remember(means, std::isfinite(variance) ? pivots_[at] + offset : means[0]);
    if (std::isfinite(variance) && variance > std::numeric_limits<T>::min()) {
      remember(&deviations_[remembered * j], std::sqrt(variance));
    }
  }
  const auto rows = static_cast<double>(std::exchange(filled_, 0));
  if (++windows_ < remembered && !ready()) return;

  remembered_rows_ = std::min(remembered_rows_ + rows, long_run);
  const double gain = rows / remembered_rows_;
  for (std::size_t j = 0; j < columns_; ++j) {
    const double change = mean(j) - long_means_[j];
    long_means_[j] += gain * change;
    long_variances_[j] = (1 - gain) * long_variances_[j] + (1 - gain) * gain * change * change;
  }
}

template <Real T>
double RunningScale<T>::spread(std::size_t j) const {
  const double wander = std::max(std::sqrt(long_variances_[j]), std::abs(mean(j) - long_means_[j]));
  return std::hypot(deviation(j), wander);
}

template <Real T>
double RunningScale<T>::mean(std::size_t j) const {
  return median_of_three(&means_[remembered * j]);
}

template <Real T>
double RunningScale<T>::deviation(std::size_t j) const {
  const double* latest_first = &deviations_[remembered * j];
  return latest_first[1] == 0 ? latest_first[0] : median_of_three(latest_first);
}

template <Real T>
void RunningScale<T>::transfer(Archive& archive) {
  archive.field("scale.windows", windows_);
  archive.field("scale.remembered_rows", remembered_rows_);
  archive.field("scale.pivots", pivots_);
  archive.field("scale.sums", sums_);
  archive.field("scale.squares", squares_);
  archive.field("scale.means", means_);
  archive.field("scale.deviations", deviations_);
  archive.field("scale.long_means", long_means_);
  archive.field("scale.long_variances", long_variances_);
  archive.bounded("scale.filled", filled_, longest_window);
}

template class RunningScale<float>;
template class RunningScale<double>;

}  // namespace descent::detail
