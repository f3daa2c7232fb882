#include "solvers/exact/lbfgs_memory.hpp"

#include "support/matrices.hpp"

namespace descent::test {
namespace {

TEST_CASE("L-BFGS meets the secant equation of its latest pair, past the end of its memory") {
  const bool rescale = GENERATE(false, true);
  Random random(1);
  const Square hessian = gram_of(draw_columns(random, 120, 30));
  detail::LbfgsMemory memory;
  for (int pair = 0; pair < 40; ++pair) {
    const Vector step = normals<double>(random, 30);
    Vector change = times(hessian, step);
    memory.add(step, change);
    memory.solve(change, [](detail::Span) {}, rescale);
    require_close(change, step, 300 * epsilon<double>);
  }
}

TEST_CASE("L-BFGS inverts a Hessian from conjugate steps, and ignores a pair with no curvature") {
  detail::LbfgsMemory memory;
  memory.add({1, 0}, {-1, 0});
  CHECK(memory.empty());
  memory.add({1, 1}, {4, 4});  // The eigenvectors of [3 1; 1 3].
  memory.add({1, -1}, {2, -2});
  Vector x{3, 1};
  memory.solve(x, [](detail::Span) {}, true);
  CHECK(x == Vector{1, 0});
}

}  // namespace
}  // namespace descent::test
