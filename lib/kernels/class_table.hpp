#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/operands.hpp"

// The kernel table's part for many classes.
namespace descent::detail {

/// A value for each row of a tile and each of two or more classes. Class k's start at
/// values[k × stride], and have room for the rows rounded up to two vectors.
template <class T>
struct ClassTile {
  T* values;
  std::size_t rows;
  std::size_t classes;
  std::size_t stride;
};

/// The rows that a tile of margins belongs to.
template <class T>
struct ClassLabels {
  const T* targets;
  const T* weights;  ///< Null stands for ones.
  T weight_scale;
};

/// A sparse row, and a table with `width` values for each column, which are whole vectors.
template <class T>
struct TableRow {
  const std::uint32_t* columns;
  const T* values;  ///< Null stands for ones.
  std::size_t count;
  std::size_t width;
};

// The dense products take column-major rows in whole pairs of vectors, and row-major ones that are
// at least two vectors long. A class whose margin is `cutoff` below its row's largest has
// probability 0, and that may be at most `saturation`.
template <class T>
struct ClassKernels {
  /// z = each predictor's margins, with these centres in place of its own.
  void (*class_margins)(const DenseBlock<T>& block, const T* centres,
                        const LinearPredictor<T>* predictors, const ClassTile<T>& z);

  /// sums += [X − centres, 1]ᵀ r, class after class, where r is zero-padded. With `more`, it
  /// requests as many rows again from memory.
  void (*class_products)(const DenseBlock<T>& block, const T* centres, const ClassTile<T>& r,
                         bool more, double* sums);

  /// out = start + Σ value × the table's values for that column.
  void (*gather_classes)(const TableRow<T>& row, const double* table, const double* start,
                         double* out);

  /// Adds value × r to the table's values for each column.
  void (*scatter_classes)(const TableRow<T>& row, const double* r, double* table);

  /// Replaces margins by weighted slopes, zero-padded. Returns the sum of the weighted losses.
  double (*softmax_slopes)(const ClassTile<T>& z, const ClassLabels<T>& labels, T cutoff);

  /// Replaces margins by probabilities.
  void (*softmax_probabilities)(const ClassTile<T>& z, T cutoff);

  /// Replaces each x ≤ 0 by eˣ, or by 0 if that is not a normal number.
  void (*exponentiate)(T* values, std::size_t count);
};

}  // namespace descent::detail
