#pragma once

#include <cstddef>

#include "data/parameter_shape.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

/// Where the update loops keep each parameter. For one output that is as its shape has it. For
/// several, dense rows want each output's padded, and sparse rows each feature's side by side.
/// The places that are left over hold zeros. No instruction set changes it, so checkpoints travel.
struct ParameterLayout {
  ParameterShape shape;
  std::size_t feature_stride = 1;
  std::size_t output_stride = shape.per_output();
  std::size_t size = shape.size();

  template <Real T>
  static ParameterLayout for_rows(ParameterShape shape, bool sparse) {
    if (shape.outputs == 1) return {shape};
    if (sparse) return {shape, shape.outputs, 1, shape.size() + padded<T>(1)};
    const std::size_t stride = padded<T>(shape.per_output());
    return {shape, 1, stride, checked_product(stride, shape.outputs)};
  }

  /// Calls visit(index, place) for each parameter, with its index in the shape.
  void for_each(auto visit) const {
    if (shape.outputs == 1) {  // So that it may become vector code.
      for (std::size_t j = 0, count = size; j < count; ++j) visit(j, j);
      return;
    }
    for (std::size_t k = 0; k < shape.outputs; ++k) {
      for (std::size_t j = 0; j < shape.per_output(); ++j)
        visit(shape.index(j, k), j * feature_stride + k * output_stride);
    }
  }
};

}  // namespace descent::detail
