#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "data/statistics.hpp"
#include "runtime/dispatch.hpp"

// What each method costs, in gradient passes. Choices must not depend on timing, so these follow
// from sizes and the instruction set alone.

namespace descent::detail {

/// Multiply-adds for each value of X that take as long as a gradient pass does. Wider vectors
/// speed up arithmetic more than reading.
inline double arithmetic_in_a_pass() {
  return 4 + static_cast<double>(active_kernels<double>().lanes);
}

/// Forming the Gram matrix of `size` vectors of `length` values, and factoring it, where a pass
/// reads those vectors.
inline double gram_passes(double size, double length) {
  return size / 2 * (1 + size / length / 2) / arithmetic_in_a_pass();
}

/// The same for the first time, when the system must also hand out pages, and caches are cold.
inline double first_gram_passes(double size, double length) {
  return 4 * gram_passes(size, length) / 3 + 40 * size / length;
}

/// The Hessian of about as many rows as there are columns.
inline double sample_passes(double rows, double columns) {
  return first_gram_passes(columns, columns) * columns / rows;
}

/// Forming and factoring XᵀX from sparse rows. A pass is two scalar steps for each entry, and a
/// factor's arithmetic is some twenty times as quick.
inline double sparse_gram_passes(double rows, double columns, double entries) {
  return 1 + entries / rows / 4 + columns * columns * (8 + columns / 120) / (2 * (entries + rows));
}

/// The rows' Gram matrix, which is formed from dense tiles.
inline double sparse_row_gram_passes(double rows, double columns, double entries) {
  return (rows * rows * (columns + rows / 3) / 40 + columns * (rows + entries / 256)) /
         (2 * (entries + rows));
}

inline double hessian_passes(const Statistics& statistics) {
  if (statistics.sparse) {
    return sparse_gram_passes(static_cast<double>(statistics.rows),
                              static_cast<double>(statistics.columns),
                              static_cast<double>(statistics.entries));
  }
  return gram_passes(static_cast<double>(statistics.columns), static_cast<double>(statistics.rows));
}

/// The steps that L-BFGS needs for a relative gap, at best: on independent columns, where by the
/// Marchenko–Pastur law each shrinks the gap by the ratio of X's sides.
inline double lbfgs_steps(double rows, double columns, double gap) {
  return 2 + std::log(gap) / -std::abs(std::log(rows / columns));
}

/// One such step: its pass, and its work on vectors, which costs as much as so many rows. A
/// conjugate step has less of both.
inline double lbfgs_step_passes(double rows, bool conjugate) {
  return conjugate ? 0.6 + 50 / rows : 1 + 150 / rows;
}

/// Past this many columns in a working set, a dozen Gram matrices of the rows cost less than one of
/// theirs.
inline std::size_t most_working_columns(const Statistics& statistics) {
  return std::max<std::size_t>(4 * statistics.rows, 256);
}

/// Memory that a fit may take however small its data is.
inline constexpr std::size_t spare_bytes = std::size_t{128} << 20;

}  // namespace descent::detail
