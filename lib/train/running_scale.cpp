#include "train/running_scale.hpp"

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
      pivots_(padded<T>(columns) + 1),
      sums_(pivots_.size()),
      squares_(pivots_.size()),
      means_(remembered * (columns + 1)),
      deviations_(means_.size()) {}

template <Real T>
bool RunningScale<T>::add(const T* row, T target) {
  const std::size_t last = pivots_.size() - 1;
  if (filled_ == 0) {
    std::copy_n(row, columns_, pivots_.begin());
    pivots_[last] = target;
  }
  kernels_.row_moments(row, columns_, pivots_.data(), sums_.data(), squares_.data());
  const T offset = target - pivots_[last];
  sums_[last] += offset;
  squares_[last] += offset * offset;
  if (++filled_ < length()) return false;
  end_window();
  return true;
}

template <Real T>
void RunningScale<T>::end_window() {
  const double share = 1 / static_cast<double>(filled_);
  for (std::size_t j = 0; j <= columns_; ++j) {
    const std::size_t at = j < columns_ ? j : pivots_.size() - 1;
    const double offset = std::exchange(sums_[at], T{0}) * share;
    const double variance = std::exchange(squares_[at], T{0}) * share - offset * offset;
    // A window that overflowed repeats the one before it.
    double* means = &means_[remembered * j];
    remember(means, std::isfinite(variance) ? pivots_[at] + offset : means[0]);
    if (std::isfinite(variance) && variance > std::numeric_limits<T>::min()) {
      remember(&deviations_[remembered * j], std::sqrt(variance));
    }
  }
  filled_ = 0;
  ++windows_;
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
  archive.fields(windows_, pivots_, sums_, squares_, means_, deviations_);
  archive.bounded(filled_, longest_window);
}

template class RunningScale<float>;
template class RunningScale<double>;

}  // namespace descent::detail
