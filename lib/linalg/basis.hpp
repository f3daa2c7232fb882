#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "linalg/square.hpp"
#include "linalg/vectors.hpp"

namespace descent::detail {

/// A column's replacement: a combination of itself and the columns before it.
template <class Number>
struct Combination {
  std::size_t column = 0;
  std::vector<Number> factors{};  ///< column + 1 of them.
};

/// Coordinates in which XᵀX keeps its digits. Squaring X loses a column that is nearly a
/// combination of those before it, so such a column is replaced by what they leave of it.
class Basis {
 public:
  [[nodiscard]] std::span<const Combination<double>> combinations() const { return combinations_; }

  /// Takes a gradient from θ's coordinates to the basis's.
  void pull_back(Span gradient) const;

  /// Takes a step from the basis's coordinates to θ's.
  void push_forward(Span step) const;

  /// Takes what is linear in a column, such as its mean, from the basis's columns to the original
  /// ones: one number for each, or a row of a lower triangle.
  void separate(Span values) const;
  void separate(Square& rows) const;

  /// Adds a diagonal matrix in θ's coordinates to a lower triangle in the basis's.
  void add_diagonal(ConstSpan diagonal, Square& matrix) const;

  /// The sum of `sizes` over the original columns that make up one of the basis's.
  [[nodiscard]] double combined_size(std::size_t column, ConstSpan sizes) const;

  /// Replaces columns by combinations of the basis's own, given by increasing column.
  void replace(std::vector<Combination<double>> replacements);

 private:
  std::vector<Combination<double>> combinations_;
};

}  // namespace descent::detail
