#pragma once

#include "runtime/dispatch.hpp"

namespace descent::detail {

/// Whether a margin is itself the prediction, so that the loss sees only z − y.
inline bool in_target_units(LossKind loss) {
  return loss == LossKind::squared || loss == LossKind::huber;
}

/// The prediction for one margin, as the kernels make it for many.
template <Real T>
T mean_at(const Kernels<T>& kernels, LossKind loss, T margin) {
  if (in_target_units(loss)) return margin;
  T mean = 0;
  kernels.predict({.x = &margin,
                   .rows = 1,
                   .columns = 0,
                   .stride = 1,
                   .row_major = false,
                   .targets = nullptr,
                   .weights = nullptr},
                  {nullptr, nullptr, margin}, loss, {max_tile_rows, false}, &mean);
  return mean;
}

}  // namespace descent::detail
