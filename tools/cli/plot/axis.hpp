#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace descent::cli {

enum class Scale {
  linear,
  log,
  log_counts,  ///< log(1 + x), so that a count of 0 has a place.
};

struct Tick {
  double value = 0;
  std::string label;
};

/// One direction of a chart: the range of the values that it has seen, and round numbers in it.
class Axis {
 public:
  explicit Axis(Scale scale) : scale_(scale) {}

  /// Whether the scale has a place for the value.
  [[nodiscard]] bool shows(double value) const;

  /// Widens the range to hold the value, if it has a place.
  void include(double value);

  /// From 0 to 1 along the axis, with a margin at each end.
  [[nodiscard]] double position(double value) const;

  /// At most `most` round values in the range, in increasing order.
  [[nodiscard]] std::vector<Tick> ticks(std::size_t most) const;

 private:
  struct Range {
    double low = 0;
    double high = 0;
  };

  [[nodiscard]] double stretch(double value) const;
  [[nodiscard]] double unstretch(double value) const;
  [[nodiscard]] Range stretched_range() const;

  Scale scale_;
  Range seen_;
  bool empty_ = true;
};

}  // namespace descent::cli
