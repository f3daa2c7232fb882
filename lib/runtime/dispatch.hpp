#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <descent/data.hpp>

#include <limits>
#include <span>

#include "kernels/table.hpp"

namespace descent::detail {

/// The tables that this CPU can run, narrowest first.
std::span<const KernelTable* const> supported_tables();

/// The table called `name`, or the widest if that is null or empty. Throws Error if there is none.
const KernelTable& choose_table(const char* name);

/// The table that DESCENT_ISA chose at first use.
const KernelTable& active_table();

template <Real T>
const Kernels<T>& kernels_of(const KernelTable& table) {
  if constexpr (std::same_as<T, float>) {
    return table.for_float;
  } else {
    return table.for_double;
  }
}

template <Real T>
const Kernels<T>& active_kernels() {
  return kernels_of<T>(active_table());
}

template <Real T>
DenseBlock<T> to_block(const MatrixView<T>& x, const T* targets = nullptr,
                       const T* weights = nullptr) {
  return {x.data, x.rows, x.columns, x.stride, x.layout == Layout::row_major, targets, weights};
}

template <Real T>
DenseBlock<T> to_block(const Data<T>& data) {
  return to_block(data.features, data.targets.data(),
                  data.weights.empty() ? nullptr : data.weights.data());
}

/// A power of two that brings a weight near 1.
template <Real T>
T weight_scale_for(T weight) {
  if (!(weight > 0 && std::isfinite(weight))) return 1;
  return std::ldexp(T{1}, -std::max(std::ilogb(weight), std::numeric_limits<T>::min_exponent));
}

}  // namespace descent::detail
