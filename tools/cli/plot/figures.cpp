#include "plot/figures.hpp"

#include <algorithm>
#include <cmath>

#include "text.hpp"
#include "training/classes.hpp"

namespace descent::cli {
namespace {

struct Moment {
  double updates = 0;
  double epochs = 0;
  double milliseconds = 0;
  double objective = 0;
};

// The trace and the epochs as one line. It ends soon after a blow-up leaves the chart's range,
// which would otherwise flatten every other line.
std::vector<Moment> moments_of(const Result<double>& result, double floor) {
  std::vector<Moment> moments;
  moments.reserve(result.trace.size() + result.history.size());
  for (const TracePoint& point : result.trace) {
    moments.push_back({static_cast<double>(point.updates), point.epochs, 1e3 * point.seconds,
                       point.objective - floor});
  }
  for (const Epoch& epoch : result.history) {
    moments.push_back({static_cast<double>(epoch.updates), static_cast<double>(epoch.epoch),
                       1e3 * epoch.seconds, epoch.objective - floor});
  }
  std::stable_sort(moments.begin(), moments.end(),
                   [](const Moment& a, const Moment& b) { return a.updates < b.updates; });
  if (result.status != Status::diverged || moments.empty()) return moments;

  const double ceiling = 10 * moments.front().objective;
  const auto gone = std::find_if(moments.begin(), moments.end(), [ceiling](const Moment& moment) {
    return !(moment.objective <= ceiling);
  });
  if (gone != moments.end()) {
    gone->objective = ceiling;
    moments.erase(gone + 1, moments.end());
  }
  return moments;
}

// A linear axis shows a run best, but only a logarithmic one shows runs of very different lengths.
Panel loss_panel(const std::vector<std::vector<Moment>>& runs, double Moment::* x,
                 const std::string& x_label, Scale wide_scale) {
  Panel panel{.title = "Loss against " + x_label, .x_label = x_label, .y_scale = Scale::log};
  std::vector<double> ends;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    Line& line = panel.lines.emplace_back(Line{.legend_entry = run});
    for (const Moment& moment : runs[run]) line.points.push_back({moment.*x, moment.objective});
    if (!line.points.empty()) ends.push_back(line.points.back().x);
  }
  const auto extremes = std::minmax_element(ends.begin(), ends.end());
  if (!ends.empty() && (*extremes.second > 3 * *extremes.first || *extremes.second > 200)) {
    panel.x_scale = wide_scale;
  }
  return panel;
}

}  // namespace

void FitPicture::add(Point dot) {
  constexpr std::size_t most = std::size_t{1} << 20;
  if (seen_++ % step_ != 0) return;
  if (dots_.size() == most) {
    for (std::size_t kept = 0; kept < most / 2; ++kept) dots_[kept] = dots_[2 * kept];
    dots_.resize(most / 2);
    step_ *= 2;
  }
  dots_.push_back(dot);
}

std::optional<Panel> FitPicture::panel(const Run& run, const Context& context) const {
  if (dots_.empty()) return std::nullopt;
  const Model<double>& model = run.result.model;
  const io::Schema& schema = context.table.schema;
  const std::string& target = schema.target.name;

  Panel panel{.title = "Fit of " + run.label + " on " +
                       (step_ > 1 || context.ranks > 1 ? "some " : "the ") +
                       (run.test ? "test rows" : "training rows"),
              .x_label = by_feature_ ? schema.feature_name(0) : "actual " + target,
              .y_label = by_feature_ ? target : "predicted " + target,
              .dots = dots_};
  // A class has no diagonal to lie on.
  if (model.outputs() > 1) {
    panel.x_label += " (class number)";
    panel.y_label = "probability of that class";
    return panel;
  }
  if (!by_feature_ && predicts_margins(model.loss)) {
    panel.y_label = "margin";
    return panel;
  }
  const auto extremes =
      std::minmax_element(dots_.begin(), dots_.end(), [](Point a, Point b) { return a.x < b.x; });
  constexpr int segments = 100;
  Line& line = panel.lines.emplace_back();
  for (int step = 0; step <= segments; ++step) {
    const double x = std::lerp(extremes.first->x, extremes.second->x, double{1} * step / segments);
    line.points.push_back({x, by_feature_ ? model.predict(std::span(&x, 1)) : x});
  }
  return panel;
}

std::string training_svg(const std::vector<const Run*>& runs, std::optional<double> minimum,
                         const Run& shown, const FitPicture& picture, const Context& context) {
  // A loss can be negative, and a logarithmic axis cannot.
  const double floor = perfect_loss(shown);
  Chart chart{.title = context.table.schema.target.name + " from " +
                       counted(shown.result.model.columns(), "feature") + ", " +
                       counted(shown.result.rows, "row") + ", " +
                       std::string(name(shown.result.model.loss)) + " loss"};
  std::vector<std::vector<Moment>> moments;
  for (const Run* run : runs) {
    const bool diverged = run->result.status == Status::diverged;
    chart.legend.push_back(run->label + (diverged ? " (diverged)" : ""));
    moments.push_back(moments_of(run->result, floor));
  }

  chart.panels = {loss_panel(moments, &Moment::updates, "updates", Scale::log_counts),
                  loss_panel(moments, &Moment::epochs, "epochs", Scale::log_counts),
                  loss_panel(moments, &Moment::milliseconds, "time (ms)", Scale::log)};
  for (Panel& panel : chart.panels) {
    panel.y_label = floor == 0 ? "objective" : "objective above perfect";
    if (minimum) panel.level = {*minimum - floor, "minimum " + plain_number(*minimum - floor, 4)};
  }
  if (std::optional<Panel> fit = picture.panel(shown, context)) {
    chart.panels.push_back(std::move(*fit));
  }
  return to_svg(chart);
}

}  // namespace descent::cli
