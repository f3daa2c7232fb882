#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/operands.hpp"

// The kernel table's part for stochastic and online updates.
namespace descent::detail {

/// Turns a raw row into a packed one: [(x − centres) × factors, 1, target, weight, offset].
template <class T>
struct Packing {
  /// Padded to whole vectors. Entry `columns` turns a zero into the intercept's 1, or leaves it.
  const T* centres;
  const T* factors;
  T target_centre;
  T weight_scale;
  std::size_t stride;    ///< A multiple of the lanes, or less than them.
  bool offsets = false;  ///< Whether rows have one. A block that has none gives zeros.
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
  bool offsets = false;  ///< Never for least squares, whose offsets come off the targets.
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
  const T* lower = nullptr;  ///< Both null without bounds. Bounds need the penalties too.
  const T* upper = nullptr;
};

/// Softmax's parameters beside packed rows: those of each class, padded with zeros.
template <class T>
struct ClassSlots {
  std::size_t count = 1;
  std::size_t stride = 0;
  T* room = nullptr;            ///< For the margins of `class_rows` rows.
  std::size_t room_stride = 0;  ///< The count, padded, and a cache line more.
};

inline constexpr std::size_t class_rows = 4;

/// A sparse row beside a table with so many values for each column, and a vector's worth to spare.
template <class T>
struct ClassEntries {
  const std::uint32_t* columns;
  const T* values;
  std::size_t count;
  std::size_t classes;
};

/// What SAGA remembers.
template <class T>
struct SlopeMemory {
  T* slopes = nullptr;                ///< Each row's last, weighted, for each output.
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
  ClassSlots<T> classes{};
};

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
  double rows;                      ///< Over which a zero coefficient's slope is averaged.
  double* slopes;                   ///< The L1 penalty's, at each coefficient.
  double* trend;                    ///< Written: the penalties' derivative along the trends.
  const double* factors = nullptr;  ///< Of both penalties. Null stands for ones.
  const double* lower = nullptr;    ///< Both null without bounds.
  const double* upper = nullptr;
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
struct UpdateKernels {
  /// Packs rows, in an order only if the block is row-major. Without an order, returns the
  /// largest weighted squared norm among them.
  T (*pack)(const DenseBlock<T>& block, const Selection& rows, const Packing<T>& packing, T* out);

  /// The product of padded parameters with what packing would make of one raw row.
  T (*packed_dot)(const T* row, std::size_t columns, const Packing<T>& packing, const T* theta);

  /// Adds the rows to the unfinished batch, and updates each time that it fills.
  void (*descend)(const PackedRows<T>& rows, const Descent<T>& descent);

  /// The same for SAGA.
  void (*descend_corrected)(const PackedRows<T>& rows, const Descent<T>& descent);

  /// The same for softmax, with or without SAGA's memory.
  void (*descend_classes)(const PackedRows<T>& rows, const Descent<T>& descent);

  /// Replaces one row's padded margins by its weighted slopes, and the padding by zeros.
  void (*class_slopes)(T* margins, std::size_t classes, T target, T weight);

  /// margins = Σ value × the column's part of the table. They are padded.
  void (*sum_entries)(const ClassEntries<T>& row, const T* table, T* margins);

  /// Adds value × slopes to each column's part of the table. They are padded with zeros.
  void (*add_entries)(const ClassEntries<T>& row, const T* slopes, T* table);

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

}  // namespace descent::detail
