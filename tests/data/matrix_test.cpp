#include <cstdint>

#include "support/examples.hpp"

namespace descent::test {
namespace {

TEMPLATE_TEST_CASE("a new matrix is zero, with columns on cache lines that do not collide", "",
                   float, double) {
  for (const size_t rows : {1, 15, 512, 1024, 300'000}) {
    CAPTURE(rows);
    const Matrix<TestType> x(rows, 3);
    CHECK(x.stride() >= rows);
    CHECK(x.stride() * sizeof(TestType) % 4096 != 0);
    for (size_t j = 0; j < 3; ++j) {
      CHECK(reinterpret_cast<std::uintptr_t>(x.column(j)) % 64 == 0);
      CHECK(std::all_of(x.column(j), x.column(j) + rows, [](TestType v) { return v == 0; }));
    }
  }
}

TEST_CASE("views, slices and copies agree on where an element is") {
  const std::vector<double> values{1, 2, 3, 4, 5, 6};
  CHECK(column_major(values, 3, 2)(1, 1) == 5);
  CHECK(row_major(values, 3, 2)(1, 1) == 4);
  CHECK(column_major(values.data(), 2, 2, 4)(1, 1) == 6);
  CHECK(row_major(values.data(), 2, 2, 3).slice(1, 1)(0, 1) == 5);

  const auto set = example(300, 4);
  Matrix<double> copy(Arranged(set.data(), Layout::row_major).data().features);
  const MatrixView<double> view = copy.view();
  Matrix<double> moved = std::move(copy);
  for (size_t i = 0; i < 300; ++i) {
    for (size_t j = 0; j < 4; ++j) REQUIRE(view(i, j) == set.features(i, j));
  }
  moved.truncate(10);
  moved.truncate(20);
  CHECK(moved.rows() == 10);
  CHECK(moved(9, 3) == set.features(9, 3));
}

TEST_CASE("a matrix of the wrong or of an impossible size is refused") {
  const std::vector<float> values(6);
  check_refused("size 6", [&] { (void)column_major(values, 4, 2); });
  check_refused("size 6", [&] { (void)row_major(values, 2, 2); });
  constexpr size_t huge = size_t{1} << 40;
  check_refused("more than memory", [&] { (void)row_major(values, huge, huge); });
  check_refused("more than memory", [] { (void)Matrix<double>(huge, huge); });
  check_refused("more than memory", [] { (void)Matrix<double>(~size_t{0}, 1); });
}

TEST_CASE("a matrix that was moved from is empty") {
  Matrix<float> first(3, 2);
  const Matrix<float> second = std::move(first);
  CHECK(second.rows() == 3);
  CHECK(first.rows() + first.columns() == 0);  // NOLINT(*-use-after-move,*.Move)
}

}  // namespace
}  // namespace descent::test
