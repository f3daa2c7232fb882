#pragma once

#include <cstdint>

namespace descent::detail {

__extension__ using Wide = unsigned __int128;

/// SplitMix64's finaliser: each bit of the result depends on every bit of `value`.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

/// SplitMix64. A seed and a stream give the same integers on every platform, and each epoch is a
/// stream of its own, so a checkpoint needs only the epoch number.
class Random {
 public:
  constexpr explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : state_(scramble(scramble(seed + increment) + stream)) {}

  constexpr std::uint64_t next() { return scramble(state_ += increment); }

  /// Exactly uniform in [0, bound), by Lemire's multiply and reject.
  constexpr std::uint64_t below(std::uint64_t bound) {
    std::uint64_t draw = next();
    while (draw * bound < bound && draw * bound < -bound % bound) draw = next();
    return static_cast<std::uint64_t>(Wide{draw} * bound >> 64);
  }

  /// Uniform in (0, 1).
  constexpr double uniform() { return (static_cast<double>(next() >> 12) + 0.5) * 0x1p-52; }

  /// Standard normal.
  double normal();

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;
  std::uint64_t state_;
  double spare_ = 0;
};

}  // namespace descent::detail
