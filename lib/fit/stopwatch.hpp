#pragma once

#include <chrono>

namespace descent::detail {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count() - skipped_;
  }

  /// Leaves out the time since the watch read `then`.
  void rewind_to(double then) { skipped_ += seconds() - then; }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double skipped_ = 0;
};

}  // namespace descent::detail
