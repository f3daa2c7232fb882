#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "data/scaling.hpp"
#include "runtime/memory.hpp"

namespace bench {

/// Reads `bytes`, but for a tail of a few cache lines, and does nothing else: the bandwidth limit.
/// Each thread walks `streams` parts side by side, since prefetchers differ in how many they like.
std::uint64_t read_loop(std::span<const std::byte> bytes, std::size_t threads, std::size_t streams);

/// The limit of a stochastic epoch: rows that are only read, in an order drawn beforehand.
class ShuffledRows {
 public:
  static constexpr std::array<std::size_t, 3> aheads{0, 6, 32};  ///< The best depends on the shape.

  /// Laid out as descent packs them.
  template <class T>
  static ShuffledRows packed(std::size_t rows, std::size_t columns, bool weighted,
                             bool offsets = false) {
    return {rows, descent::detail::Scaling<T>(columns, true).packing(weighted, 1, offsets).stride *
                      sizeof(T)};
  }

  /// One epoch, requesting the row so far ahead unless that is 0.
  [[nodiscard]] std::uint64_t read(std::size_t ahead) const;

 private:
  ShuffledRows(std::size_t rows, std::size_t row_bytes);

  std::size_t row_bytes_;
  descent::detail::Buffer<std::byte> bytes_;
  descent::detail::Buffer<std::size_t> order_;
};

}  // namespace bench
