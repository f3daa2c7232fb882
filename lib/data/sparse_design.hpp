#pragma once

#include "data/compressed_rows.hpp"
#include "data/design.hpp"

namespace descent::detail {

/// Compressed rows in the caller's memory, and perhaps dense columns among them. A call costs the
/// rows' entries, however many columns there are.
template <Real T>
class SparseDesign final : public Design<T> {
 public:
  /// The view must be one that a SparseChecker gave.
  explicit SparseDesign(const MatrixView<T>& x) : Design<T>(x.rows, x.columns), x_(x) {}

  [[nodiscard]] const SparseDesign<T>* sparse() const override { return this; }
  [[nodiscard]] const CompressedRows<T>& compressed() const { return x_; }

  [[nodiscard]] std::size_t row_bytes() const override;
  [[nodiscard]] std::size_t most_row_slices(std::size_t rows) const override;
  void margins(RowRange rows, Predictors<T> predictors, T* z, std::size_t stride) const override;
  void add_products(RowRange rows, Predictors<T> predictors, const T* r, std::size_t stride,
                    double* sums) const override;
  void sweep(RowRange rows, Labels<T> labels, Predictors<T> predictors, const LossSpec<T>& loss,
             const SweepOutput<T>& out) const override;
  void sweep_classes(RowRange rows, const ClassPass<T>& pass, ClassPass<T>::Turn turn,
                     ClassScratch<T>& scratch, double* sums) const override;

  /// sums += Σ weight × (x − centres)², for each column and then for the intercept's.
  void add_squares(RowRange rows, const Centring<T>& centring, const T* weights,
                   double* sums) const;

  void add_moments(const WeightedTile<T>& tile, std::size_t first, std::size_t last,
                   TileScratch<T>& scratch, const ColumnMoments& out) const override;
  void add_gram(const WeightedTile<T>& tile, std::span<const Combination<T>> combinations,
                TileScratch<T>& scratch, const Triangle& out) const override;
  void load_transposed(RowRange rows, ColumnRange columns, const T* centres, const T* scales,
                       const Slabs<T>& slabs) const override;
  [[nodiscard]] Upcoming memory_of(RowRange /*rows*/, ColumnRange /*columns*/) const override {
    return {};
  }
  void extract(RowRange rows, std::span<const std::size_t> columns, double* out,
               std::size_t stride) const override;
  void pick_rows(std::span<const std::size_t> rows, T* out) const override;
  void for_each_entry(RowRange rows, typename Design<T>::VisitEntry visit) const override;

 private:
  void find_margins(RowRange rows, const LinearPredictor<T>& predictor, T* z) const;
  void add_products(RowRange rows, const Centring<T>& centring, const T* r, double* sums) const;

  CompressedRows<T> x_;
};

template <Real T>
Centring<T> centring_of(const LinearPredictor<T>& predictor) {
  return {predictor.centres, predictor.centred};
}

}  // namespace descent::detail
