#pragma once

#include <array>
#include <string_view>
#include <variant>

#include "runtime/function_ref.hpp"
#include "runtime/range.hpp"

namespace descent::detail {

/// A member of a loss, a rule or a schedule, as the option table sees it.
struct NamedConstant {
  std::string_view name;  ///< The member's own.
  // Between them, the two unsigned types are std::size_t and std::uint64_t on every system.
  std::variant<double*, bool*, unsigned long*, unsigned long long*> value;
  Range range;
  std::string_view help;  ///< A phrase, without the default.
};

using VisitConstant = FunctionRef<void(const NamedConstant&)>;

/// Each of a variant's alternatives, with its constants at their defaults.
template <class Variant>
auto every_alternative() {
  return []<class... Alternatives>(const std::variant<Alternatives...>* /*variant*/) {
    return std::array{Variant(Alternatives{})...};
  }(static_cast<const Variant*>(nullptr));
}

}  // namespace descent::detail
