#include "solvers/exact/line_search.hpp"

#include "support/checks.hpp"

namespace descent::test {
namespace {

struct Search {
  double length;
  int trials = 0;
  double last_tried = 0;
};

Search search(double (*value)(double), double (*slope)(double), double step,
              double longest = 1e12) {
  Search found{};
  found.length = detail::search_line(
      [&](double length) {
        ++found.trials;
        const double x = (found.last_tried = length) * step;
        return detail::Trial{value(x) - value(0), slope(0) * x, slope(x) * x};
      },
      {0, longest});
  return found;
}

double parabola(double x) { return (x - 1) * (x - 1); }
double parabola_slope(double x) { return 2 * (x - 1); }

TEST_CASE("a line search takes Newton's step at once") {
  const Search found = search(parabola, parabola_slope, 1);
  CHECK(found.length == 1);
  CHECK(found.trials == 1);
}

TEST_CASE("a line search levels out a step that is too long or too short by any factor") {
  const double step = GENERATE(1e-9, 1e-2, 3.0, 1e4, 1e40);
  const Search found = search(parabola, parabola_slope, step);
  CHECK_THAT(found.length * step, WithinAbs(1, 0.8));
  CHECK(found.last_tried == found.length);
  CHECK(found.trials <= 20);
}

TEST_CASE("a line search comes back from an overflow") {
  const Search found = search([](double x) { return std::exp(x) - 3 * x; },
                              [](double x) { return std::exp(x) - 3; }, 1e6);
  CHECK_THAT(std::exp(found.length * 1e6), WithinAbs(3, 1.6));
}

TEST_CASE("a line search respects its longest step, and refuses to go uphill") {
  CHECK(search(parabola, parabola_slope, 1e-3, 1).length == 1);
  CHECK(search(parabola, parabola_slope, -1).length == 0);
}

}  // namespace
}  // namespace descent::test
