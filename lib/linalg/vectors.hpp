#pragma once

#include <array>
#include <span>
#include <vector>

#include "runtime/dispatch.hpp"

namespace descent::detail {

using Vector = std::vector<double>;
using Span = std::span<double>;
using ConstSpan = std::span<const double>;

inline double dot(ConstSpan x, ConstSpan y) {
  return active_kernels<double>().dot(x.data(), y.data(), x.size());
}

/// Σ weights[j] x[j]².
inline double weighted_square(ConstSpan x, ConstSpan weights) {
  std::array<double, 4> sums{};  // Apart, so that no addition waits for the last.
  std::size_t j = 0;
  for (; j + sums.size() <= x.size(); j += sums.size()) {
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += x[j + k] * weights[j + k] * x[j + k];
  }
  for (; j < x.size(); ++j) sums[0] += x[j] * weights[j] * x[j];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// y += a x, over x's length.
inline void axpy(double a, ConstSpan x, Span y) {
  active_kernels<double>().axpy(a, x.data(), y.data(), x.size());
}

}  // namespace descent::detail
