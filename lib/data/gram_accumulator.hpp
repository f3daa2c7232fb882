#pragma once

#include <cstddef>

#include <optional>
#include <span>
#include <vector>

#include "data/design.hpp"
#include "linalg/square.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

/// How rows become the columns u = [x − centres, 1, y − target centre], and how they are weighted.
template <Real T>
struct Frame {
  const T* centres = nullptr;  ///< Padded to whole vectors.
  LossSpec<T> loss{};

  /// If there are any, rows are also weighted by the loss's curvature, which yields the Hessian.
  Predictors<T> predictors{};
  /// By increasing column. One more factor follows those of each: a constant, for sparse rows.
  std::span<const Combination<T>> combinations{};

  CentredColumns centred{};
};

/// Weighted sums of products of a frame's columns: all of them, or only their ColumnMoments.
template <Real T>
class GramAccumulator {
 public:
  enum class Extent { moments, products };

  /// Allocates for blocks of up to `rows` rows; larger ones only use fewer threads than they could.
  /// `entries` is how many those rows hold, if they are sparse.
  GramAccumulator(Extent extent, std::size_t rows, std::size_t columns, std::size_t threads,
                  std::optional<std::size_t> entries = {});

  void clear();

  /// Adds a block to the sums, reading it once.
  void add(const RowBlock<T>& block, const Frame<T>& frame);

  /// All the sums, for adding those of other ranks.
  [[nodiscard]] std::span<double> sums() { return sums_; }

  /// Σ uᵢ uⱼ for j ≤ i. With Extent::moments, they must be equal, or one the ones' or the target's.
  [[nodiscard]] double& product(std::size_t i, std::size_t j) {
    if (extent_ == Extent::products) return sums_[i * stride_ + j];
    if (i == j) return sums_[stride_ + i];
    return j == ones() ? sums_[i] : sums_[(i == ones() ? 0 : 2 * stride_) + j];
  }

  /// With a frame's predictors: the gradient's sums, then the loss's.
  [[nodiscard]] std::span<const double> sweep_sums() const {
    return std::span(sums_).last(columns_ + 2);
  }

  /// Whether column j of u was ever other than zero in a row with weight.
  [[nodiscard]] bool varied(std::size_t j);

  [[nodiscard]] Extent extent() const { return extent_; }
  [[nodiscard]] std::size_t ones() const { return columns_; }
  [[nodiscard]] std::size_t target() const { return columns_ + 1; }

 private:
  struct Workspace {
    TileScratch<T> scratch;
    Buffer<T> roots;
    Buffer<T> curvatures;
  };

  /// The rows in a tile, and how many after it to request meanwhile.
  struct Pace {
    std::size_t tile_rows;
    std::size_t upcoming;
  };

  [[nodiscard]] std::size_t row_cost() const;
  [[nodiscard]] Pace pace_for(const RowBlock<T>& block, const Frame<T>& frame) const;
  [[nodiscard]] Workspace new_workspace(std::size_t rows) const;
  WeightedTile<T> weigh(const RowBlock<T>& tile, const Frame<T>& frame, Workspace& space,
                        double* sums);

  const Kernels<T>& kernels_;
  Extent extent_;
  std::size_t columns_;
  std::size_t stride_;
  std::optional<std::size_t> row_entries_;  ///< Of a typical row, if they are sparse.
  std::size_t panel_rows_;
  bool narrow_;  ///< Whether narrow_products suits.

  Buffer<double> sums_;
  SliceSums slice_sums_;
  std::vector<Workspace> workspaces_;
};

}  // namespace descent::detail
