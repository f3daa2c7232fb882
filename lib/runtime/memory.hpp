#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/matrix.hpp>
#include <memory>
#include <span>

namespace descent::detail {

inline constexpr std::size_t cache_line = 64;

constexpr std::size_t divide_up(std::size_t value, std::size_t step) {
  return value / step + (value % step != 0 ? 1 : 0);
}

constexpr std::size_t round_up(std::size_t value, std::size_t step) {
  return divide_up(value, step) * step;
}

/// `count` rounded up to whole cache lines, which are also whole vectors.
template <class T>
constexpr std::size_t padded(std::size_t count) {
  return round_up(count, cache_line / sizeof(T));
}

/// The same for a stride. An odd number of lines spreads its runs over all the sets of a cache.
template <class T>
constexpr std::size_t spread_stride(std::size_t count) {
  return padded<T>(count) | padded<T>(1);
}

/// values + by, or null if `values` is.
template <class Value>
Value* advanced(Value* values, std::size_t by) {
  return values == nullptr ? nullptr : values + by;
}

/// Asks memory for values[at], which need not exist. What is read `once` stays out of the outer
/// caches.
template <bool once = false, class Value>
void prefetch(const Value* values, std::size_t at = 0) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(values) + at * sizeof(Value);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, once ? 0 : 3);
}

/// a × b. Throws Error if that overflows.
std::size_t checked_product(std::size_t a, std::size_t b);

/// Zeroed memory on a cache line, and on huge pages when large. Release frees it.
void* allocate(std::size_t bytes);

/// A zeroed array, padded to whole cache lines so that kernels may use whole vectors.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : size_(size) {
    const std::size_t bytes = checked_product(size, sizeof(T));
    values_ = {static_cast<T*>(allocate(bytes)), Release{bytes}};
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return values_.get(); }
  [[nodiscard]] const T* data() const { return values_.get(); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] T* end() { return data() + size_; }
  [[nodiscard]] const T* end() const { return data() + size_; }
  T& operator[](std::size_t index) { return data()[index]; }
  const T& operator[](std::size_t index) const { return data()[index]; }

 private:
  std::size_t size_ = 0;
  std::unique_ptr<T, Release> values_;
};

}  // namespace descent::detail
