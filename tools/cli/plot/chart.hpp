#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "plot/axis.hpp"

namespace descent::cli {

struct Point {
  double x = 0;
  double y = 0;
};

/// A line through points of increasing x.
struct Line {
  std::vector<Point> points{};
  std::optional<std::size_t> legend_entry{};  ///< Picks colour and dashes. Unset: a plain line.
};

/// A labelled horizontal rule.
struct Level {
  double y = 0;
  std::string label{};
};

struct Panel {
  std::string title{};
  std::string x_label{};
  std::string y_label{};
  Scale x_scale = Scale::linear;
  Scale y_scale = Scale::linear;
  std::vector<Line> lines{};
  std::vector<Point> dots{};
  std::optional<Level> level{};
};

struct Chart {
  std::string title{};
  std::vector<std::string> legend{};
  std::vector<Panel> panels{};
};

/// The chart as an SVG document, two panels to a row. Points that share a pixel are merged, so its
/// size does not grow with their number. Points with no place on their scale are left out.
[[nodiscard]] std::string to_svg(const Chart& chart);

}  // namespace descent::cli
