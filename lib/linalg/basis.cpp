#include "linalg/basis.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/vectors.hpp"

namespace descent::detail {

// A combination's own factor is 1 and the rest come before it, so both maps can work in place.

void Basis::pull_back(Span gradient) const {
  for (std::size_t i = combinations_.size(); i-- != 0;) {
    gradient[combinations_[i].column] = dot(combinations_[i].factors, gradient);
  }
}

void Basis::push_forward(Span step) const {
  for (const auto& [column, factors] : combinations_) {
    if (column < step.size()) axpy(step[column], std::span(factors).first(column), step);
  }
}

void Basis::separate(Span values) const {
  for (const auto& [column, factors] : combinations_) {
    if (column < values.size()) values[column] -= dot(std::span(factors).first(column), values);
  }
}

void Basis::separate(Square& rows) const {
  for (const auto& [column, factors] : combinations_) {
    for (std::size_t j = 0; j < column; ++j)
      axpy(-factors[j], {rows[j], j + 1}, {rows[column], j + 1});
  }
}

void Basis::add_diagonal(ConstSpan diagonal, Square& matrix) const {
  for (std::size_t j = 0; j < diagonal.size(); ++j) matrix[j][j] += diagonal[j];
  for (const auto& [column, factors] : combinations_) {
    Vector row(diagonal.size());
    for (std::size_t j = 0; j <= column; ++j) row[j] = factors[j] * diagonal[j];
    pull_back(row);
    matrix[column][column] -= diagonal[column];
    axpy(1, std::span(row).first(column + 1), {matrix[column], column + 1});
  }
}

double Basis::combined_size(std::size_t column, ConstSpan sizes) const {
  const auto mix =
      std::ranges::lower_bound(combinations_, column, {}, &Combination<double>::column);
  if (mix == combinations_.end() || mix->column != column) return sizes[column];
  double total = 0;
  for (std::size_t j = 0; j <= column; ++j) total += std::abs(mix->factors[j]) * sizes[j];
  return total;
}

void Basis::replace(std::vector<Combination<double>> replacements) {
  for (auto& replacement : replacements) push_forward(replacement.factors);
  for (auto& replacement : replacements) {
    const auto place = std::ranges::lower_bound(combinations_, replacement.column, {},
                                                &Combination<double>::column);
    if (place != combinations_.end() && place->column == replacement.column) {
      *place = std::move(replacement);
    } else {
      combinations_.insert(place, std::move(replacement));
    }
  }
}

}  // namespace descent::detail
