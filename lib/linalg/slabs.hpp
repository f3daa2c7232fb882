#pragma once

#include <cstddef>

#include "runtime/dispatch.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

/// The elements that slabs of up to this size take, on any instruction set.
template <Real T>
std::size_t slab_room(std::size_t height, std::size_t columns) {
  return checked_product(height | 1, padded<T>(columns));
}

/// Slabs in that room. An odd number of vectors spreads them over all the sets of a cache.
template <Real T>
Slabs<T> slabs_in(T* room, std::size_t height) {
  return {room, (height | 1) * active_kernels<T>().lanes, height};
}

/// The slabs from the one that starts at `column`.
template <Real T>
Slabs<T> slabs_from(const Slabs<T>& slabs, std::size_t column) {
  return {slabs.values + column / active_kernels<T>().lanes * slabs.stride, slabs.stride,
          slabs.height};
}

}  // namespace descent::detail
