#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "data/rows.hpp"
#include "data/statistics.hpp"

namespace descent::detail {

/// One data set's checks, statistics and XᵀX. They are made once, and serve any number of fits of
/// the same loss, one at a time.
template <Real T>
class PreparedData {
 public:
  /// One pass. Throws Error on bad data. `threads` is as in Options.
  PreparedData(Rows<T> rows, const TargetDomain& targets, bool with_products, std::size_t threads);

  [[nodiscard]] Rows<T>& rows() { return rows_; }
  [[nodiscard]] std::size_t columns() const { return statistics_.columns; }
  [[nodiscard]] const Statistics& statistics() const { return statistics_; }
  [[nodiscard]] std::size_t threads() const { return threads_; }

  /// For sparse data, the share of the rows in which each column has an entry. The first call takes
  /// a pass.
  const std::vector<float>& fills();

  /// A hash of this rank's values and their places, whatever the layout or chunks. One pass.
  std::uint64_t content_hash();

 private:
  Rows<T> rows_;
  std::size_t threads_;
  Statistics statistics_;
  std::vector<float> fills_;
};

}  // namespace descent::detail
