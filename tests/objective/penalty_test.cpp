#include "objective/penalty.hpp"

#include "support/checks.hpp"

namespace descent::test {
namespace {

using detail::Penalty;
using detail::Vector;

TEST_CASE("a penalty covers every output's coefficients in their own units, and no intercept") {
  Penalty penalty({.l1 = 1, .l2 = 4}, {.features = 2, .outputs = 2});
  penalty.rescale(1, 0.5);
  const Vector theta{1, -2, 100, 0, 4, 100};  // In the user's units: 1, −1 and 0, 2.
  CHECK(penalty.value(theta) == 4 + 4 * 6 / 2.0);
  Vector gradient(6);
  penalty.add_subgradient(theta, gradient);
  CHECK(gradient == Vector{5, -2.5, 0, 0, 4.5, 0});
}

TEST_CASE("a proximal step leaves no residual, and zeroes what the penalty can hold") {
  const Penalty penalty({.l1 = 2}, {1});
  for (const double pull : {-7.0, -2.0, 0.0, 1.0, 3.0}) {
    const double theta = penalty.proximal(0, pull, 4);
    CHECK((theta == 0) == (std::abs(pull) <= 2));
    CHECK(penalty.residual(0, theta, 4 * theta - pull) == 0);
  }
  CHECK(penalty.residual(0, 0, -5) == -3);
  CHECK(penalty.proximal(1, 1, 4) == 0.25);
}

TEST_CASE("factors and standard units weigh each feature's penalties") {
  const Options options{
      .l1 = 1, .l2 = 4, .penalty_factors = {0, 3}, .penalty_units = PenaltyUnits::standard};
  const Penalty penalty(options, {2}, Vector{5, 2});
  CHECK(penalty.l1() == Vector{0, 6, 0});
  CHECK(penalty.l2() == Vector{0, 48, 0});
  CHECK(penalty.free_features() == 1);
  CHECK(Penalty(penalty, std::vector<size_t>{1}).l1() == Vector{6, 0});
  CHECK_FALSE(Penalty({.l1 = 1, .penalty_factors = {0, 0}}, {2}).any());
}

TEST_CASE("within bounds a proximal step leaves no residual and no gap") {
  const Penalty penalty({.l1 = 2, .l2 = 4, .lower = {-0.5}, .upper = {1}}, {1});
  for (const auto& [pull, wanted] :
       {std::pair{-7.0, -0.5}, {-3.0, -0.25}, {1.0, 0.0}, {9.0, 1.0}}) {
    const double theta = penalty.proximal(0, pull, 4);
    CHECK(theta == wanted);
    CHECK(penalty.residual(0, theta, 4 * theta - pull) == 0);
    CHECK(penalty.fenchel_gap(0, theta, -pull) == 0);
    CHECK(penalty.fenchel_gap(0, 0.5, -pull) > 0);
  }
}

}  // namespace
}  // namespace descent::test
