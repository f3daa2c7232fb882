#pragma once

#include <cstddef>

namespace descent::test {

/// Calls of operator new in this program so far, on any thread.
std::size_t allocations();

template <class Work>
std::size_t allocations_in(Work work) {
  const std::size_t before = allocations();
  work();
  return allocations() - before;
}

}  // namespace descent::test
