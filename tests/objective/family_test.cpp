#include "objective/family.hpp"

#include "objective/link.hpp"
#include "options/members.hpp"
#include "support/examples.hpp"

// These walk the Loss variant, so a new loss is held to them unasked.

namespace descent::test {
namespace {

Loss each_loss(size_t index) { return detail::every_alternative<Loss>().at(index); }

/// From the kernel, for one row.
LossTerms terms_at(const Loss& loss, double z, double y) {
  std::array<double, 8> margins{z};
  std::array<double, 8> curvatures{};
  double value = 0;
  detail::active_kernels<double>().loss_terms(detail::to_spec<double>(loss),
                                              {1, &y, nullptr, margins.data(), curvatures.data()},
                                              &value, nullptr);
  return {detail::mean_at(loss, z), value, margins[0], curvatures[0]};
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
    detail::for_each_constant(alternative, [&](const detail::NamedConstant& constant) {
      ++listed;
      // Model files hold a loss's constants as doubles.
      if (std::same_as<TestType, Loss>) CHECK(std::holds_alternative<double*>(constant.value));
    });
    CHECK(listed == std::visit([]<class A>(const A&) { return member_count<A>(); }, alternative));
  }
}

TEST_CASE("a family agrees with its kernel") {
  const Loss loss = each_loss(GENERATE(range(size_t{0}, std::variant_size_v<Loss>)));
  const auto family = detail::make_family(loss);
  const detail::LossProperties properties = family->properties();
  const double z = GENERATE(-2.3, -0.4, 0.7);
  CAPTURE(name(loss), z);
  CHECK_THAT(family->link(detail::mean_at(loss, z), 0), WithinAbs(z, 1e-14));
  CHECK((detail::mean_at(loss, z) == z) == properties.identity_link);

  for (const double y : {0.0, 1.0, 3.0}) {
    if (!family->domain().contains(y)) continue;
    CAPTURE(y);
    constexpr double step = 1e-5;  // Central differences are then good to about 1e-10.
    const LossTerms here = terms_at(loss, z, y);
    const LossTerms above = terms_at(loss, z + step, y);
    const LossTerms below = terms_at(loss, z - step, y);
    require_near("the slope", here.slope, (above.value - below.value) / (2 * step), 1e-9);
    require_near("the curvature", here.curvature, (above.slope - below.slope) / (2 * step), 1e-9);
    if (properties.quadratic) CHECK(here.curvature == 1);

    const int direction = family->escape_direction(y);
    const double perfect = direction == 0 ? family->link(y, 0) : 50.0 * direction;
    require_near("a perfect prediction's loss", terms_at(loss, perfect, y).value, 0, 1e-15);
  }
}

TEST_CASE("every loss refuses a target outside its domain, and no other") {
  const Loss loss = each_loss(GENERATE(range(size_t{0}, std::variant_size_v<Loss>)));
  const detail::Range domain = detail::make_family(loss)->domain();
  const std::vector<double> x{1, 2};
  const std::vector<double> y{1, GENERATE(-1.0, 0.0, 0.5, 2.0)};
  const auto check = [&] { Objective<double>({column_major(x, 2, 1), y}, {.loss = loss}); };
  if (domain.contains(y[1])) {
    CHECK_NOTHROW(check());
  } else {
    check_refused(std::string(domain.words), check);
  }
}

}  // namespace
}  // namespace descent::test
