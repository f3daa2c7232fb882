#pragma once

#include "objective/family.hpp"
#include "runtime/dispatch.hpp"

namespace descent::detail {

/// The prediction for one margin, as the kernels make it for many.
template <Real T>
T mean_at(const Loss& loss, T margin) {
  if (std::holds_alternative<Squared>(loss)) return margin;  // Spares the commonest case a call.
  if (!properties_of(loss).identity_link) active_kernels<T>().means(to_spec<T>(loss), &margin, 1);
  return margin;
}

}  // namespace descent::detail
