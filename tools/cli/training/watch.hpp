#pragma once

#include <chrono>
#include <descent/result.hpp>
#include <functional>
#include <optional>
#include <string>

#include "system/job.hpp"

namespace descent::cli {

/// What happens between epochs: progress on a terminal, and checkpoints. It also catches Ctrl-C.
class Watch {
 public:
  Watch(const Job& job, std::string label);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();  ///< Clears the progress line.

  /// Has the leader call `save` after the first epoch, and then at that interval.
  void save_every(double seconds, std::function<void()> save);

  /// For Hooks::on_epoch.
  [[nodiscard]] bool proceed(const Epoch& epoch);

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  void show_progress(const Epoch& epoch);
  void clear_progress();
  void save_if_due(const Epoch& epoch);

  const Job& job_;
  std::string label_;
  bool on_terminal_;
  bool line_shown_ = false;
  Clock::time_point last_shown_ = Clock::now();
  std::optional<Clock::time_point> last_saved_;
  Seconds save_interval_{};
  std::function<void()> save_;
};

}  // namespace descent::cli
