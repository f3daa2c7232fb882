#include "linalg/updatable_qr.hpp"

#include "support/matrices.hpp"

namespace descent::test {
namespace {

TEST_CASE("a QR factorisation stays true as columns come and go") {
  constexpr size_t height = 60;
  Random random(1);
  detail::UpdatableQr qr(height);
  std::vector<Vector> columns;
  for (int change = 0; change < 200; ++change) {
    if (columns.size() < 5 || (columns.size() < 20 && random.below(2) == 0)) {
      qr.append(columns.emplace_back(normals<double>(random, height)));
    } else {
      const size_t index = random.below(columns.size());
      columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(index));
      qr.erase(index);
    }
    // From AᵀA x, it must find both x and A x.
    const Vector x = normals<double>(random, columns.size());
    Vector image(height);
    for (size_t k = 0; k < x.size(); ++k) detail::axpy(x[k], columns[k], image);
    Vector solved;
    for (const Vector& column : columns) solved.push_back(detail::dot(column, image));
    qr.solve_transposed(solved);
    Vector found(height);
    qr.add_product(1, solved, found);
    qr.solve(solved);
    require_close(found, image, 200 * height * epsilon<double>);
    require_close(solved, x, 200 * height * epsilon<double>);
  }
}

TEST_CASE("a dependent column makes a solution point along the null space") {
  detail::UpdatableQr qr(3);
  qr.append(Vector{3, 4});
  qr.append(Vector{6, 8});
  Vector x{0, 1};
  qr.solve_transposed(x);
  qr.solve(x);
  CHECK(x[1] > 1e20);
  CHECK_THAT(x[0] / x[1], WithinRel(-2, 1e-14));
}

}  // namespace
}  // namespace descent::test
