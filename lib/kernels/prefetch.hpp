#pragma once

#include "kernels/simd.hpp"
#include "kernels/table.hpp"

namespace descent::detail {
namespace {

DESCENT_INLINE void prefetch(const void* address) { __builtin_prefetch(address); }

/// Requests every line that the bytes touch.
DESCENT_INLINE void prefetch_bytes(const void* first, size_t bytes) {
  const auto start = reinterpret_cast<std::uintptr_t>(first);
  for (auto line = start & ~(line_bytes - 1); line < start + bytes; line += line_bytes) {
    prefetch(reinterpret_cast<const void*>(line));  // NOLINT(performance-no-int-to-ptr)
  }
}

/// Requests upcoming memory a few lines at a time, so that it arrives behind the arithmetic.
class Prefetcher {
 public:
  DESCENT_INLINE explicit Prefetcher(const Upcoming& upcoming)
      : run_(static_cast<const char*>(upcoming.first)),
        runs_(upcoming.runs),
        run_bytes_(upcoming.run_bytes),
        stride_bytes_(upcoming.stride_bytes) {}

  [[nodiscard]] DESCENT_INLINE bool done() const { return runs_ == 0; }

  DESCENT_INLINE void request(size_t lines) {
    for (; lines != 0 && runs_ != 0; --lines) {
      prefetch(run_ + offset_);
      offset_ += line_bytes;
      if (offset_ >= run_bytes_) {
        offset_ = 0;
        if (--runs_ != 0) run_ += stride_bytes_;
      }
    }
  }

 private:
  const char* run_;
  size_t runs_;
  size_t run_bytes_;
  size_t stride_bytes_;
  size_t offset_ = 0;
};

}  // namespace
}  // namespace descent::detail
