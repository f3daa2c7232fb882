#include "objective/problem.hpp"

#include "support/examples.hpp"

namespace descent::test {
namespace {

using detail::Vector;

TEST_CASE("prepared data serves several problems, and is not read again for their XᵀX") {
  const auto set = example(200, 4);
  detail::PreparedData<double> data({set.data(), nullptr}, detail::AnyTargets{}, true, 1);
  for (const double l2 : {0.0, 0.1, 1.0}) {
    detail::Problem<double> problem(data, {.l2 = l2}, detail::Spread::size);
    detail::Square gram(problem.size() + 1);
    problem.gram(gram);
    for (size_t j = 0; j < problem.size(); ++j) CHECK_THAT(gram[j][j], WithinRel(1, 1e-14));
  }
  CHECK(data.rows().passes() == 1);
}

TEST_CASE("a problem's value is J, and its Hessian is the derivative of its gradient") {
  for (const Loss& loss : every_loss()) {
    CAPTURE(name(loss));
    const auto set = example(300, 3, loss, true);
    const Options options{.loss = loss, .l1 = 0.1, .l2 = 0.2};
    detail::PreparedData<double> data({set.data(), nullptr}, *detail::make_family(loss), false, 1);
    detail::Problem<double> problem(data, options, detail::Spread::size);
    const Vector theta{0.3, -0.2, 0.1, 0.4};
    Vector gradient(4);
    detail::Square hessian(5);
    const double value = problem.hessian(theta, gradient, hessian, {}) +
                         problem.penalty().value(theta) + data.statistics().perfect_loss;
    Model<double> model;
    detail::to_model<double, double>(problem.scaling(), theta, model);
    require_near("J", value, objective_at(set.data(), options, theta_of(model)), 1e-14);

    constexpr double step = 1e-7;
    Vector moved = theta;
    moved[0] += step;
    Vector after(4);
    problem.loss(moved, after);
    for (size_t j = 0; j < 4; ++j) {
      require_near("an entry", hessian[j][0], (after[j] - gradient[j]) / step, 10 * step);
    }
  }
}

}  // namespace
}  // namespace descent::test
