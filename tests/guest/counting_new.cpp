#include "guest/counting_new.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::size_t> calls_of_new;

// Out of line, or GCC sees free() meet a pointer from operator new.
[[gnu::noinline]] void release_counted(void* block) { std::free(block); }

void* allocate_counted(std::size_t bytes, std::size_t alignment = alignof(std::max_align_t)) {
  ++calls_of_new;
  void* block = nullptr;
  const int failure =
      posix_memalign(&block, std::max(alignment, sizeof(void*)), std::max<std::size_t>(bytes, 1));
  return failure == 0 ? block : nullptr;
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

}  // namespace

std::size_t descent::test::allocations() { return calls_of_new; }

void* operator new(std::size_t bytes) { return or_throw(allocate_counted(bytes)); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return or_throw(allocate_counted(bytes, static_cast<std::size_t>(alignment)));
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return allocate_counted(bytes);
}
void operator delete(void* block) noexcept { release_counted(block); }
void operator delete(void* block, std::size_t) noexcept { release_counted(block); }
void operator delete(void* block, std::align_val_t) noexcept { release_counted(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept {
  release_counted(block);
}
