#include "linalg/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/vectors.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"

namespace descent::detail {

void Cholesky::factor(std::size_t size, std::size_t threads, ChoosePivot choose) {
  constexpr std::size_t band = 64;  // Columns that are finished before the rest hear of them.
  const Kernels<double>& kernels = active_kernels<double>();
  Square& a = matrix_;
  Vector diagonal(size);
  Vector products(size);
  for (std::size_t j = 0; j < size; ++j) diagonal[j] = a[j][j];

  for (std::size_t first = 0; first < size; first += band) {
    const std::size_t last = std::min(size, first + band);
    for (std::size_t j = first; j < last; ++j) {
      kernels.margins(to_block(row_major(a[j] + first, size - j, j - first, a.stride())),
                      {a[j] + first, nullptr, 0}, {max_tile_rows, false}, products.data());
      const double pivot = choose(j, diagonal[j], a[j][j] - products[0]);
      const double inverse = inverses_[j] = pivot > 0 ? 1 / std::sqrt(pivot) : 0;
      for (std::size_t i = j + 1; i < size; ++i) a[i][j] = (a[i][j] - products[i - j]) * inverse;
    }
    if (last == size) break;

    const std::size_t rest = size - last;
    const std::size_t shares = std::min(threads, Slices(rest, rest * band).count());
    parallel_for(shares, shares, [&](std::size_t share, auto) {
      kernels.cross_products({a[last] + first, a.stride(), band},
                             {a[last] + last, a.stride(), triangle_row(rest, share, shares),
                              triangle_row(rest, share + 1, shares), -1},
                             {});
    });
  }
}

double Cholesky::factor_damped(std::size_t size, std::size_t threads, double least) {
  double least_seen = 1;
  factor(size, threads, [&](std::size_t, double diagonal, double remainder) {
    if (!(diagonal > 0)) return 0.0;
    least_seen = std::min(least_seen, remainder / diagonal);
    // A negative remainder shows how large the rounding is. A smaller pivot would amplify it.
    return std::max(std::abs(remainder), least * diagonal);
  });
  return least_seen;
}

void Cholesky::solve(Span x) const {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = (x[i] - dot({matrix_[i], i}, x)) * inverses_[i];
  back_substitute(x);
}

void Cholesky::back_substitute(Span x) const {
  for (std::size_t i = x.size(); i-- != 0;) {
    x[i] *= inverses_[i];
    axpy(-x[i], {matrix_[i], i}, x);
  }
}

Vector Cholesky::regression(std::size_t column) const {
  Vector coefficients(matrix_[column], matrix_[column] + column);
  back_substitute(coefficients);
  return coefficients;
}

}  // namespace descent::detail
