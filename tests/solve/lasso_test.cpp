#include "solvers/exact/lasso.hpp"

#include "support/matrices.hpp"

namespace descent::test {
namespace {

TEST_CASE("the lasso step meets the optimality conditions, even with a singular Hessian") {
  const size_t rows = GENERATE(15, 200);
  const double l1 = GENERATE(1e-3, 0.1, 10.0);
  constexpr size_t size = 40;
  Random random(rows);
  Square hessian = gram_of(draw_columns(random, rows, size));
  const Vector gradient = times(hessian, normals<double>(random, size));
  const Vector theta = normals<double>(random, size);
  const detail::Penalty penalty({.l1 = l1}, {size - 1});

  detail::Cholesky scratch(size);
  Vector step(size);
  detail::lasso_step(hessian, penalty, theta, gradient, scratch, 1e-14, step);
  const Vector change = times(hessian, step);
  for (size_t j = 0; j < size; ++j) {
    CHECK_THAT(penalty.residual(j, theta[j] + step[j], gradient[j] + change[j]),
               WithinAbs(0, 1e-11));
  }
}

}  // namespace
}  // namespace descent::test
