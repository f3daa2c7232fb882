#pragma once

#include <cstddef>
#include <descent/data.hpp>
#include <span>
#include <vector>

#include "data/square.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

/// A column's replacement: a combination of itself and the columns before it.
template <class Number>
struct Combination {
  std::size_t column = 0;
  std::vector<Number> factors{};  ///< column + 1 of them.
};

/// How rows become the columns u = [x − centres, 1, y − target centre], and how they are weighted.
template <Real T>
struct Frame {
  const T* centres = nullptr;  ///< Padded to whole vectors.
  LossSpec<T> loss{};

  /// If set, rows are also weighted by the loss's curvature on this line, which yields the Hessian.
  const Line<T>* line = nullptr;
  std::span<const Combination<T>> combinations{};  ///< By increasing column.
};

/// Weighted sums of products of a frame's columns: all of them, or only Σu and Σu².
template <Real T>
class Scatter {
 public:
  enum class Extent { moments, products };

  /// Allocates for blocks of up to `rows` rows; larger ones only use fewer threads than they could.
  Scatter(Extent extent, std::size_t rows, std::size_t columns, std::size_t threads);

  void clear();

  /// Adds a block to the sums, reading it once.
  void add(const Data<T>& block, const Frame<T>& frame);

  /// All the sums, for adding those of other ranks.
  [[nodiscard]] std::span<double> sums() { return sums_; }

  /// Σ uᵢ uⱼ for j ≤ i. With Extent::moments, i and j must be equal or one must be the ones'.
  [[nodiscard]] double& product(std::size_t i, std::size_t j) {
    if (extent_ == Extent::products) return sums_[i * stride_ + j];
    return i == j ? sums_[stride_ + i] : sums_[i == ones() ? j : i];
  }

  /// With a frame's line: the gradient's sums, then the loss's.
  [[nodiscard]] std::span<const double> sweep_sums() const {
    return std::span(sums_).last(columns_ + 2);
  }

  /// Whether column j of u was ever other than zero in a row with weight.
  [[nodiscard]] bool varied(std::size_t j) const;

  [[nodiscard]] Extent extent() const { return extent_; }
  [[nodiscard]] std::size_t ones() const { return columns_; }
  [[nodiscard]] std::size_t target() const { return columns_ + 1; }

 private:
  struct Workspace {
    Buffer<T> panel;
    Buffer<T> roots;
    Buffer<T> curvatures;
    Buffer<bool> varied;
  };

  [[nodiscard]] std::size_t row_cost() const;
  const T* find_roots(const Data<T>& tile, const Frame<T>& frame, Workspace& space, double* sums);
  void load(const Data<T>& tile, const Frame<T>& frame, const T* roots, std::size_t first,
            std::size_t last, Workspace& space);
  void add_tile(const Data<T>& tile, const MatrixView<T>& next, const Frame<T>& frame,
                std::size_t share, std::size_t shares, Workspace& space, double* sums);

  const Kernels<T>& kernels_;
  Extent extent_;
  std::size_t columns_;
  std::size_t stride_;
  std::size_t tile_rows_;
  std::size_t panel_stride_;
  Buffer<double> sums_;
  SliceSums slice_sums_;
  std::vector<Workspace> workspaces_;
};

}  // namespace descent::detail
