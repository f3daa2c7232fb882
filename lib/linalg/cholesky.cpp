#include "linalg/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/slabs.hpp"
#include "linalg/vectors.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"

namespace descent::detail {
namespace {

/// The columns to finish before the rest of a block hears of them. Wide bands pass over the rest
/// less often, and narrow ones leave less to the slower work on the diagonal.
std::size_t band_for(std::size_t size) {
  return size > 1536 ? 256 : size > 384 ? 96 : size > 64 ? 32 : 8;
}

/// A right-looking factorisation by bands, whose diagonal blocks are factored in the same way.
class Factorisation {
 public:
  Factorisation(Square& matrix, Span inverses, std::size_t threads, Cholesky::ChoosePivot choose,
                double* slab_room)
      : a_(matrix), inverses_(inverses), threads_(threads), choose_(choose), room_(slab_room) {
    // Each column's diagonal entry waits in the place of its inverse.
    for (std::size_t j = 0; j < inverses.size(); ++j) inverses_[j] = a_[j][j];
  }

  void factor(std::size_t first, std::size_t last) {
    const std::size_t band = band_for(last - first);
    if (last - first <= band) return factor_by_columns(first, last);
    for (; first + band < last; first += band) {
      factor(first, first + band);
      eliminate(first, first + band, last);
    }
    factor(first, last);
  }

 private:
  void factor_by_columns(std::size_t first, std::size_t last) {
    for (std::size_t j = first; j < last; ++j) {
      const double pivot = choose_(j, inverses_[j], a_[j][j]);
      const double inverse = inverses_[j] = pivot > 0 ? 1 / std::sqrt(pivot) : 0;
      for (std::size_t i = j + 1; i < last; ++i) {
        const double entry = a_[i][j] *= inverse;
        for (std::size_t k = j + 1; k <= i; ++k) a_[i][k] -= entry * a_[k][j];
      }
    }
  }

  /// Finishes columns [first, next) in rows [next, last), and takes them out of the later columns.
  void eliminate(std::size_t first, std::size_t next, std::size_t last) {
    const std::size_t band = next - first;
    const std::size_t rest = last - next;
    const Slabs<double> slabs = slabs_in(room_, band);
    const LowerFactor lower{a_[first] + first, a_.stride(), &inverses_[first]};

    // Rows that one core has written are slow for another to read, so only long work is shared.
    const std::size_t shares = std::min(threads_, Slices(rest, rest * band / 8).count());
    const Slices slices(rest, rest * band, shares);
    parallel_for(slices.tasks(), shares, [&](std::size_t slice, auto) {
      const std::size_t row = slices.first(slice);
      table_.solve_rows(lower, a_[next + row] + first, slices.size(slice), slabs_from(slabs, row));
    });
    parallel_for({shares, rest * rest * band / 2}, shares, [&](std::size_t share, auto) {
      table_.for_double.outer_products(
          slabs,
          {a_[next] + next, a_.stride(), triangle_row(rest, share, shares),
           triangle_row(rest, share + 1, shares), -1},
          {});
    });
  }

  const KernelTable& table_ = active_table();
  Square& a_;
  Span inverses_;
  std::size_t threads_;
  Cholesky::ChoosePivot choose_;
  double* room_;
};

}  // namespace

Cholesky::Cholesky(std::size_t capacity)
    : matrix_(capacity),
      inverses_(capacity),
      slab_room_(slab_room<double>(band_for(capacity), capacity)) {}

void Cholesky::factor(std::size_t size, std::size_t threads, ChoosePivot choose) {
  Factorisation(matrix_, Span(inverses_).first(size), threads, choose, slab_room_.data())
      .factor(0, size);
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
