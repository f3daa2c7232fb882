#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace bench {

/// Reads `bytes`, but for a tail of a few cache lines, and does nothing else: the bandwidth limit.
/// Each thread walks `streams` parts side by side, since prefetchers differ in how many they like.
std::uint64_t read_loop(std::span<const std::byte> bytes, std::size_t threads, std::size_t streams);

}  // namespace bench
