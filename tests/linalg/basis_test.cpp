#include "linalg/basis.hpp"

#include "support/matrices.hpp"

namespace descent::test {
namespace {

/// Its columns are e₀, e₁ − 2 e₀, and e₂ + 3 times the second.
detail::Basis two_replacements() {
  detail::Basis basis;
  basis.replace({{1, {-2, 1}}});
  basis.replace({{2, {0, 3, 1}}});
  return basis;
}

TEST_CASE("replacements in a basis compose, and its two maps are each other's transposes") {
  const detail::Basis basis = two_replacements();
  Vector step{0, 0, 1};
  basis.push_forward(step);
  CHECK(step == Vector{-6, 3, 1});
  Vector gradient{1, 10, 100};
  basis.pull_back(gradient);
  CHECK(gradient == Vector{1, 8, 124});
  CHECK(basis.combined_size(2, Vector{1, 10, 100}) == 136);
  CHECK(basis.combined_size(0, Vector{1, 10, 100}) == 1);
}

TEST_CASE("a basis takes a diagonal matrix to its own coordinates") {
  Square matrix(3);
  two_replacements().add_diagonal(Vector{1, 10, 100}, matrix);
  CHECK(Vector{matrix[0][0], matrix[1][0], matrix[1][1]} == Vector{1, -2, 14});
  CHECK(Vector(matrix[2], matrix[2] + 3) == Vector{-6, 42, 226});
}

}  // namespace
}  // namespace descent::test
