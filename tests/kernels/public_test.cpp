#include <descent/kernels.hpp>

#include "support/examples.hpp"

namespace descent::test {
namespace {

TEMPLATE_TEST_CASE("the public products match their definitions", "", float, double) {
  using T = TestType;
  Random random(2);
  for (const auto& shape : {std::pair<size_t, size_t>{1, 1}, {2500, 7}, {21, 2100}, {5, 0}}) {
    const size_t rows = shape.first;
    const size_t columns = shape.second;
    const auto set = example<T>(rows, columns);
    const auto w = normals<T>(random, columns);
    for (const Layout layout : both_layouts) {
      CAPTURE(rows, columns, layout);
      const Arranged<T> arranged(set.data(), layout);
      const MatrixView<T> x = arranged.data().features;
      std::vector<T> margins(rows);
      std::vector<T> residuals(rows);
      std::vector<T> products(columns, not_a_number<T>);
      kernels::predict(x, w, 2, margins);
      kernels::residuals(x, w, 2, set.targets, residuals);
      kernels::transposed_product(x, set.targets, products);

      std::vector<ExactSum<T>> sums(columns);
      for (size_t i = 0; i < rows; ++i) {
        ExactSum<T> z;
        z.add(2);
        for (size_t j = 0; j < columns; ++j) {
          z.add(Exact{x(i, j)} * w[j]);
          sums[j].add(Exact{x(i, j)} * set.targets[i]);
        }
        z.require("a margin", margins[i]);
        z.add(-set.targets[i]);
        z.require("a residual", residuals[i]);
      }
      for (size_t j = 0; j < columns; ++j) sums[j].require("a product", products[j]);
    }
  }
}

TEMPLATE_TEST_CASE("the public dot and axpy", "", float, double) {
  const std::vector<TestType> x{1, 2, 3};
  std::vector<TestType> y{4, -5, 6};
  CHECK(kernels::dot(x, y) == 12);
  kernels::axpy(TestType{2}, x, y);
  CHECK(y == std::vector<TestType>{6, -1, 12});
}

TEST_CASE("the error of a sum in float does not grow with its length") {
  const std::vector<float> x(3'000'000, 0.1F);
  const Exact wanted = Exact{0.1F} * 0.1F * x.size();
  require_near("x . x", kernels::dot(x, x), wanted, 64 * epsilon<float> * wanted);
  float product = 0;
  kernels::transposed_product(column_major(x, x.size(), 1), x, {&product, 1});
  require_near("the product", product, wanted, 64 * epsilon<float> * wanted);
}

TEST_CASE("the public kernels refuse sizes that do not match") {
  const std::vector<double> six(6, 1);
  std::vector<double> two(2, 7);
  std::vector<double> three(3, 7);
  const auto x = column_major(six, 3, 2);
  check_refused("y has size 3", [&] { (void)kernels::dot(two, three); });
  check_refused("y has size 3", [&] { kernels::axpy(1.0, two, three); });
  check_refused("w has size 6", [&] { kernels::predict(x, six, 0, three); });
  check_refused("out has size 2", [&] { kernels::predict(x, two, 0, two); });
  check_refused("y has size 2", [&] { kernels::residuals(x, two, 0, two, three); });
  check_refused("r has size 6", [&] { kernels::transposed_product(x, six, two); });
  check_refused("out has size 3", [&] { kernels::transposed_product(x, three, three); });
  check_refused("stride is 2",
                [&] { kernels::predict(column_major(six.data(), 3, 2, 2), two, 0, three); });
  CHECK(two == std::vector<double>(2, 7));
  CHECK(three == std::vector<double>(3, 7));
}

TEST_CASE("the public kernels refuse a sparse matrix") {
  const SparseMatrix<double> identity{2, {0, 1, 2}, {0, 1}};
  const std::vector<double> in{1, 2};
  std::vector<double> out(2);
  check_refused("sparse", [&] { kernels::predict(identity.view(), in, 0, out); });
  check_refused("sparse", [&] { kernels::residuals(identity.view(), in, 0, in, out); });
  check_refused("sparse", [&] { kernels::transposed_product(identity.view(), in, out); });
}

}  // namespace
}  // namespace descent::test
