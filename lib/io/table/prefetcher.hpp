#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace descent::io {

/// Loads numbered chunks into a few slots on a thread of its own, ahead of the one that uses them.
class Prefetcher {
 public:
  static constexpr std::size_t slots = 4;

  /// load(chunk, slot) may run on either thread, for different slots at once.
  Prefetcher(std::size_t chunks, std::function<void(std::size_t chunk, std::size_t slot)> load);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  /// The slot that holds `chunk` until the next call. Rethrows what loading it threw.
  std::size_t take(std::size_t chunk);

  /// Starts on `chunk`, and if it follows the last one taken, on those after it too.
  void expect(std::size_t chunk);

 private:
  enum class State { free, wanted, loading, ready, taken };

  struct Slot {
    State state = State::free;
    std::size_t chunk = 0;
    std::exception_ptr failure{};
  };

  Slot* find(State state);
  Slot* holding(std::size_t chunk);
  void fill(Slot& slot, std::unique_lock<std::mutex>& lock);
  void work();

  std::size_t chunks_;
  std::function<void(std::size_t, std::size_t)> load_;
  std::array<Slot, slots> slots_{};
  std::mutex mutex_;
  std::condition_variable changed_;
  bool stopping_ = false;
  std::thread thread_;  // Started by the first expect().
};

}  // namespace descent::io
