#include "linalg/cholesky.hpp"

#include "support/matrices.hpp"

namespace descent::test {
namespace {

using detail::Cholesky;

TEST_CASE("Cholesky solves at every size around its bands, with the same bits on any threads") {
  const size_t size = GENERATE(0, 1, 2, 7, 8, 9, 63, 64, 65, 129, 300, 385, 530);
  Random random(size);
  const auto columns = draw_columns(random, 4 * size, size);  // The condition number is about 9.
  const Vector truth = normals<double>(random, size);
  const auto solved = [&](size_t threads) {
    Cholesky cholesky(size);
    fill_gram(columns, cholesky.matrix());
    CHECK(cholesky.factor_damped(size, threads, 1e-12) > 0.5 - 1.0 / (size + 1));
    Vector x = times(gram_of(columns), truth);
    cholesky.solve(x);
    return x;
  };
  require_close(solved(1), truth, 9 * (size + 1) * epsilon<double>);
  CHECK(solved(1) == solved(3));
}

TEST_CASE("Cholesky leaves out a dependent column, and gives its regression on the others") {
  Random random(1);
  auto columns = draw_columns(random, 400, 80);
  for (size_t i = 0; i < 400; ++i) columns[70][i] = 2 * columns[3][i] - columns[66][i];
  Cholesky cholesky(80);
  fill_gram(columns, cholesky.matrix());
  std::vector<size_t> left_out;
  cholesky.factor(80, 1, [&](size_t column, double diagonal, double remainder) {
    if (remainder > 1e-10 * diagonal) return remainder;
    left_out.push_back(column);
    return 0.0;
  });
  CHECK(left_out == std::vector<size_t>{70});

  Vector wanted(70);
  wanted[3] = 2;
  wanted[66] = -1;
  require_close(cholesky.regression(70), wanted, 80 * epsilon<double>);

  Vector truth = normals<double>(random, 80);
  truth[70] = 0;
  Vector x = times(gram_of(columns), truth);
  cholesky.solve(x);
  CHECK(x[70] == 0);
  require_close(x, truth, 800 * epsilon<double>);
}

TEST_CASE("a damped factor of a singular matrix is finite, and reports the lost pivot") {
  Cholesky cholesky(3);
  fill_gram({{1, 1}, {0, 0}, {2, 2}}, cholesky.matrix());
  CHECK(cholesky.factor_damped(3, 1, 0.25) == 0);
  Vector x{1, 5, 3};
  cholesky.solve(x);  // The last pivot is 1, as if the matrix were [1 2; 2 5].
  CHECK(x == Vector{-1, 0, 1});
}

}  // namespace
}  // namespace descent::test
