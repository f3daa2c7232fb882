#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/matrix.hpp>
#include <span>

#include "kernels/table.hpp"
#include "linalg/basis.hpp"
#include "runtime/function_ref.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

struct RowRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

struct ColumnRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// What goes with each row of a range, from its first. Null stands for zeros, or for weights of 1.
template <Real T>
struct Labels {
  const T* targets = nullptr;
  const T* weights = nullptr;
  const T* offsets = nullptr;

  [[nodiscard]] Labels from(std::size_t row) const {
    return {advanced(targets, row), advanced(weights, row), advanced(offsets, row)};
  }

  /// These rows on their way through a loss.
  [[nodiscard]] LossTile<T> tile(std::size_t rows, T* margins, T* curvatures) const {
    return {rows, targets, weights, margins, curvatures, offsets};
  }
};

/// A model's linear predictors: one for each output, all with the same centres.
template <Real T>
using Predictors = std::span<const LinearPredictor<T>>;

/// A tile of rows as the columns u of a Framing.
template <Real T>
struct WeightedTile {
  RowRange rows;
  std::size_t upcoming;  ///< Rows after these that are worth requesting from memory.
  const T* targets;
  Framing<T> framing;
};

/// The columns that a panel holds when only moments are needed.
inline constexpr std::size_t moment_band = 32;

/// One thread's room for sums over tiles.
template <Real T>
struct TileScratch {
  struct Term {
    std::uint32_t column;
    double value;
  };

  Buffer<T> panel;         ///< For a band of the columns of u, or for all as a panel or slabs.
  std::size_t stride = 0;  ///< Of the panel's columns: at least a tile's rows, in whole vectors.
  Buffer<T> strip_room;    ///< As narrow_products takes it, or empty if that does not suit.
  Buffer<bool> varied;     ///< Set for each column of u whose squares hide that it varied.

  // For one sparse row.
  Buffer<std::uint32_t> row_columns;
  Buffer<T> row_values;
  Buffer<Term> terms;
  Buffer<double> panel_products;  ///< Of the dense columns among sparse ones.
};

/// One thread's room for sweep_classes.
template <Real T>
struct ClassScratch {
  std::size_t height = 0;  ///< The most rows in a tile: a multiple of two vectors.
  std::size_t stride = 0;
  Buffer<T> margins;

  // For dense rows.
  std::size_t panel_height = 0;  ///< Also a multiple of two vectors.
  std::size_t panel_stride = 0;
  Buffer<T> panel;
  Buffer<T> zeros;  ///< One for each column.

  // For one sparse row.
  Buffer<std::uint32_t> row_columns;
  Buffer<T> row_values;
  Buffer<double> row_classes;
};

/// A pass with a margin for each of many classes.
template <Real T>
struct ClassPass {
  /// Given a tile's rows and margins, leaves R in the first `outputs` classes, zero-padded.
  using Turn = FunctionRef<void(RowRange rows, const ClassTile<T>& z)>;

  Predictors<T> predictors;  ///< Two or more.
  std::size_t outputs;       ///< Two or more, or 0 for no products.
  bool squares;              ///< Whether products are with the squares of X − centres.

  /// For sparse rows, the predictors by columns: table_width(their number) values for each, and
  /// last the biases.
  const double* table;
};

/// The values that each column has in a table for so many classes.
std::size_t table_width(std::size_t classes);

template <Real T>
class DenseDesign;

template <Real T>
class SparseDesign;

/// The matrix X, however it is stored. Each call covers a tile or more of rows, so that its being
/// virtual costs nothing. Calls may run on many threads at once, and do not allocate.
template <Real T>
class Design {
 public:
  using VisitEntry = FunctionRef<void(std::size_t row, std::size_t column, T value)>;

  Design(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns) {}
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;
  virtual ~Design() = default;

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }

  /// One of these is not null. They are for the methods that suit only one kind of storage.
  [[nodiscard]] virtual const DenseDesign<T>* dense() const { return nullptr; }
  [[nodiscard]] virtual const SparseDesign<T>* sparse() const { return nullptr; }

  /// The memory that a typical row takes, which measures the work in a pass.
  [[nodiscard]] virtual std::size_t row_bytes() const = 0;

  /// The most threads that can share `rows` rows and still each read long enough runs of memory.
  [[nodiscard]] virtual std::size_t most_row_slices(std::size_t rows) const = 0;

  /// Z = (X − centres) W + b, with output k's margins from z[k × stride].
  virtual void margins(RowRange rows, Predictors<T> predictors, T* z, std::size_t stride) const = 0;

  /// Adds (X − centres)ᵀ R to `sums`, in which each output has columns() + 1 places. R is laid out
  /// as Z is.
  virtual void add_products(RowRange rows, Predictors<T> predictors, const T* r, std::size_t stride,
                            double* sums) const = 0;

  /// For one output: margins, then the loss, then the products, meeting in a tile's buffer. A
  /// design may fuse them.
  virtual void sweep(RowRange rows, Labels<T> labels, Predictors<T> predictors,
                     const LossSpec<T>& loss, const SweepOutput<T>& out) const;

  /// The same for many classes. It adds [X − centres, 1]ᵀ R to `sums`: for dense rows as
  /// add_products does, and for sparse ones as a table by columns.
  virtual void sweep_classes(RowRange rows, const ClassPass<T>& pass, ClassPass<T>::Turn turn,
                             ClassScratch<T>& scratch, double* sums) const = 0;

  /// Adds the moments of columns [first, last) of u.
  virtual void add_moments(const WeightedTile<T>& tile, std::size_t first, std::size_t last,
                           TileScratch<T>& scratch, const ColumnMoments& out) const = 0;

  /// Adds some rows of uᵀu, after replacing columns of u by the combinations. Those may replace the
  /// ones, so a sparse design then repeats them in the target's place.
  virtual void add_gram(const WeightedTile<T>& tile, std::span<const Combination<T>> combinations,
                        TileScratch<T>& scratch, const Triangle& out) const = 0;

  /// Writes rows as the columns of slabs, for their Gram matrix: scales × (x − centres) over some
  /// columns, at the first of which both arrays start. A scale of 0 gives 0.
  virtual void load_transposed(RowRange rows, ColumnRange columns, const T* centres,
                               const T* scales, const Slabs<T>& slabs) const = 0;

  /// Where a part of X lies, for a kernel to request ahead of its use. It may be empty.
  [[nodiscard]] virtual Upcoming memory_of(RowRange rows, ColumnRange columns) const = 0;

  /// Writes some columns of some rows in double, `stride` apart.
  virtual void extract(RowRange rows, std::span<const std::size_t> columns, double* out,
                       std::size_t stride) const = 0;

  /// Writes a few whole rows, in column-major order with no gaps.
  virtual void pick_rows(std::span<const std::size_t> rows, T* out) const = 0;

  /// Visits the stored values, in any order. It is slow.
  virtual void for_each_entry(RowRange rows, VisitEntry visit) const = 0;

 private:
  std::size_t rows_;
  std::size_t columns_;
};

/// Some of a design's rows, with their targets, weights and offsets.
template <Real T>
struct RowBlock {
  const Design<T>* x = nullptr;
  RowRange range{};
  std::span<const T> targets{};
  std::span<const T> weights{};  ///< Empty for equal weights.
  std::span<const T> offsets{};  ///< Empty for none.

  [[nodiscard]] std::size_t rows() const { return range.count; }

  [[nodiscard]] Labels<T> labels() const {
    return {targets.data(), weights.empty() ? nullptr : weights.data(),
            offsets.empty() ? nullptr : offsets.data()};
  }

  [[nodiscard]] RowBlock slice(std::size_t first, std::size_t count) const {
    return {x,
            {range.first + first, count},
            targets.subspan(first, count),
            weights.empty() ? weights : weights.subspan(first, count),
            offsets.empty() ? offsets : offsets.subspan(first, count)};
  }
};

}  // namespace descent::detail
