#pragma once

#include <utility>
#include <variant>

namespace descent::detail {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// Calls whichever of `cases` takes what the variant holds.
template <class Variant, class... Cases>
decltype(auto) match(Variant&& variant, Cases... cases) {
  return std::visit(Overloaded<Cases...>{cases...}, std::forward<Variant>(variant));
}

}  // namespace descent::detail
