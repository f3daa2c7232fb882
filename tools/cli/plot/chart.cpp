#include "plot/chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <descent/io/text.hpp>
#include <sstream>
#include <string_view>

#include "text.hpp"

namespace descent::cli {
namespace {

constexpr double page_width = 960;
constexpr double page_margin = 20;
constexpr double panel_width = page_width / 2;
constexpr double panel_height = 310;
constexpr double character_width = 7.5;  // Of a 12-pixel sans-serif font, on the generous side.

// Okabe and Ito's palette for colour-blind readers, without its yellow, which is faint on white.
// Seven colours and four dash patterns make 28 different lines.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#000000"};
constexpr std::array dashes{"none", "8 3", "2 3", "8 3 2 3"};

std::string stroke(std::optional<std::size_t> legend_entry) {
  if (!legend_entry) return R"(stroke="#000" stroke-width="1.5")";
  return std::string(R"(stroke-width="2" stroke=")") + colours[*legend_entry % colours.size()] +
         R"(" stroke-dasharray=")" + dashes[*legend_entry % dashes.size()] + '"';
}

double text_width(std::string_view text) {
  return character_width * static_cast<double>(character_count(text));
}

std::string shortened(std::string_view text, double width) {
  return abbreviated(text, static_cast<std::size_t>(width / character_width));
}

std::ostream& operator<<(std::ostream& out, Point pixel) {
  return out << std::round(pixel.x * 10) / 10 << ' ' << std::round(pixel.y * 10) / 10;
}

class Canvas {
 public:
  void text(Point at, std::string_view words, std::string_view attributes = "") {
    out_ << R"(<text x=")" << std::round(at.x) << R"(" y=")" << std::round(at.y) << "\" "
         << attributes << '>' << io::xml_text(words) << "</text>\n";
  }

  void line(const std::vector<Point>& pixels, std::string_view attributes) {
    out_ << R"(<path fill="none" d="M)";
    for (const Point& pixel : pixels) out_ << ' ' << pixel;
    out_ << "\" " << attributes << "/>\n";
  }

  // A line of no length with round ends is the shortest way to write a dot.
  void dots(const std::vector<Point>& pixels, std::string_view attributes) {
    if (pixels.empty()) return;
    out_ << R"(<path stroke-linecap="round" d=")";
    for (const Point& pixel : pixels) out_ << 'M' << pixel << "h0";
    out_ << "\" " << attributes << "/>\n";
  }

  [[nodiscard]] std::string document(double height) const {
    std::ostringstream page;
    page << R"(<svg xmlns="http://www.w3.org/2000/svg" width=")" << page_width << R"(" height=")"
         << height << R"(" viewBox="0 0 )" << page_width << ' ' << height
         << R"(" font-family="sans-serif" font-size="12" fill="#222" stroke-linejoin="round">)"
         << '\n'
         << R"(<rect width="100%" height="100%" fill="#fff"/>)" << '\n'
         << out_.str() << "</svg>\n";
    return page.str();
  }

 private:
  std::ostringstream out_;
};

// Keeps the ends and the extremes of each column of pixels, which is all that shows.
std::vector<Point> thinned(const std::vector<Point>& pixels) {
  std::vector<Point> kept;
  for (auto first = pixels.begin(); first != pixels.end();) {
    const double column = std::floor(first->x);
    const auto end =
        std::find_if(first, pixels.end(), [column](Point p) { return std::floor(p.x) != column; });
    const auto extremes =
        std::minmax_element(first, end, [](Point a, Point b) { return a.y < b.y; });
    std::array chosen{first, extremes.first, extremes.second, end - 1};
    std::sort(chosen.begin(), chosen.end());
    std::for_each(chosen.begin(), std::unique(chosen.begin(), chosen.end()),
                  [&kept](auto pixel) { kept.push_back(*pixel); });
    first = end;
  }
  return kept;
}

class PanelPainter {
 public:
  PanelPainter(Canvas& canvas, const Panel& panel, Point corner)
      : canvas_(canvas), panel_(panel), corner_(corner), x_(panel.x_scale), y_(panel.y_scale) {
    for (const Line& line : panel.lines) include(line.points);
    include(panel.dots);
    if (panel.level) y_.include(panel.level->y);
    y_ticks_ = y_.ticks(7);
    left_ = corner.x + 44 + std::max(widest_label(y_ticks_), 36.0);
    right_ = corner.x + panel_width - 28;
    top_ = corner.y + 30;
    bottom_ = corner.y + panel_height - 50;
  }

  void paint() {
    paint_grid();
    paint_labels();
    paint_dots();
    paint_level();
    for (const Line& line : panel_.lines) paint_line(line);
  }

 private:
  static double widest_label(const std::vector<Tick>& ticks) {
    double width = 0;
    for (const Tick& tick : ticks) width = std::max(width, text_width(tick.label));
    return width;
  }

  [[nodiscard]] bool shows(Point point) const { return x_.shows(point.x) && y_.shows(point.y); }
  [[nodiscard]] double across(double x) const { return std::lerp(left_, right_, x_.position(x)); }
  [[nodiscard]] double up(double y) const { return std::lerp(bottom_, top_, y_.position(y)); }

  void include(const std::vector<Point>& points) {
    for (const Point& point : points) {
      if (!shows(point)) continue;
      x_.include(point.x);
      y_.include(point.y);
    }
  }

  [[nodiscard]] std::vector<Point> pixels(const std::vector<Point>& points) const {
    std::vector<Point> result;
    for (const Point& point : points) {
      if (shows(point)) result.push_back({across(point.x), up(point.y)});
    }
    return result;
  }

  // As many as have room for their labels.
  [[nodiscard]] std::vector<Tick> x_ticks() const {
    for (std::size_t most = 8;; --most) {
      std::vector<Tick> ticks = x_.ticks(most);
      const auto crowded = [this](const Tick& a, const Tick& b) {
        return across(b.value) - across(a.value) <
               (text_width(a.label) + text_width(b.label)) / 2 + 6;
      };
      if (most == 2 || std::adjacent_find(ticks.begin(), ticks.end(), crowded) == ticks.end()) {
        return ticks;
      }
    }
  }

  void paint_grid() {
    constexpr std::string_view faint = R"(stroke="#e6e6e6")";
    for (const Tick& tick : x_ticks()) {
      const double x = across(tick.value);
      canvas_.line({{x, top_}, {x, bottom_}}, faint);
      canvas_.text({x, bottom_ + 17}, tick.label, R"(text-anchor="middle")");
    }
    for (const Tick& tick : y_ticks_) {
      const double y = up(tick.value);
      canvas_.line({{left_, y}, {right_, y}}, faint);
      canvas_.text({left_ - 6, y + 4}, tick.label, R"(text-anchor="end")");
    }
    canvas_.line({{left_, top_}, {left_, bottom_}, {right_, bottom_}}, R"(stroke="#666")");
  }

  void paint_labels() {
    const double width = right_ - left_;
    canvas_.text({left_, top_ - 10}, shortened(panel_.title, width), R"(font-weight="bold")");
    canvas_.text({left_ + width / 2, bottom_ + 36}, shortened(panel_.x_label, width),
                 R"(text-anchor="middle")");
    canvas_.text({-(top_ + bottom_) / 2, corner_.x + page_margin + 10},
                 shortened(panel_.y_label, bottom_ - top_),
                 R"svg(text-anchor="middle" transform="rotate(-90)")svg");
  }

  // One dot for each small square that holds points: at their mean, and darker the more they are.
  void paint_dots() {
    struct Square {
      Point dot;
      std::size_t count = 0;
    };
    constexpr double side = 3;
    const auto columns = static_cast<std::size_t>(panel_width / side);
    std::vector<Square> squares(columns * static_cast<std::size_t>(panel_height / side));
    std::size_t fullest = 1;
    for (const Point& pixel : pixels(panel_.dots)) {
      Square& square = squares[static_cast<std::size_t>((pixel.y - top_) / side) * columns +
                               static_cast<std::size_t>((pixel.x - left_) / side)];
      const auto count = static_cast<double>(++square.count);
      square.dot.x += (pixel.x - square.dot.x) / count;
      square.dot.y += (pixel.y - square.dot.y) / count;
      fullest = std::max(fullest, square.count);
    }

    constexpr std::array greys{"#9aa7b1", "#7b8b98", "#5c6f7e", "#3d5263"};
    std::array<std::vector<Point>, greys.size()> shades;
    for (const Square& square : squares) {
      if (square.count == 0) continue;
      const double depth = std::log(square.count) / std::log(fullest + 8);
      shades[static_cast<std::size_t>(depth * greys.size())].push_back(
          {std::round(square.dot.x), std::round(square.dot.y)});
    }
    for (std::size_t shade = 0; shade < greys.size(); ++shade) {
      canvas_.dots(shades[shade],
                   std::string(R"(stroke-width="4.5" stroke=")") + greys[shade] + '"');
    }
  }

  void paint_level() {
    if (!panel_.level || !y_.shows(panel_.level->y)) return;
    const double y = up(panel_.level->y);
    canvas_.line({{left_, y}, {right_, y}}, R"(stroke="#555" stroke-dasharray="4 4")");
    canvas_.text({right_, top_ - 10}, "- - " + panel_.level->label,
                 R"(text-anchor="end" fill="#555")");
  }

  // A dot marks where a run ended, which is all there is to see of a very short one.
  void paint_line(const Line& line) {
    const std::vector<Point> path = thinned(pixels(line.points));
    if (path.empty()) return;
    canvas_.line(path, stroke(line.legend_entry));
    if (!line.legend_entry) return;
    canvas_.dots({path.back()}, std::string(R"(stroke-width="7" stroke=")") +
                                    colours[*line.legend_entry % colours.size()] + '"');
  }

  Canvas& canvas_;
  const Panel& panel_;
  Point corner_;
  Axis x_;
  Axis y_;
  std::vector<Tick> y_ticks_;
  double left_ = 0;
  double right_ = 0;
  double top_ = 0;
  double bottom_ = 0;
};

// Returns the height at which the legend ends.
double paint_legend(Canvas& canvas, const std::vector<std::string>& names, double top) {
  constexpr double sample = 32;
  constexpr double room = page_width - 2 * page_margin;
  Point at{page_margin, top};
  for (std::size_t entry = 0; entry < names.size(); ++entry) {
    const std::string label = shortened(names[entry], room - 2 * sample);
    const double width = sample + text_width(label) + 24;
    if (at.x + width > page_width - page_margin) at = {page_margin, at.y + 20};
    canvas.line({{at.x, at.y - 4}, {at.x + sample, at.y - 4}}, stroke(entry));
    canvas.text({at.x + sample + 6, at.y}, label);
    at.x += width;
  }
  return at.y + 8;
}

}  // namespace

std::string to_svg(const Chart& chart) {
  Canvas canvas;
  canvas.text({page_margin, 28}, shortened(chart.title, 0.7 * page_width),
              R"(font-size="16" font-weight="bold")");
  Point corner{0, paint_legend(canvas, chart.legend, 52) - panel_height};
  for (std::size_t index = 0; index < chart.panels.size(); ++index) {
    corner = index % 2 == 0 ? Point{0, corner.y + panel_height} : Point{panel_width, corner.y};
    PanelPainter(canvas, chart.panels[index], corner).paint();
  }
  return canvas.document(corner.y + panel_height);
}

}  // namespace descent::cli
