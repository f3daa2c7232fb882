#pragma once

#include <cstddef>
#include <descent/data.hpp>
#include <vector>

#include "data/prepared_data.hpp"
#include "data/sparse_subset.hpp"

namespace descent::detail {

/// Some columns of prepared data, in double. It must outlive the Rows that it gives, and the data
/// must outlive it.
template <Real T>
class ColumnSubset {
 public:
  /// The columns must rise.
  ColumnSubset(PreparedData<T>& data, std::vector<std::size_t> columns)
      : data_(data), columns_(std::move(columns)) {
    if (data.statistics().sparse) sparse_.emplace(data.columns(), columns_);
  }

  [[nodiscard]] const std::vector<std::size_t>& columns() const { return columns_; }

  /// What a copy of every rank's rows would take.
  [[nodiscard]] std::size_t bytes() const;

  /// A copy of every rank's rows that have weight, in each rank's memory. One pass.
  Rows<double> gathered();

  /// This rank's rows, through a small buffer.
  Rows<double> streamed();

 private:
  [[nodiscard]] std::optional<RowBlock<T>> chunk(std::size_t index);
  Data<double> gather_dense();
  Data<double> gather_sparse();
  void copy(const RowBlock<T>& block, std::size_t first);
  void reserve(std::size_t rows);
  [[nodiscard]] Data<double> view(std::size_t rows) const;

  PreparedData<T>& data_;
  std::vector<std::size_t> columns_;
  Matrix<double> values_;                  ///< The columns, then the targets, weights and offsets.
  std::optional<SparseSubset<T>> sparse_;  ///< In place of those.
};

}  // namespace descent::detail
