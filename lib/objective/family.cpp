#include "objective/family.hpp"

#include <type_traits>

#include "objective/losses/gamma.hpp"
#include "objective/losses/hinge.hpp"
#include "objective/losses/huber.hpp"
#include "objective/losses/logistic.hpp"
#include "objective/losses/poisson.hpp"
#include "objective/losses/quantile.hpp"
#include "objective/losses/softmax.hpp"
#include "objective/losses/squared.hpp"
#include "objective/losses/squared_hinge.hpp"
#include "objective/losses/tweedie.hpp"
#include "runtime/overloaded.hpp"

namespace descent {
namespace detail {

std::unique_ptr<Family> make_family(const Loss& loss) {
  return std::visit(
      []<class L>(const L& held) -> std::unique_ptr<Family> {
        return std::make_unique<FamilyOf<L>>(held);
      },
      loss);
}

LossProperties properties_of(const Loss& loss) {
  return std::visit([]<class L>(const L& held) { return FamilyOf<L>(held).properties(); }, loss);
}

void for_each_constant(Loss& loss, VisitConstant visit) {
  std::visit(
      [&]<class L>(L& held) {
        if constexpr (!std::is_empty_v<L>) FamilyOf<L>::for_each_constant(held, visit);
      },
      loss);
}

template <Real T>
LossSpec<T> to_spec(const Loss& loss) {
  std::optional<double> first;
  Loss copy = loss;
  for_each_constant(copy, [&](const NamedConstant& constant) {
    match(constant.value, [&]<class Value>(Value* value) {
      if constexpr (std::is_arithmetic_v<Value>)
        first = first.value_or(static_cast<double>(*value));
    });
  });
  return {loss.index(), static_cast<T>(first.value_or(0))};
}

template LossSpec<float> to_spec(const Loss&);
template LossSpec<double> to_spec(const Loss&);

}  // namespace detail

std::string_view name(const Loss& loss) noexcept {
  return std::visit([]<class L>(const L& /*held*/) { return detail::FamilyOf<L>::name; }, loss);
}

}  // namespace descent
