#pragma once

#include <algorithm>
#include <cstddef>

namespace descent::detail {

/// Decides whether work gets a team of threads. A team waits for its slowest member, and one that
/// shares a core with another program is away for whole time slices. So the time that teams lose by
/// waiting is held to what they have lately saved, plus a small share of all the work. No result
/// depends on it.
class TeamBudget {
 public:
  /// `bytes` measures the work, as the memory that would take as long to read.
  bool allows(std::size_t bytes) {
    record(share_at_risk * static_cast<double>(bytes) / bytes_a_second);
    return credit_ >= 0;
  }

  /// Takes the seconds that a team saved, which are negative if it lost time.
  void record(double saved) { credit_ = std::clamp(credit_ + saved, -most_debt, most_credit); }

 private:
  static constexpr double bytes_a_second = 32e9;
  static constexpr double share_at_risk = 1.0 / 16;
  static constexpr double time_slice = 4e-3;
  static constexpr double most_credit = 6 * time_slice;
  static constexpr double most_debt = 2 * time_slice;  ///< A longer wait is seldom for a core.

  /// No team starts before there has been as much work as its first wait could cost.
  double credit_ = -share_at_risk * time_slice;
};

}  // namespace descent::detail
