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

  /// Each step of a later row's reading waits for the last: its offset, its entries, and then its
  /// elements of a vector. These ask memory for them in turn. The entries come in two halves,
  /// since a long row's requests would fill the queue, and stall the arithmetic between them.
  void request_first_half(std::size_t turn) const {
    if (turn + offsets_ahead >= visit.prefetchable) return;
    const std::size_t later = visit.order[turn + offsets_ahead];
    x.request_offset(later);
    prefetch(labels.targets, later);
    if (labels.weights != nullptr) prefetch(labels.weights, later);
    if (labels.offsets != nullptr) prefetch(labels.offsets, later);
    x.request_indices(visit.order[turn + entries_ahead]);
  }

  void request_second_half(std::size_t turn) const {
    if (turn + offsets_ahead < visit.prefetchable)
      x.request_values(visit.order[turn + entries_ahead]);
  }

  void request_elements(std::size_t turn, const auto* vector) const {
    if (turn + elements_ahead < visit.count) x.request_elements(row(turn + elements_ahead), vector);
  }

  static constexpr std::size_t offsets_ahead = 16;
  static constexpr std::size_t entries_ahead = 5;
  static constexpr std::size_t elements_ahead = 2;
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
