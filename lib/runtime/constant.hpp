#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "runtime/function_ref.hpp"
#include "runtime/range.hpp"

namespace descent::detail {

/// Where a value lies. Between them, the two unsigned types are std::size_t and std::uint64_t on
/// every system.
using ValuePointer =
    std::variant<double*, bool*, unsigned long*, unsigned long long*, std::optional<double>*,
                 std::optional<std::size_t>*, std::vector<double>*, std::vector<std::uint64_t>*>;

/// A plain option, or a member of a loss, a rule or a schedule.
struct NamedConstant {
  std::string_view name;  ///< The member's own.
  ValuePointer value;
  Range range;            ///< Of each entry, for a list.
  std::string_view help;  ///< A phrase, without the default.

  [[nodiscard]] bool is_list() const;

  /// Throws Error if it is out of range, with `prefix` before its name. It allocates only to throw.
  void check(std::string_view prefix = {}) const;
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
