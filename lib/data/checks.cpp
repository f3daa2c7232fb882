#include "data/checks.hpp"

#include <cmath>

#include "runtime/memory.hpp"
#include "runtime/require.hpp"

namespace descent::detail {

template <Real T>
void check_shape(const MatrixView<T>& x) {
  const std::size_t columns = x.dense_columns();
  if (x.rows == 0 || columns == 0) return;
  if (x.data == nullptr) throw Error("the features are a null pointer");
  const bool by_column = x.layout == Layout::column_major;
  require(x.stride >= (by_column ? x.rows : columns), "stride", static_cast<double>(x.stride),
          by_column ? "at least the number of rows" : "at least the number of columns");
  checked_product(checked_product(x.stride, sizeof(T)), by_column ? columns : x.rows);
}

template <Real T>
void check_shape(const Data<T>& data) {
  check_shape(data.features);
  const auto require_one_a_row = [&](const char* field, std::size_t size) {
    if (size == data.rows()) return;
    throw Error("there are " + std::to_string(size) + " " + field + " for " +
                std::to_string(data.rows()) + " rows; their sizes must match");
  };
  require_one_a_row("targets", data.targets.size());
  if (!data.weights.empty()) require_one_a_row("weights", data.weights.size());
  if (!data.offsets.empty()) require_one_a_row("offsets", data.offsets.size());
}

template <Real T>
void check_offsets(std::span<const T> offsets) {
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (!std::isfinite(offsets[i]))
      throw Error({.row = i}, "the offset is " + to_text(offsets[i]) + "; it must be finite");
  }
}

void check_rows(std::span<const std::size_t> indices, std::size_t rows) {
  for (const std::size_t index : indices) {
    if (index < rows) continue;
    reject("a row index in the order", static_cast<double>(index),
           "below the number of rows, " + std::to_string(rows));
  }
}

template <Real T>
void reject_bad_values(const RowBlock<T>& block, const Range& domain, std::size_t first_row) {
  for (std::size_t i = 0; i < block.rows(); ++i) {
    const auto require_in = [&](const Range& range, const char* field, T value,
                                std::optional<std::size_t> column = {}) {
      if (range.contains(value)) return;
      throw Error({first_row + i, column}, std::string(field) + " is " + to_text(value) +
                                               "; it must be " + std::string(range.words));
    };
    block.x->for_each_entry(block.slice(i, 1).range, [&](auto, std::size_t column, T value) {
      require_in(any_number, "the feature", value, column);
    });
    require_in(any_number, "the target", block.targets[i]);
    require_in(domain, "the target", block.targets[i]);
    if (!block.weights.empty()) require_in(not_negative, "the weight", block.weights[i]);
  }
}

template void check_shape(const MatrixView<float>&);
template void check_shape(const MatrixView<double>&);
template void check_shape(const Data<float>&);
template void check_shape(const Data<double>&);
template void check_offsets(std::span<const float>);
template void check_offsets(std::span<const double>);
template void reject_bad_values(const RowBlock<float>&, const Range&, std::size_t);
template void reject_bad_values(const RowBlock<double>&, const Range&, std::size_t);

}  // namespace descent::detail
