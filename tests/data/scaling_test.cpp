#include "data/scaling.hpp"

#include "support/examples.hpp"

namespace descent::test {
namespace {

TEST_CASE(
    "a change of coordinates keeps every margin, and folds in a column that is switched off") {
  detail::Scaling<double> scaling(2, true);
  scaling.target_centre = 10;
  scaling.centres[0] = 3;
  scaling.factors[0] = 0.5;
  scaling.centres[1] = 7;
  scaling.factors[1] = 0;
  std::vector<double> theta(3);
  detail::from_parameters({{2, 5}, 1}, scaling, theta);
  CHECK(theta == std::vector<double>{4, 0, 1 + 2 * 3 + 5 * 7 - 10});

  long double bias = theta[2];
  scaling.move_column(0, -1, 4, theta[0], bias);
  theta[2] = static_cast<double>(bias);
  Model<double> model;
  detail::to_model<double, double>(scaling, theta, model);
  CHECK(theta_of(model) == std::vector<double>{2, 0, 1 + 5 * 7});
}

TEST_CASE("a model's intercept takes up the rounding of a coefficient on a far column") {
  detail::Scaling<float> scaling(1, true);
  scaling.centres[0] = 0x1p20F;
  const std::vector<double> theta{1 + 0x1p-30, 0x1p20 + 3};
  Model<float> model;
  detail::to_model<float, double>(scaling, theta, model);
  CHECK(theta_of(model) == std::vector<double>{1, 3});
}

}  // namespace
}  // namespace descent::test
