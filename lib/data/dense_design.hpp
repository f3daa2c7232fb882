#pragma once

#include <descent/data.hpp>

#include "data/design.hpp"

namespace descent::detail {

/// A matrix in the caller's memory, by columns or by rows.
template <Real T>
class DenseDesign final : public Design<T> {
 public:
  explicit DenseDesign(const MatrixView<T>& x);

  /// All its rows, with the targets and weights of the data that it views.
  [[nodiscard]] RowBlock<T> block(const Data<T>& data) const {
    return {this, {0, x_.rows}, data.targets, data.weights, data.offsets};
  }

  [[nodiscard]] const DenseDesign<T>* dense() const override { return this; }
  [[nodiscard]] std::size_t row_bytes() const override { return x_.columns * sizeof(T); }
  [[nodiscard]] std::size_t most_row_slices(std::size_t rows) const override;
  void margins(RowRange rows, Predictors<T> predictors, T* z, std::size_t stride) const override;
  void add_products(RowRange rows, Predictors<T> predictors, const T* r, std::size_t stride,
                    double* sums) const override;
  void sweep(RowRange rows, Labels<T> labels, Predictors<T> predictors, const LossSpec<T>& loss,
             const SweepOutput<T>& out) const override;
  void sweep_classes(RowRange rows, const ClassPass<T>& pass, ClassPass<T>::Turn turn,
                     ClassScratch<T>& scratch, double* sums) const override;

  void add_moments(const WeightedTile<T>& tile, std::size_t first, std::size_t last,
                   TileScratch<T>& scratch, const ColumnMoments& out) const override;
  void add_gram(const WeightedTile<T>& tile, std::span<const Combination<T>> combinations,
                TileScratch<T>& scratch, const Triangle& out) const override;
  void load_transposed(RowRange rows, ColumnRange columns, const T* centres, const T* scales,
                       const Slabs<T>& slabs) const override;
  [[nodiscard]] Upcoming memory_of(RowRange rows, ColumnRange columns) const override;
  void extract(RowRange rows, std::span<const std::size_t> columns, double* out,
               std::size_t stride) const override;
  void pick_rows(std::span<const std::size_t> rows, T* out) const override;
  void for_each_entry(RowRange rows, typename Design<T>::VisitEntry visit) const override;

  /// Whether pass_by_columns is faster than a sweep.
  [[nodiscard]] bool suits_column_passes() const;

  /// For each band of some columns, over all rows: adds its products with r to `sums`, has `choose`
  /// write its slopes in the predictor, and adds its margins to z. Both r and z are padded, r with
  /// zeros. Bands are whole vectors, but for the last.
  void pass_by_columns(ColumnRange columns, const T* r, double* sums,
                       FunctionRef<void(ColumnRange band)> choose,
                       const LinearPredictor<T>& predictor, T* z) const;

  /// Writes rows as the stochastic kernels take them. Returns their largest weighted squared norm.
  T pack(RowRange rows, Labels<T> labels, const Packing<T>& packing, T* out) const;

  /// Whether rows can be read quickly in any order, by `gather`.
  [[nodiscard]] bool gathers() const { return x_.layout == Layout::row_major; }

  /// As pack, for rows in the given order. The labels start at row 0.
  void gather(const Selection& rows, Labels<T> labels, const Packing<T>& packing, T* out) const;

 private:
  [[nodiscard]] MatrixView<T> view(RowRange rows) const { return x_.slice(rows.first, rows.count); }
  Panel<T> load_panel(const WeightedTile<T>& tile, std::size_t first, std::size_t last,
                      TileScratch<T>& scratch) const;
  void add_row_moments(const WeightedTile<T>& tile, std::size_t first, std::size_t last,
                       const T* targets, const Panel<T>& room, const ColumnMoments& out) const;
  void note_variation(const WeightedTile<T>& tile, std::size_t j, double square,
                      TileScratch<T>& scratch) const;
  void add_products_in_panel(const WeightedTile<T>& tile,
                             std::span<const Combination<T>> combinations, TileScratch<T>& scratch,
                             const Triangle& out) const;
  [[nodiscard]] bool suits_slabs() const;
  Slabs<T> load_slabs(const WeightedTile<T>& tile, std::size_t last, TileScratch<T>& scratch) const;

  MatrixView<T> x_;
  const Kernels<T>& kernels_;
  Tiling tiling_;
};

}  // namespace descent::detail
