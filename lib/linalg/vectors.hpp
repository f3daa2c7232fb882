#pragma once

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

/// y += a x, over x's length.
inline void axpy(double a, ConstSpan x, Span y) {
  active_kernels<double>().axpy(a, x.data(), y.data(), x.size());
}

}  // namespace descent::detail
