#include "plot/axis.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "text.hpp"

namespace descent::cli {
namespace {

// Differences and margins of values up to this size do not overflow.
constexpr double largest_shown = 1e307;

// Multiples of 1, 2 or 5 times a power of ten.
std::vector<double> even_steps(double low, double high, std::size_t most) {
  const double least_step = (high - low) / static_cast<double>(most);
  const double power = std::pow(10.0, std::floor(std::log10(least_step)));
  double step = 10 * power;
  for (const double digit : {5.0, 2.0, 1.0}) {
    if (digit * power > least_step) step = digit * power;
  }
  std::vector<double> values;
  const double first = std::ceil(low / step);
  for (std::size_t index = 0; index < most; ++index) {
    const double value = (first + static_cast<double>(index)) * step;
    if (value <= high) values.push_back(value);
  }
  return values;
}

// The digits times every `step`th power of ten.
std::vector<double> decades(double low, double high, std::initializer_list<double> digits,
                            int step) {
  std::vector<double> values;
  const int last = static_cast<int>(std::floor(std::log10(high)));
  for (int exponent = static_cast<int>(std::floor(std::log10(low))); exponent <= last; ++exponent) {
    for (const double digit : digits) {
      const double value = digit * std::pow(10.0, exponent);
      if (exponent % step == 0 && value >= low && value <= high) values.push_back(value);
    }
  }
  return values;
}

std::vector<double> logarithmic_steps(double low, double high, std::size_t most) {
  std::vector<double> values = decades(low, high, {1, 2, 5}, 1);
  if (values.size() < 3) return even_steps(low, high, most);
  for (int step = 1; values.size() > most; ++step) values = decades(low, high, {1}, step);
  return values;
}

}  // namespace

bool Axis::shows(double value) const {
  if (!(std::abs(value) <= largest_shown)) return false;
  if (scale_ == Scale::log) return value >= 1 / largest_shown;
  return scale_ == Scale::linear || value >= 0;
}

void Axis::include(double value) {
  if (!shows(value)) return;
  if (empty_) seen_ = {value, value};
  seen_ = {std::min(seen_.low, value), std::max(seen_.high, value)};
  empty_ = false;
}

double Axis::stretch(double value) const {
  if (scale_ == Scale::linear) return value;
  return std::log10(scale_ == Scale::log ? value : 1 + value);
}

double Axis::unstretch(double value) const {
  if (scale_ == Scale::linear) return value;
  return std::pow(10.0, std::min(value, 308.0)) - (scale_ == Scale::log ? 0 : 1);
}

Axis::Range Axis::stretched_range() const {
  if (empty_) return {0, 1};
  const double low = stretch(seen_.low);
  const double high = stretch(seen_.high);
  const double size = std::max({std::abs(low), std::abs(high), scale_ == Scale::linear ? 0 : 1.0});
  const bool flat = high - low <= std::max(1e-12 * size, 1 / largest_shown);
  const double margin = flat ? std::max(0.1 * size, 0.5) : 0.04 * (high - low);
  return {low - margin, high + margin};
}

double Axis::position(double value) const {
  const Range range = stretched_range();
  return (stretch(value) - range.low) / (range.high - range.low);
}

std::vector<Tick> Axis::ticks(std::size_t most) const {
  const Range range = stretched_range();
  const double low = unstretch(range.low);
  const double high = unstretch(range.high);
  std::vector<double> values;
  if (scale_ == Scale::linear) {
    values = even_steps(low, high, most);
  } else if (scale_ == Scale::log) {
    values = logarithmic_steps(std::max(low, 1 / largest_shown), high, most);
  } else {
    values = logarithmic_steps(std::max(low, 1.0), std::max(high, 2.0), most);
    std::erase_if(values, [high](double value) { return value > high; });
    if (low <= 0) values.insert(values.begin(), 0);
  }

  // Fourteen digits tell any two ticks apart, and hide the rounding in the products above.
  std::vector<Tick> ticks;
  ticks.reserve(values.size());
  for (const double value : values) ticks.push_back({value, plain_number(value, 14)});
  return ticks;
}

}  // namespace descent::cli
