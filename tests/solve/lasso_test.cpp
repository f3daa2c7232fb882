#include "solvers/exact/lasso.hpp"

#include "linalg/cholesky.hpp"
#include "support/matrices.hpp"

namespace descent::test {
namespace {

Square root_of(const Square& hessian) {
  detail::Cholesky cholesky(hessian.size());
  Square root(hessian.size());
  for (size_t j = 0; j < root.size(); ++j) std::copy_n(hessian[j], j + 1, cholesky.matrix()[j]);
  cholesky.factor(root.size(), 1, [&](size_t j, double diagonal, double remainder) {
    const double pivot = remainder > 1e-10 * diagonal ? remainder : 0;
    root[j][j] = std::sqrt(pivot);
    return pivot;
  });
  for (size_t j = 0; j < root.size(); ++j) std::copy_n(cholesky.matrix()[j], j, root[j]);
  return root;
}

TEST_CASE("the lasso step meets the optimality conditions, even with a singular Hessian") {
  const size_t rows = GENERATE(15, 200);
  const double l1 = GENERATE(1e-3, 0.1, 10.0);
  constexpr size_t size = 40;
  Random random(rows);
  const Square hessian = gram_of(draw_columns(random, rows, size));
  const Vector gradient = times(hessian, normals<double>(random, size));
  const Vector theta = normals<double>(random, size);
  const detail::Penalty penalty({.l1 = l1}, {size - 1});

  Vector step(size);
  const Square root = root_of(hessian);
  const std::vector<bool> held(size);
  const double fall = detail::lasso_step({root, penalty, held, GENERATE(false, true)}, theta,
                                         gradient, step, [] {});
  const Vector change = times(hessian, step);
  for (size_t j = 0; j < size; ++j) {
    CHECK_THAT(penalty.residual(j, theta[j] + step[j], gradient[j] + change[j]),
               WithinAbs(0, 1e-11));
  }
  Vector end = theta;
  detail::axpy(1, step, end);
  const double rise = detail::dot(gradient, step) + detail::dot(step, change) / 2 +
                      penalty.value(end) - penalty.value(theta);
  CHECK_THAT(fall, WithinRel(-rise, 1e-12));
}

}  // namespace
}  // namespace descent::test
