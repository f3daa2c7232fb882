#include "runtime/memory.hpp"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <descent/error.hpp>
#include <memory>
#include <new>

namespace descent::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Smaller blocks come from the heap, which keeps them for the next fit. Fresh pages cost several
/// times what clearing old ones does.
constexpr std::size_t least_mapped = std::size_t{16} << 20;

void ask_for_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(huge_page, huge_page, block, bytes) != nullptr)
    madvise(block, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
}

// The system hands out zeroed pages on first touch, so the threads that fill them share that cost.
void* map_huge_pages(std::size_t bytes) {
  const std::size_t length = round_up(bytes, huge_page);
  void* mapped =
      mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();  // NOLINT(performance-no-int-to-ptr)

  const auto address = reinterpret_cast<std::uintptr_t>(mapped);
  const std::size_t lead = round_up(address, huge_page) - address;
  std::byte* block = static_cast<std::byte*>(mapped) + lead;
  if (lead != 0) munmap(mapped, lead);
  munmap(block + length, huge_page - lead);
  ask_for_huge_pages(block, length);
  return block;
}

}  // namespace

std::size_t checked_product(std::size_t a, std::size_t b) {
  std::ptrdiff_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    throw Error("a size of " + std::to_string(a) + " x " + std::to_string(b) +
                " is more than memory can address");
  }
  return static_cast<std::size_t>(product);
}

void* allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (bytes >= least_mapped) return map_huge_pages(bytes);
  const std::size_t length = round_up(bytes, cache_line);
  void* block = ::operator new(length, std::align_val_t{cache_line});
  ask_for_huge_pages(block, length);
  return std::memset(block, 0, length);
}

void Release::operator()(void* block) const noexcept {
  if (bytes >= least_mapped) {
    munmap(block, round_up(bytes, huge_page));
  } else {
    ::operator delete(block, std::align_val_t{cache_line});
  }
}

}  // namespace descent::detail
