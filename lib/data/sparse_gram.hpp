#pragma once

#include <span>

#include "data/compressed_rows.hpp"
#include "data/design.hpp"

namespace descent::detail {

/// Adds a tile of sparse rows to uᵀu. The dense columns multiply each other in the vector kernels.
/// Each entry then adds one product with each of those, and with the entries before it in its row.
template <Real T>
class SparseGram {
 public:
  SparseGram(const CompressedRows<T>& x, const WeightedTile<T>& tile, TileScratch<T>& scratch,
             const Triangle& out)
      : x_(x), tile_(tile), scratch_(scratch), out_(out) {}

  /// As Design::add_gram.
  void add(std::span<const Combination<T>> combinations);

 private:
  using Term = typename TileScratch<T>::Term;

  [[nodiscard]] Centring<T> centring() const {
    return {tile_.framing.centres, tile_.framing.centred};
  }
  [[nodiscard]] std::size_t panel_place(std::size_t k) const;
  Panel<T> load_panel();
  void add_panel_products(const Panel<T>& panel, std::size_t width);
  void add_in_parts(std::size_t width);
  std::span<Term> whole_row(std::size_t i, std::span<const Combination<T>> combinations);
  static void sort_by_column(std::span<Term> terms);
  void add_pairs(std::span<Term> terms);

  const CompressedRows<T>& x_;
  const WeightedTile<T>& tile_;
  TileScratch<T>& scratch_;
  Triangle out_;
};

}  // namespace descent::detail
