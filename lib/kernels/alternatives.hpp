#pragma once

#include <type_traits>
#include <variant>

#include "kernels/simd.hpp"

// The public variants are the only lists of losses and rules. A kernel is found by its struct, so
// one that is missing does not compile.

namespace descent::detail {
namespace {

/// Calls body(std::type_identity<A>) for the variant's alternative A at `index`, which is among the
/// first Count.
template <class Variant, size_t Count = std::variant_size_v<Variant>, size_t At = 0, class Body>
DESCENT_INLINE auto with_alternative(size_t index, Body body) {
  if constexpr (At + 1 < Count) {
    if (index != At) return with_alternative<Variant, Count, At + 1>(index, body);
  }
  return body(std::type_identity<std::variant_alternative_t<At, Variant>>{});
}

template <class Alternative, class Variant>
inline constexpr size_t index_of = Variant(Alternative{}).index();

}  // namespace
}  // namespace descent::detail
