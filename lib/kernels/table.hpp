#pragma once

#include <cstddef>

#include "kernels/class_table.hpp"
#include "kernels/operands.hpp"
#include "kernels/update_table.hpp"

// What the kernels take and give. Every instruction set's object includes this file, so it and
// those above hold plain data only: an inline function here could reach baseline code in its widest
// form.

namespace descent::detail {

/// Two neighbouring bands of columns: sums += nextᵀ r, and z += last × slopes. Both r and z are
/// padded to whole vectors, r with zeros.
template <class T>
struct ColumnRelay {
  std::size_t rows;
  std::size_t stride;
  const T* last;
  std::size_t last_columns;
  const T* last_centres;  ///< Those of the next band follow. Null stands for zeros.
  const T* slopes;
  T* z;
  const T* next;
  std::size_t next_columns;
  const T* r;
  double* sums;
};

/// Columns side by side in scratch memory, zero-padded to whole vectors.
template <class T>
struct Panel {
  T* values;
  std::size_t stride;
  std::size_t height;
};

/// Columns in scratch memory, in slabs as wide as a vector. Each slab is stored by rows, `stride`
/// after the last. There must be room for the columns rounded up to a cache line's worth.
template <class T>
struct Slabs {
  T* values;
  std::size_t stride;
  std::size_t height;
};

/// Turns a block into the columns u = roots × [x − centres, 1, y − target centre].
template <class T>
struct Framing {
  const T* centres;  ///< Padded to whole vectors.
  T target_centre;
  const T* roots;  ///< Of the rows' weights, padded with zeros.
  bool weighted;   ///< False if those are all 1.
  CentredColumns centred{};
};

/// For each column of u: its products with the roots, with itself and with the target's column.
struct ColumnMoments {
  double* sums;
  double* squares;
  double* with_target;
};

/// How much of each column is multiplied before the products go to sums in double: enough to repay
/// that, and little enough for the columns at work to stay in cache.
inline constexpr std::size_t product_tile_bytes = 2048;

/// The same for narrow_products, whose sums stay in vectors.
inline constexpr std::size_t narrow_strip_bytes = 512;

/// A lower triangle, by rows, with the inverses of its diagonal kept apart.
struct LowerFactor {
  const double* values;
  std::size_t stride;
  const double* inverses;
};

/// Runs of memory for a kernel to request while it computes.
struct Upcoming {
  const void* first;
  std::size_t runs;
  std::size_t run_bytes;
  std::size_t stride_bytes;
};

/// Where products of a panel's columns go: sums[i × stride + j] += sign × column i · column j, for
/// first ≤ i < last and j ≤ i.
struct Triangle {
  double* sums;
  std::size_t stride;
  std::size_t first;
  std::size_t last;
  double sign;
};

inline constexpr std::size_t triangle_step = 8;

template <class T>
struct Kernels : UpdateKernels<T>, ClassKernels<T> {
  std::size_t lanes;

  double (*dot)(const T* x, const T* y, std::size_t count);
  void (*axpy)(T a, const T* x, T* y, std::size_t count);

  /// Replaces margins by the predictions that they stand for.
  void (*means)(const LossSpec<T>& loss, T* margins, std::size_t count);

  /// Adds the rows' losses, above those of perfect predictions, to `value`, and their slopes to
  /// `slope`. Either may be null.
  void (*loss_terms)(const LossSpec<T>& loss, const LossTile<T>& tile, double* value,
                     double* slope);

  /// The loss's derivative at one margin.
  T (*slope)(const LossSpec<T>& loss, T margin, T target);

  /// out = the margins less the block's targets.
  void (*margins)(const DenseBlock<T>& block, const LinearPredictor<T>& predictor, Tiling tiling,
                  T* out);

  /// sums += (X − centres)ᵀ targets; null centres stand for zeros.
  void (*transposed_product)(const DenseBlock<T>& block, const T* centres, Tiling tiling,
                             double* sums);

  /// Loss and gradient, in one pass over X.
  void (*sweep)(const DenseBlock<T>& block, const LinearPredictor<T>& predictor,
                const LossSpec<T>& loss, Tiling tiling, const SweepOutput<T>& out);

  void (*relay_columns)(const ColumnRelay<T>& relay);

  /// out = sqrt(scale × weights), zero-padded; null weights stand for ones.
  void (*root_weights)(const T* weights, std::size_t count, T scale, T* out);

  /// Column j of the panel = roots × (column j − centres[j]); null roots stand for ones.
  void (*load_panel)(const DenseBlock<T>& block, const T* centres, const T* roots,
                     const Panel<T>& panel);

  /// Adds the moments of a column-major block, whose targets are u's last column, zero-padded.
  void (*column_moments)(const DenseBlock<T>& block, const Framing<T>& framing,
                         const ColumnMoments& out, const Upcoming& upcoming);

  void (*cross_products)(const Panel<T>& panel, const Triangle& out, const Upcoming& upcoming);

  /// Adds all of uᵀu, requesting the rows that are `ahead` unless that is 0. The room holds a strip
  /// of each column of u, then a vector of zeros for each product, which are left as zeros.
  void (*narrow_products)(const DenseBlock<T>& block, const Framing<T>& framing, std::size_t ahead,
                          T* room, const Triangle& out);

  /// Column j of the slabs = roots × (column j − centres[j]).
  void (*load_slabs)(const DenseBlock<T>& block, const T* centres, const T* roots,
                     const Slabs<T>& slabs);

  /// Row j of the slabs = scales[j] × (column j − centres[j]), and is zero where the scale is.
  void (*load_transposed_slabs)(const DenseBlock<T>& block, const T* centres, const T* scales,
                                const Slabs<T>& slabs);

  /// As cross_products, for many columns.
  void (*outer_products)(const Slabs<T>& slabs, const Triangle& out, const Upcoming& upcoming);

  /// out = (L + Lᵀ) x, where the panel's columns are the rows of L, a square of its height with
  /// zeros above the diagonal. It reads only half as much as a product with the whole would.
  void (*symmetric_product)(const Panel<T>& lower, const T* x, T* out);
};

/// All that one instruction set's object exports.
struct KernelTable {
  const char* name;
  Kernels<float> for_float;
  Kernels<double> for_double;

  /// Replaces each of `count` rows r by L⁻¹ r, which also becomes a column of the slabs. L's size
  /// is their height, a multiple of 8. The rows have L's stride.
  void (*solve_rows)(const LowerFactor& lower, double* rows, std::size_t count,
                     const Slabs<double>& slabs);

  /// Learns from the row last projected. Returns how far that moved the margin at the old means.
  double (*correct)(const Recursion& state, const Correction& by);

  /// A loss's first two derivatives at one margin.
  void (*derivatives)(const LossSpec<double>& loss, double margin, double target, double* slope,
                      double* curvature);
};

extern const KernelTable sse2_kernels;
extern const KernelTable avx2_kernels;
extern const KernelTable avx512_kernels;
extern const KernelTable neon_kernels;

}  // namespace descent::detail
