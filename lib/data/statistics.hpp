#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "data/rows.hpp"
#include "data/target_domain.hpp"
#include "linalg/square.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

/// In deviations. A sparse column whose mean is this far out has zeros in under 2% of its rows, and
/// would lose digits without a centre.
inline constexpr double far_from_zero = 7;

/// What one pass finds out about the rows of all ranks. Entries follow the columns [x, 1, y].
struct Statistics {
  std::size_t columns = 0;
  std::size_t rows = 0;
  std::size_t rows_with_weight = 0;
  std::size_t local_rows = 0;
  bool weighted = false;

  bool has_row_offsets = false;  ///< On any rank, and not yet taken from the targets.
  bool sparse = false;
  std::size_t entries = 0;                 ///< The values that are stored, in any column.
  std::vector<std::size_t> dense_columns;  ///< Among sparse ones.

  /// Gives the weights a mean of 1. Exact in the data's type.
  double weight_scale = 1;
  double total_weight = 0;  ///< After scaling.

  std::vector<double> centres;     ///< The means rounded to the data's type; 0 for the ones.
  std::vector<double> offsets;     ///< Each mean less its centre.
  std::vector<double> deviations;  ///< Exactly 0 for a constant column.

  /// The nearest to zero of a few of each column's values in this process. Unlike a mean, which one
  /// far value drags away, it costs the ordinary values no digits as a centre.
  std::vector<double> small_values;

  /// Mean products of the columns less their centres, in the lower triangle; if asked for.
  Square products;
  std::vector<double> target_products;  ///< Those of each feature with the target, always.

  double cancellation = 1;  ///< The most that centring has magnified the rounding in a sum.

  double typical_target = 0;  ///< One of the targets, unlikely to be an outlier.
  double perfect_loss = 0;
  double row_offset_size = 0;  ///< Their mean absolute value.

  /// How many entries so many rows typically hold, if they are sparse.
  [[nodiscard]] std::optional<std::size_t> entries_in(std::size_t count) const {
    return sparse ? std::optional(count * divide_up(entries, rows)) : std::nullopt;
  }

  /// As Design::row_bytes, over all the rows.
  template <Real T>
  [[nodiscard]] std::size_t row_bytes() const {
    return sparse ? divide_up(entries, rows) * entry_work : columns * sizeof(T);
  }

  [[nodiscard]] std::size_t ones() const { return columns; }
  [[nodiscard]] std::size_t target() const { return columns + 1; }
  [[nodiscard]] double mean(std::size_t j) const { return centres[j] + offsets[j]; }
};

/// Checks the rows and sums them up, in one pass unless the first guess at a centre was far off.
/// Throws Error for bad data, naming the place.
template <Real T>
Statistics take_statistics(Rows<T>& rows, const TargetDomain& targets, bool with_products,
                           std::size_t threads);

}  // namespace descent::detail
