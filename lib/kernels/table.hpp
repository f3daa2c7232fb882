#pragma once

#include <cstddef>

// What the kernels take and give. Every instruction set's object includes this file, so it holds
// plain data only: an inline function here could reach baseline code in its widest form.

namespace descent::detail {

/// Rows as the caller stores them.
template <class T>
struct DenseBlock {
  const T* x;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride;
  bool row_major;
  const T* targets;  ///< Null stands for zeros.
  const T* weights;  ///< Null stands for ones.
};

/// The columns whose centre may be other than zero, rising. Only sparse data needs them listed.
struct CentredColumns {
  const std::size_t* first = nullptr;
  std::size_t count = 0;
};

/// z = Σ slopes[j] (x[j] − centres[j]) + bias.
template <class T>
struct LinearPredictor {
  const T* slopes;
  const T* centres;  ///< Null stands for zeros.
  T bias;
  bool sparse = false;  ///< Whether to leave unread the columns whose slope is zero.
  CentredColumns centred{};
};

template <class T>
struct LossSpec {
  std::size_t index;     ///< In the Loss variant.
  T constant = 0;        ///< The loss's own, if it has one.
  T target_centre = 0;   ///< Subtracted from each raw target.
  T weight_scale = 1;    ///< Multiplies each raw weight.
  T tail_curvature = 0;  ///< What a loss that turns linear lends the rows just past its corner.
};

/// The margin past which a row that only infinity would fit has no loss, slope or curvature left.
template <class T>
inline constexpr double saturation = sizeof(T) == 4 ? 40 : 300;

/// A tile of rows on its way through the loss. Its buffers are padded to whole vectors, and hold
/// one output after another.
template <class T>
struct LossTile {
  std::size_t rows;
  const T* targets;  ///< Null stands for zeros.
  const T* weights;  ///< Null stands for ones.
  T* margins;        ///< Replaced by the weighted slopes.
  T* curvatures;     ///< Weighted; null if they are not wanted.
};

/// How a pass walks a block. It changes the rounding, so it must not depend on the threads.
struct Tiling {
  std::size_t rows;  ///< A multiple of 16, at most max_tile_rows.
  bool prefetch;
  std::size_t strip_bytes = 0;    ///< Sweep column-major tiles this much of each column at a time.
  std::size_t columns_ahead = 0;  ///< Request the column this far on, unless it is 0.

  /// Whether columns that are read side by side come from far apart, as cards are dealt. Short ones
  /// then form a few long streams, which hardware follows with no requests.
  bool dealt = false;
};

inline constexpr std::size_t max_tile_rows = 2048;

/// What a sweep adds to, in weighted sums over the rows. Null parts are skipped.
template <class T>
struct SweepOutput {
  double* loss;      ///< Above the loss of perfect predictions.
  double* gradient;  ///< One for each centred column, then one for the bias.
  T* curvatures;     ///< Written, not added: one for each row, padded to whole vectors.
};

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

/// Turns a raw row into a packed one: [(x − centres) × factors, 1, target, weight].
template <class T>
struct Packing {
  /// Padded to whole vectors. Entry `columns` turns a zero into the intercept's 1, or leaves it.
  const T* centres;
  const T* factors;
  T target_centre;
  T weight_scale;
  std::size_t stride;  ///< A multiple of the lanes, or less than them.
};

/// Which rows to visit.
struct Selection {
  const std::size_t* order;  ///< Null for the first rows, as stored.
  std::size_t count;
  std::size_t prefetchable;  ///< Entries of `order` that may be read; 0 when the rows are cached.
};

/// Packed rows. What follows a row's weight, up to the end of its last vector, must be finite.
template <class T>
struct PackedRows {
  const T* values;
  std::size_t stride;
  std::size_t parameters;  ///< The columns and the intercept.
  bool weighted;
  Selection visit;
};

/// m = m_keep m + m_gain g, and v = v_keep v + v_gain g².
template <class T>
struct RuleSpec {
  std::size_t index;  ///< In the Rule variant.
  T m_keep;
  T m_gain;
  T v_keep;
  T v_gain;
  T epsilon;
  T epsilon_root;
  bool nesterov;
};

/// The floor under v. It keeps v out of the subnormals, and D(v) positive.
template <class T>
inline constexpr T least_second_moment = sizeof(T) == 4 ? 0x1p-116 : 0x1p-1012;

/// What changes from one update to the next.
template <class T>
struct Step {
  T rate;
  T m_correction;
  T v_correction;
};

/// Parameters and what a rule keeps for each. All but `theta` are padded to whole vectors.
template <class T>
struct Slots {
  T* theta;
  T* m;
  T* v;
  const T* l1;  ///< Both null without penalties.
  const T* l2;
  std::size_t count;
};

/// What SAGA remembers.
template <class T>
struct SlopeMemory {
  T* slopes = nullptr;                ///< Each row's last, weighted.
  T* mean = nullptr;                  ///< The mean gradient that those stand for, padded.
  T share = 0;                        ///< Of one row in that mean.
  const std::size_t* rows = nullptr;  ///< Which each visited row is.
};

/// A run of stochastic updates. Here `slots.theta` is padded too.
template <class T>
struct Descent {
  LossSpec<T> loss;
  RuleSpec<T> rule;
  Slots<T> slots;
  T* gradient;  ///< The sum over the unfinished batch.
  std::size_t batch_size;
  std::size_t pending;  ///< Rows in the unfinished batch.
  const Step<T>* steps;
  std::size_t step_stride;   ///< 0 when one step serves every update.
  T* shrink_room = nullptr;  ///< If the only penalty is L2: twice as long as the padded θ.
  SlopeMemory<T> memory{};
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

/// A linear model, and the inverse of its curvature about the means, P = U D Uᵀ. Every array is
/// padded to whole vectors.
struct Recursion {
  std::size_t columns;
  double* coefficients;
  double* means;
  double* variances;       ///< D.
  const double* ceilings;  ///< On D.

  /// U by columns, each from the top to the next multiple of triangle_step. Null for the identity.
  double* triangle;
  double* centred;      ///< The last row less the means.
  double* whitened;     ///< Uᵀ times that.
  double* multipliers;  ///< The running sums of xᵀPx, until a correction needs the room.
  double* trends;       ///< If U is the identity: how θ would differ had every step been longer.
};

/// A row's xᵀθ and xᵀPx.
struct Projection {
  double margin;
  double variance;
};

/// The penalties of one first-order step, whose rate is D times `rate`.
struct Shrinkage {
  double rate;
  double l1;
  double l2;
  double rows;     ///< Over which a zero coefficient's slope is averaged.
  double* slopes;  ///< The L1 penalty's, at each coefficient.
  double* trend;   ///< Written: the penalties' derivative along the trends.
};

/// θ += step × P x, and P⁻¹ += information × x xᵀ / base. Then P is multiplied by `growth`.
struct Correction {
  double step = 0;
  double trend_step = 0;  ///< The same for the trends.
  double information = 0;
  double base = 1;
  double base_inverse = 1;
  double mean_share = 0;  ///< How far the means move to the row.
  double growth = 1;
  const Shrinkage* shrinkage = nullptr;  ///< Only if U is the identity.
};

template <class T>
struct Kernels {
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

  /// Packs rows, in an order only if the block is row-major. Without an order, returns the
  /// largest weighted squared norm among them.
  T (*pack)(const DenseBlock<T>& block, const Selection& rows, const Packing<T>& packing, T* out);

  /// The product of padded parameters with what packing would make of one raw row.
  T (*packed_dot)(const T* row, std::size_t columns, const Packing<T>& packing, const T* theta);

  /// Adds the rows to the unfinished batch, and updates each time that it fills.
  void (*descend)(const PackedRows<T>& rows, const Descent<T>& descent);

  /// The same for SAGA.
  void (*descend_corrected)(const PackedRows<T>& rows, const Descent<T>& descent);

  /// One update, after multiplying the parameters by `keep`.
  void (*update)(const RuleSpec<T>& rule, const Step<T>& step, const Slots<T>& slots,
                 const T* gradient, T keep);

  /// sums += row − pivots, and squares += its square. All but `row` are padded.
  void (*row_moments)(const T* row, std::size_t count, const T* pivots, T* sums, T* squares);

  /// A row times padded coefficients.
  double (*widened_dot)(const T* row, const double* coefficients, std::size_t count);

  /// Fills in the centred and whitened row. A null row stands for the centred one as it is.
  Projection (*project)(const Recursion& state, const T* row);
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
