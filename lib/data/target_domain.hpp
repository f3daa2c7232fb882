#pragma once

#include "runtime/range.hpp"

namespace descent::detail {

/// What the pass that checks the data needs to know of a loss.
class TargetDomain {
 public:
  [[nodiscard]] virtual Range domain() const = 0;

  /// Whether the loss sees only z − y, so that an offset may be taken from the target instead.
  [[nodiscard]] virtual bool shifts_with_target() const { return false; }

  /// Whether perfect predictions have a loss other than zero, which is then worth summing.
  [[nodiscard]] virtual bool has_perfect_loss() const { return false; }
  [[nodiscard]] virtual double perfect_loss(double /*target*/) const { return 0; }

  virtual ~TargetDomain() = default;
};

/// For statistics that serve no loss.
class AnyTargets final : public TargetDomain {
 public:
  [[nodiscard]] Range domain() const override { return any_number; }
};

}  // namespace descent::detail
