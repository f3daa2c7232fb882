#include <cmath>
#include <random>

#include "plot/chart.hpp"
#include "support/catch.hpp"
#include "text.hpp"

namespace descent::cli {
namespace {

std::string tick_labels(Scale scale, double low, double high) {
  Axis axis(scale);
  axis.include(low);
  axis.include(high);
  std::string labels;
  for (const Tick& tick : axis.ticks(7)) labels += tick.label + ' ';
  return labels;
}

TEST_CASE("ticks are round numbers") {
  CHECK(tick_labels(Scale::linear, -0.3, 0.3) == "-0.3 -0.2 -0.1 0 0.1 0.2 0.3 ");
  CHECK(tick_labels(Scale::linear, 1e9, 1e9 + 2) ==
        "1e9 1.0000000005e9 1.000000001e9 1.0000000015e9 1.000000002e9 ");
  CHECK(tick_labels(Scale::log, 1, 20) == "1 2 5 10 20 ");
  CHECK(tick_labels(Scale::log, 1e-6, 1e6) == "1e-6 0.0001 0.01 1 100 10000 1e6 ");
  CHECK(tick_labels(Scale::log_counts, 0, 1000) == "0 1 10 100 1000 ");
}

TEST_CASE("every range has ticks, in order and on the axis") {
  const Scale scale = GENERATE(Scale::linear, Scale::log, Scale::log_counts);
  const double low = GENERATE(-1e307, -1.0, 0.0, 5e-324, 1e-300, 1.0, 1e9, 1e307);
  const double width = GENERATE(0.0, 1e-320, 1e-6, 1.0, 1e300, 1e307);
  CAPTURE(scale, low, width);
  Axis axis(scale);
  axis.include(low);
  axis.include(low + width);
  const std::vector<Tick> ticks = axis.ticks(7);
  CHECK_FALSE(ticks.empty());
  double previous = -1e-3;
  for (const Tick& tick : ticks) {
    CHECK(axis.position(tick.value) > previous);
    previous = axis.position(tick.value);
  }
  CHECK(previous < 1.001);
}

TEST_CASE("a million points make a small file") {
  std::mt19937_64 generator(1);
  std::uniform_real_distribution<double> anywhere(0, 1);
  Panel panel{.lines = {Line{.legend_entry = 0}}};
  for (int point = 0; point < 1'000'000; ++point) {
    panel.dots.push_back({anywhere(generator), anywhere(generator)});
    panel.lines[0].points.push_back({point * 1e-6, anywhere(generator)});
  }
  panel.dots.push_back({std::nan(""), HUGE_VAL});
  const std::string svg = to_svg({.panels = {panel}});
  CHECK(svg.size() < 150'000);
  CHECK_THAT(svg, !ContainsSubstring("nan") && !ContainsSubstring("inf"));
}

TEST_CASE("numbers and names are shortened for reading") {
  CHECK(plain_number(1234.5678) == "1234.57");
  CHECK(plain_number(-999999.9) == "-1e6");
  CHECK(plain_number(1.7976931348623157e308, 3) == "1.8e308");
  CHECK(duration_text(0.0009996) == "1 ms");
  CHECK(abbreviated("größer", 4) == "grö…");
}

}  // namespace
}  // namespace descent::cli
