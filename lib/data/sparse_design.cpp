#include "data/sparse_design.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "data/sparse_gram.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

template <Real T>
std::size_t SparseDesign<T>::row_bytes() const {
  const std::size_t rows = std::max<std::size_t>(this->rows(), 1);
  const std::size_t entries = divide_up(x_.start(this->rows()) - x_.start(0), rows);
  return entries * entry_work + (x_.view().sparse.dense_columns + 1) * sizeof(T);
}

template <Real T>
std::size_t SparseDesign<T>::most_row_slices(std::size_t rows) const {
  return sparse_slices(rows * (row_bytes() / entry_work), this->columns());
}

template <Real T>
void SparseDesign<T>::find_margins(RowRange rows, const LinearPredictor<T>& predictor, T* z) const {
  const T* slopes = predictor.slopes;
  const T bias = predictor.bias;
  if (!x_.keeps_zeros(centring_of(predictor))) {
    for (std::size_t i = 0; i < rows.count; ++i) {
      T sum = 0;
      x_.visit(rows.first + i, centring_of(predictor),
               [&](std::size_t j, T value) { sum += value * slopes[j]; });
      z[i] = sum + bias;
    }
    return;
  }
  x_.for_each_row(rows.first, rows.count,
                  [=](std::size_t i, auto row) { z[i] = dot(row, elements(slopes)) + bias; });

  const Kernels<T>& kernels = active_kernels<T>();
  std::array<T, max_tile_rows> part;
  for (std::size_t done = 0; done < rows.count; done += part.size()) {
    const RowRange tile{rows.first + done, std::min(part.size(), rows.count - done)};
    x_.for_each_dense_run(tile.first, tile.count, [&](const MatrixView<T>& run, std::size_t place) {
      kernels.margins(to_block(run), {slopes + place, advanced(predictor.centres, place), 0},
                      tiling_for(run), part.data());
      kernels.axpy(1, part.data(), z + done, tile.count);
    });
  }
}

template <Real T>
void SparseDesign<T>::margins(RowRange rows, Predictors<T> predictors, T* z,
                              std::size_t stride) const {
  for (std::size_t k = 0; k < predictors.size(); ++k)
    find_margins(rows, predictors[k], z + k * stride);
}

template <Real T>
void SparseDesign<T>::add_products(RowRange rows, const Centring<T>& centring, const T* r,
                                   double* sums) const {
  if (!x_.keeps_zeros(centring)) {
    for (std::size_t i = 0; i < rows.count; ++i) {
      x_.visit(rows.first + i, centring,
               [&](std::size_t j, T value) { sums[j] += double{r[i]} * value; });
    }
    return;
  }
  x_.for_each_row(rows.first, rows.count,
                  [=](std::size_t i, auto row) { axpy(double{r[i]}, row, elements(sums)); });
  x_.for_each_dense_run(rows.first, rows.count, [&](const MatrixView<T>& run, std::size_t place) {
    active_kernels<T>().transposed_product(to_block(run, r), advanced(centring.centres, place),
                                           tiling_for(run), sums + place);
  });
}

template <Real T>
void SparseDesign<T>::add_products(RowRange rows, Predictors<T> predictors, const T* r,
                                   std::size_t stride, double* sums) const {
  for (std::size_t k = 0; k < predictors.size(); ++k) {
    add_products(rows, centring_of(predictors[k]), r + k * stride,
                 sums + k * (this->columns() + 1));
  }
}

// Tiles are short, so that the products find the entries where the margins left them.
template <Real T>
void SparseDesign<T>::sweep(RowRange rows, Labels<T> labels, Predictors<T> predictors,
                            const LossSpec<T>& loss, const SweepOutput<T>& out) const {
  const std::size_t height = round_up(divide_up(2 * first_level_cache, row_bytes()), 16);
  for (std::size_t done = 0; done < rows.count; done += height) {
    Design<T>::sweep({rows.first + done, std::min(height, rows.count - done)}, labels.from(done),
                     predictors, loss, {out.loss, out.gradient, advanced(out.curvatures, done)});
  }
}

template <Real T>
void SparseDesign<T>::sweep_classes(RowRange rows, const ClassPass<T>& pass,
                                    ClassPass<T>::Turn turn, ClassScratch<T>& scratch,
                                    double* sums) const {
  const Kernels<T>& kernels = active_kernels<T>();
  const std::size_t width = table_width(pass.predictors.size());
  const std::size_t sums_width = table_width(pass.outputs);
  double* own = scratch.row_classes.data();
  const auto row_at = [&](std::size_t row, std::size_t classes) -> TableRow<T> {
    const Entries entries = x_.unpack(row, centring_of(pass.predictors[0]),
                                      scratch.row_columns.data(), scratch.row_values.data());
    return {entries.columns, entries.values, entries.count, classes};
  };

  for (std::size_t done = 0; done < rows.count; done += scratch.height) {
    const RowRange tile{rows.first + done, std::min(scratch.height, rows.count - done)};
    const ClassTile<T> z{scratch.margins.data(), tile.count, pass.predictors.size(),
                         scratch.stride};
    for (std::size_t i = 0; i < tile.count; ++i) {
      kernels.gather_classes(row_at(tile.first + i, width), pass.table,
                             pass.table + this->columns() * width, own);
      for (std::size_t k = 0; k < z.classes; ++k)
        z.values[k * z.stride + i] = static_cast<T>(own[k]);
    }
    turn(tile, z);
    for (std::size_t i = 0; pass.outputs != 0 && i < tile.count; ++i) {
      for (std::size_t k = 0; k < pass.outputs; ++k) {
        own[k] = z.values[k * z.stride + i];
        sums[this->columns() * sums_width + k] += own[k];
      }
      TableRow<T> row = row_at(tile.first + i, sums_width);
      if (pass.squares && row.values != nullptr) {
        for (std::size_t k = 0; k < row.count; ++k)
          scratch.row_values[k] = row.values[k] * row.values[k];
        row.values = scratch.row_values.data();
      }
      kernels.scatter_classes(row, own, sums);
    }
  }
}

template <Real T>
void SparseDesign<T>::add_squares(RowRange rows, const Centring<T>& centring, const T* weights,
                                  double* sums) const {
  const auto add = [=](std::size_t i, std::size_t j, double value) {
    sums[j] += value * value * weights[i];
  };
  sums[this->columns()] += std::accumulate(weights, weights + rows.count, 0.0);
  if (centring.listed.count == 0 && x_.view().sparse.dense_columns == 0) {
    return x_.for_each_row(rows.first, rows.count, [=](std::size_t i, auto row) {
      for (std::size_t k = 0; k < row.count; ++k) add(i, row.columns[k], row.value(k));
    });
  }
  for (std::size_t i = 0; i < rows.count; ++i)
    x_.visit(rows.first + i, centring, [&](std::size_t j, T value) { add(i, j, value); });
}

// A row's entries are in no order, so every call has all the columns.
template <Real T>
void SparseDesign<T>::add_moments(const WeightedTile<T>& tile, std::size_t /*first*/,
                                  std::size_t /*last*/, TileScratch<T>& scratch,
                                  const ColumnMoments& out) const {
  const ColumnMoments to = out;
  bool* varied = scratch.varied.data();
  for (std::size_t i = 0; i < tile.rows.count; ++i) {
    const double weight = double{tile.framing.roots[i]} * tile.framing.roots[i];
    const double target = tile.targets[i] - tile.framing.target_centre;
    const auto add = [&](std::size_t j, double value) {
      const double weighted = weight * value;
      to.sums[j] += weighted;
      to.squares[j] += weighted * value;
      to.with_target[j] += weighted * target;
      // A sum of squares shows that the column has varied, unless it underflows.
      if (weighted * value == 0 && weighted != 0) [[unlikely]]
        varied[j] = true;
    };
    const Entries row = x_.unpack(tile.rows.first + i, {tile.framing.centres, tile.framing.centred},
                                  scratch.row_columns.data(), scratch.row_values.data());
    for (std::size_t k = 0; k < row.count; ++k) add(row.columns[k], row.value(k));
    add(this->columns(), 1);
    add(this->columns() + 1, target);
  }
}

template <Real T>
void SparseDesign<T>::add_gram(const WeightedTile<T>& tile,
                               std::span<const Combination<T>> combinations,
                               TileScratch<T>& scratch, const Triangle& out) const {
  SparseGram<T>(x_, tile, scratch, out).add(combinations);
}

template <Real T>
void SparseDesign<T>::load_transposed(RowRange rows, ColumnRange columns, const T* centres,
                                      const T* scales, const Slabs<T>& slabs) const {
  const std::size_t lanes = active_kernels<T>().lanes;
  for (std::size_t i = 0; i < round_up(rows.count, lanes); ++i) {
    T* out = slabs.values + i / lanes * slabs.stride + i % lanes;
    const auto put = [&](std::size_t k, T value) {
      out[k * lanes] = scales[k] == 0 || i >= rows.count ? 0 : scales[k] * (value - centres[k]);
    };
    for (std::size_t k = 0; k < columns.count; ++k) put(k, 0);
    if (i >= rows.count) continue;
    x_.visit(rows.first + i, {}, [&](std::size_t j, T value) {
      if (j - columns.first < columns.count) put(j - columns.first, value);
    });
  }
}

template <Real T>
void SparseDesign<T>::extract(RowRange rows, std::span<const std::size_t> columns, double* out,
                              std::size_t stride) const {
  for (std::size_t k = 0; k < columns.size(); ++k) {
    for (std::size_t i = 0; i < rows.count; ++i)
      out[k * stride + i] = x_.view()(rows.first + i, columns[k]);
  }
}

template <Real T>
void SparseDesign<T>::pick_rows(std::span<const std::size_t> rows, T* out) const {
  std::fill_n(out, rows.size() * this->columns(), T{0});
  for (std::size_t i = 0; i < rows.size(); ++i)
    x_.visit(rows[i], {}, [&](std::size_t j, T value) { out[j * rows.size() + i] = value; });
}

template <Real T>
void SparseDesign<T>::for_each_entry(RowRange rows, typename Design<T>::VisitEntry visit) const {
  for (std::size_t i = rows.first; i < rows.first + rows.count; ++i)
    x_.visit(i, {}, [&](std::size_t j, T value) { visit(i, j, value); });
}

template class SparseDesign<float>;
template class SparseDesign<double>;

}  // namespace descent::detail
