#include "objective/family.hpp"

#include "objective/link.hpp"
#include "options/members.hpp"
#include "support/examples.hpp"

// These walk the Loss variant, so a new loss is held to them unasked.

namespace descent::test {
namespace {

Loss each_loss(size_t index) { return detail::every_alternative<Loss>().at(index); }

/// What the kernels make of one row whose margin for its own class, or its only one, is z.
template <class T>
LossTerms terms_at(const Loss& loss, T z, T y) {
  const detail::LossSpec<T> spec = detail::to_spec<T>(loss);
  if (!detail::properties_of(loss).many_classes) {
    std::array<T, 16> margins{z};
    std::array<T, 16> curvatures{};
    double value = 0;
    detail::active_kernels<T>().loss_terms(
        spec, {1, &y, nullptr, margins.data(), curvatures.data()}, &value, nullptr);
    return {detail::mean_at(loss, z), value, margins[0], curvatures[0]};
  }
  // Only the first row has an x, so the coefficients are its margins.
  const std::vector<T> x{1, 0, 0};
  const std::vector<T> targets{0, 1, 2};
  Objective<T> objective({column_major(x, 3, 1), targets}, {.loss = loss, .intercept = false});
  std::vector<T> gradient(3);
  const double value = objective.evaluate(std::vector<T>{z, 0, 0}, gradient);
  return {0, 3 * value - 2 * std::log(3.0), 3 * Exact{gradient[0]}, 0};
}

template <class Alternative, size_t count = 0>
constexpr size_t member_count() {
  if constexpr (detail::has_members<Alternative, count>) {
    return count;
  } else {
    return member_count<Alternative, count + 1>();
  }
}

TEMPLATE_TEST_CASE("every member of a loss or a rule is listed as a constant", "", Loss,
                   Optimizer) {
  for (TestType& alternative : detail::every_alternative<TestType>()) {
    CAPTURE(name(alternative));
    size_t listed = 0;
    detail::for_each_constant(alternative,
                              [&](const detail::NamedConstant& /*constant*/) { ++listed; });
    CHECK(listed == std::visit([]<class A>(const A&) { return member_count<A>(); }, alternative));
  }
}

TEMPLATE_TEST_CASE("every loss's derivatives match finite differences", "", float, double) {
  using T = TestType;
  const Loss loss = each_loss(GENERATE(range(size_t{0}, std::variant_size_v<Loss>)));
  const bool many_classes = detail::properties_of(loss).many_classes;
  const T z = GENERATE(T{-2.25}, T{-0.375}, T{0.75}, T{1.75});
  // Their error is about step², and the rounding's about epsilon / step.
  const T step = std::same_as<T, float> ? 0x1p-7 : 0x1p-17;
  for (const T y : {T{0}, T{0.5}, T{1}, T{3}}) {
    if (!detail::make_family(loss)->domain().contains(y)) continue;
    if (y == 0.5 && detail::properties_of(loss).classifies) continue;
    CAPTURE(name(loss), z, y);
    const LossTerms here = terms_at(loss, z, y);
    const LossTerms above = terms_at<T>(loss, z + step, y);
    const LossTerms below = terms_at<T>(loss, z - step, y);
    const Exact error = (step * step + 4 * epsilon<T> / step) * (1 + here.value + here.curvature);
    require_near("the slope", here.slope, (above.value - below.value) / (2 * step), error);
    if (!many_classes)
      require_near("the curvature", here.curvature, (above.slope - below.slope) / (2 * step),
                   error);
  }
}

TEMPLATE_TEST_CASE("at extreme margins every loss is finite, convex and not negative", "", float,
                   double) {
  using T = TestType;
  const Loss loss = each_loss(GENERATE(range(size_t{0}, std::variant_size_v<Loss>)));
  for (const T y : {T{0}, T{1}, T{1000}}) {
    if (!detail::make_family(loss)->domain().contains(y)) continue;
    Exact last_slope = -HUGE_VALL;
    for (const T z :
         {-1e15F, -1e4F, -700.0F, -90.0F, -30.0F, 0.0F, 30.0F, 90.0F, 700.0F, 1e4F, 1e15F}) {
      CAPTURE(name(loss), z, y);
      const LossTerms terms = terms_at(loss, z, y);
      REQUIRE(std::isfinite(terms.value + terms.slope + terms.curvature));
      CHECK(terms.value >= -8 * epsilon<T>);
      CHECK(terms.curvature >= 0);
      CHECK(terms.slope >= std::exchange(last_slope, terms.slope));
    }
    CHECK(terms_at<T>(loss, -1e15F, y).slope < last_slope);
  }
}

TEST_CASE("a family agrees with its kernel") {
  const Loss loss = GENERATE(from_range(every_scalar_loss()));
  const auto family = detail::make_family(loss);
  const detail::LossProperties properties = family->properties();
  const double z = GENERATE(-2.3, -0.4, 0.7);
  CAPTURE(name(loss), z);
  const bool predicts_margins =
      properties.identity_link || (properties.classifies && properties.piecewise);
  CHECK((detail::mean_at(loss, z) == z) == predicts_margins);
  if (!predicts_margins) CHECK_THAT(family->link(detail::mean_at(loss, z), 0), WithinAbs(z, 1e-14));
  for (const double y : {0.0, 1.0, 3.0}) {
    if (!family->domain().contains(y)) continue;
    CAPTURE(y);
    const LossTerms wanted = loss_terms(loss, z, y);
    require_near("the value", terms_at(loss, z, y).value + family->perfect_loss(y), wanted.value,
                 1e-14 * (1 + std::abs(wanted.value)));
    if (properties.quadratic) CHECK(terms_at(loss, z, y).curvature == 1);
    const int direction = family->escape_direction(y);
    const double perfect =
        direction == 0 ? family->link(y, 0) : 50 * direction * family->escape_length();
    require_near("a perfect prediction's loss", terms_at(loss, perfect, y).value, 0, 1e-15);
  }
}

TEST_CASE("every loss refuses a target outside its domain, and no other") {
  const Loss loss = each_loss(GENERATE(range(size_t{0}, std::variant_size_v<Loss>)));
  const detail::Range domain = detail::make_family(loss)->domain();
  const std::vector<double> x{1, 2, 3};
  const std::vector<double> y{1, domain.contains(0) ? 0.0 : 1.0, GENERATE(-1.0, 0.0, 0.5, 2.0)};
  const auto check = [&] { Objective<double>({column_major(x, 3, 1), y}, {.loss = loss}); };
  if (domain.contains(y[2])) {
    CHECK_NOTHROW(check());
  } else {
    check_refused(std::string(domain.words), check);
  }
}

}  // namespace
}  // namespace descent::test
