#pragma once

#include <cstdint>
#include <descent/cluster.hpp>
#include <descent/data.hpp>
#include <span>
#include <vector>

#include "data/design.hpp"

namespace descent::detail {

/// A copy of some columns of sparse rows, in double.
template <Real T>
class SparseSubset {
 public:
  SparseSubset(std::size_t all_columns, std::span<const std::size_t> columns);

  void clear();
  void append(const RowBlock<T>& block, bool only_with_weight);

  /// For a rank whose rows have no offsets, where others have some.
  void complete_offsets() { rows_.offsets.resize(rows_.targets.size()); }

  /// Gives every rank the rows of all, in order.
  void share_with(Cluster& cluster);

  [[nodiscard]] Data<double> data() const { return rows_.data(); }

 private:
  static constexpr std::uint32_t left_out = ~std::uint32_t{0};

  std::vector<std::uint32_t> places_;  ///< Of each of the whole matrix's columns.
  Dataset<double> rows_;
};

}  // namespace descent::detail
