#pragma once

#include "kernels/simd.hpp"
#include "kernels/table.hpp"

namespace descent::detail {
namespace {

DESCENT_INLINE void prefetch(const void* address) { __builtin_prefetch(address); }

/// Requests every line that the bytes touch. How many requests that takes must not depend on the
/// address, or the loop's end would be mispredicted.
DESCENT_INLINE void prefetch_bytes(const void* first, size_t bytes) {
  const auto* start = static_cast<const char*>(first);
#pragma GCC unroll 1
  for (size_t at = 0; at < bytes; at += line_bytes) prefetch(start + at);
  if (bytes != 0) prefetch(start + bytes - 1);
}

/// A partial load waits for the lines under all its lanes, not only those that it keeps.
template <class T>
DESCENT_INLINE void prefetch_vector(const T* first) {
  prefetch(first);
  prefetch(first + lanes<T> - 1);
}

/// How far ahead to request rows that are visited out of order.
DESCENT_INLINE size_t rows_ahead(size_t row_bytes) {
  constexpr size_t bytes_in_flight = 8192;  // Memory's latency times its bandwidth.
  return smaller(64, 4 + bytes_in_flight / row_bytes);
}

/// Requests upcoming memory a few lines at a time, so that it arrives behind the arithmetic.
class Prefetcher {
 public:
  DESCENT_INLINE explicit Prefetcher(const Upcoming& upcoming)
      : run_(static_cast<const char*>(upcoming.first)),
        runs_(upcoming.runs),
        run_bytes_(upcoming.run_bytes),
        stride_bytes_(upcoming.stride_bytes) {}

  /// Hands over the next `count` elements for the caller to request, or `otherwise` if none are
  /// left.
  template <class T>
  DESCENT_INLINE const T* take(size_t count, const T* otherwise) {
    if (runs_ == 0) return otherwise;
    const char* first = run_ + offset_;
    skip(count * sizeof(T));
    return reinterpret_cast<const T*>(first);
  }

  DESCENT_INLINE void request(size_t lines) {
    for (; lines != 0 && runs_ != 0; --lines) {
      prefetch(run_ + offset_);
      skip(line_bytes);
    }
  }

 private:
  DESCENT_INLINE void skip(size_t bytes) {
    offset_ += bytes;
    if (offset_ < run_bytes_) return;
    offset_ = 0;
    if (--runs_ != 0) run_ += stride_bytes_;
  }

  const char* run_;
  size_t runs_;
  size_t run_bytes_;
  size_t stride_bytes_;
  size_t offset_ = 0;
};

}  // namespace
}  // namespace descent::detail
