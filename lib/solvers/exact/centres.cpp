#include "solvers/exact/centres.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "solvers/exact/hessian.hpp"

namespace descent::detail {

template <Real T>
bool centre_on(Problem<T>& problem, ConstSpan means, Span theta) {
  bool moved = false;
  for (std::size_t j = 0; j < problem.shape().features; ++j) {
    const auto [old, factor] = problem.scaling().axis(j);
    if (factor == 0) continue;
    const double centre = old + means[j] / factor;
    // What is left when nearly all of a centre cancels is rounding. Zero loses no digits.
    problem.recentre(j, std::abs(centre) < Pivot<T>::lost * std::abs(old) ? 0 : centre, theta);
    moved |= problem.scaling().centres[j] != old;
  }
  return moved;
}

template <Real T>
Vector typical_sizes(Problem<T>& problem) {
  constexpr std::size_t picks = 7;  // Their median survives three far rows.
  const std::size_t columns = problem.shape().features;
  std::vector<std::array<double, picks>> values(columns);
  Rows<T>& rows = problem.data().rows();
  std::size_t taken = 0;
  rows.for_each([&](const RowBlock<T>& block, std::size_t first_row) {
    for (; taken < picks; ++taken) {
      const std::size_t row = (2 * taken + 1) * problem.statistics().local_rows / (2 * picks);
      if (row >= first_row + block.rows()) return;
      block.x->for_each_entry(
          block.slice(row - first_row, 1).range,
          [&](auto, std::size_t j, T value) { values[j][taken] = std::abs(value); });
    }
  });

  Vector sizes(columns);
  for (std::size_t j = 0; j < columns; ++j) {
    std::array<double, picks>& own = values[j];
    std::ranges::sort(own);
    sizes[j] = own[(picks - 1 + std::ranges::count(own, 0.0)) / 2];
  }
  rows.max_over_ranks(sizes);
  return sizes;
}

template bool centre_on(Problem<float>&, ConstSpan, Span);
template bool centre_on(Problem<double>&, ConstSpan, Span);
template Vector typical_sizes(Problem<float>&);
template Vector typical_sizes(Problem<double>&);

}  // namespace descent::detail
