#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace descent::io {

/// Counts distinct values in bounded memory, by keeping their smallest hashes (a KMV sketch).
struct DistinctCount {
  /// A count below this is exact. A larger one has a standard error of 0.4%.
  static constexpr std::size_t kept = 65'536;

  std::vector<std::uint64_t> hashes{};
  std::uint64_t ceiling = UINT64_MAX;  ///< No larger hash is among the smallest.

  void add(std::uint64_t hash) {
    if (hash < ceiling) hashes.push_back(hash);
    if (hashes.size() == 2 * kept) prune();
  }

  [[nodiscard]] std::size_t count(this DistinctCount self) {
    self.prune();
    if (self.hashes.size() < kept) return self.hashes.size();
    return static_cast<std::size_t>(kept * 0x1p64 / static_cast<double>(self.ceiling));
  }

 private:
  void prune() {
    std::ranges::sort(hashes);
    hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
    if (hashes.size() < kept) return;
    hashes.resize(kept);
    ceiling = hashes.back();
  }
};

}  // namespace descent::io
