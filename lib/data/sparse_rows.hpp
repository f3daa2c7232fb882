#pragma once

#include <algorithm>
#include <cstddef>

#include "data/compressed_rows.hpp"
#include "data/design.hpp"

namespace descent::detail {

/// Sparse rows for the stochastic rules, which read them in place.
template <Real T>
struct SparseRows {
  CompressedRows<T> x;
  Labels<T> labels;  ///< From the first row of `x`.
  Selection visit;
  std::size_t first = 0;  ///< Where to start if there is no order.

  [[nodiscard]] std::size_t row(std::size_t turn) const {
    return visit.order == nullptr ? first + turn : visit.order[turn];
  }

  /// Asks memory for what later turns will read: a row's offset, and when that has come, its
  /// entries.
  void request_after(std::size_t turn) const {
    constexpr std::size_t offsets_ahead = 16;
    constexpr std::size_t entries_ahead = 4;
    if (turn + offsets_ahead >= visit.prefetchable) return;
    const std::size_t later = visit.order[turn + offsets_ahead];
    x.request_offset(later);
    __builtin_prefetch(labels.targets + later);
    if (labels.weights != nullptr) __builtin_prefetch(labels.weights + later);
    x.request_entries(visit.order[turn + entries_ahead]);
  }
};

/// The turns from `first` on, at most `count` of them.
template <Real T>
SparseRows<T> subrange(SparseRows<T> rows, std::size_t first, std::size_t count) {
  rows.first += first;
  if (rows.visit.order != nullptr) rows.visit.order += first;
  rows.visit.count = count;
  rows.visit.prefetchable -= std::min(first, rows.visit.prefetchable);
  return rows;
}

}  // namespace descent::detail
