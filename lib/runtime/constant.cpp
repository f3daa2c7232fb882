#include "runtime/constant.hpp"

#include <ranges>
#include <string>

#include "runtime/overloaded.hpp"
#include "runtime/require.hpp"

namespace descent::detail {

bool NamedConstant::is_list() const {
  return match(value, []<class Value>(Value* /*held*/) { return std::ranges::range<Value>; });
}

void NamedConstant::check(std::string_view prefix) const {
  std::optional<double> outside;
  const auto look = [&](auto number) {
    if (!outside && !range.contains(static_cast<double>(number)))
      outside = static_cast<double>(number);
  };
  match(
      value, [&](auto* number) { look(*number); },
      [&]<class Number>(std::optional<Number>* number) {
        if (*number) look(**number);
      },
      [&]<class Number>(std::vector<Number>* list) {
        for (const Number entry : *list) look(entry);
      });
  if (!outside) return;
  reject(std::string(is_list() ? "one of " : "").append(prefix).append(name), *outside,
         range.words);
}

}  // namespace descent::detail
