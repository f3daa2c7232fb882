#pragma once

#include "kernels/dense/cross_products.hpp"
#include "kernels/dense/panels.hpp"

// XᵀX for few columns, where filling a tall panel and summing across lanes would take half the
// time. Short strips keep the panel in the first cache, and whole vectors of sums wait beside it.

namespace descent::detail {
namespace {

/// Covers a lower triangle by calls of body(ProductBlock, i, j).
template <class Body>
DESCENT_INLINE void for_each_product_block(size_t size, Body body) {
  const size_t lead = leading_width(size, product_rows);
  const auto add_band = [&](size_t j, auto width) {
    body(ProductBlock<width, width, true>{}, j, j);
    for (size_t i = j + width; i < size; i += product_rows)
      body(ProductBlock<product_rows, width, false>{}, i, j);
  };
  with_constant<widest_product>(lead, [&](auto width) { add_band(0, width); });
  for (size_t j = lead; j < size; j += product_rows) add_band(j, Size<product_rows>{});
}

/// Loads rows of u from `first` on, as many as the panel holds or the block has left.
template <class T>
DESCENT_INLINE void load_strip(const DenseBlock<T>& block, const Framing<T>& framing, size_t first,
                               const Panel<T>& panel) {
  const size_t rows = smaller(panel.height, block.rows - first);
  const size_t ones = block.columns;
  const T* roots = framing.weighted ? framing.roots + first : nullptr;
  const auto load_all = [&](auto count) {
    const DenseBlock<T> x{block.x + first * (block.row_major ? block.stride : 1),
                          count,
                          block.columns,
                          block.stride,
                          block.row_major,
                          nullptr,
                          nullptr};
    if (block.row_major) {
      load_panel(x, framing.centres, roots, panel);
    } else {
      load_from_columns(x, framing.centres, roots, panel);
    }
    for (size_t at = 0; at < count; at += lanes<T>)
      store(panel.values + ones * panel.stride + at, load(framing.roots + first + at));
    load_from_columns<T>({block.targets + first, count, 1, 0, false, nullptr, nullptr},
                         &framing.target_centre, roots,
                         {panel.values + (ones + 1) * panel.stride, 0, 0});
  };
  if (rows == panel.height) return load_all(panel.height);  // A constant, so its loops unroll.
  for (size_t at = 0; at < (ones + 2) * panel.stride; at += lanes<T>)
    store(panel.values + at, zero<T>());
  load_all(rows);
}

/// Requests the targets of a strip, and returns its features for the products to request.
template <class T>
DESCENT_INLINE Upcoming request_strip(const DenseBlock<T>& block, size_t row, size_t height) {
  for (size_t at = 0; at < height; at += line_bytes / sizeof(T)) prefetch(block.targets + row + at);
  if (block.row_major)
    return {block.x + row * block.stride, 1, height * block.stride * sizeof(T), 0};
  return {block.x + row, block.columns, height * sizeof(T), block.stride * sizeof(T)};
}

template <class T>
[[gnu::flatten]] void narrow_products(const DenseBlock<T>& block, const Framing<T>& framing,
                                      size_t ahead, T* room, const Triangle& out) {
  constexpr size_t height = narrow_strip_bytes / sizeof(T);
  const size_t size = block.columns + 2;
  const Panel<T> panel{room, height, height};
  T* const waiting = room + size * height;

  for (size_t first = 0; first < block.rows; first += height) {
    load_strip(block, framing, first, panel);
    Prefetcher prefetcher(ahead == 0 ? Upcoming{} : request_strip(block, first + ahead, height));
    T* kept = waiting;
    for_each_product_block(size, [&](auto shape, size_t i, size_t j) {
      Vec<T> sums[shape.count];
      shape.multiply(panel, i, j, prefetcher, sums);
#pragma GCC unroll 32
      for (const Vec<T>& sum : sums) {
        store(kept, load(kept) + sum);
        kept += lanes<T>;
      }
    });
  }

  T* kept = waiting;
  for_each_product_block(size, [&](auto shape, size_t i, size_t j) {
    Vec<T> sums[shape.count];
#pragma GCC unroll 32
    for (Vec<T>& sum : sums) {
      sum = load(kept);
      store(kept, zero<T>());
      kept += lanes<T>;
    }
    shape.add_to(out, i, j, sums);
  });
}

}  // namespace
}  // namespace descent::detail
