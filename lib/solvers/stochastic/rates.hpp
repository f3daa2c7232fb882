#pragma once

#include <cstdint>
#include <descent/schedule.hpp>
#include <span>

namespace descent::detail {

/// A schedule in use: the rates of runs of updates, at less cost than a formula for each.
struct Rates {
  Schedule schedule = Constant{};
  double base = 0;
  std::uint64_t origin = 0;  ///< The update at which the schedule starts.
  std::uint64_t stair = 1;   ///< So many updates in a row share the rate of the middle one.

  /// Throws Error if a custom schedule gives an invalid rate.
  [[nodiscard]] double at(std::uint64_t update) const;

  /// How many updates from this one on are known to share its rate: at least 1.
  [[nodiscard]] std::uint64_t steady_for(std::uint64_t update) const;

  /// The rates from `first` on, which must not be on stairs.
  void fill(std::uint64_t first, std::span<double> rates) const;
};

}  // namespace descent::detail
