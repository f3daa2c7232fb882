#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/matrix.hpp>
#include <descent/rules.hpp>
#include <memory>
#include <span>
#include <vector>

namespace descent {

/// A rule's fused update, for any model's parameters.
template <Real T>
class Stepper {
 public:
  /// Allocates the rule's state for `count` parameters. `threads` is as in Options. With
  /// `weight_decay` λ, each step first multiplies the parameters by 1 − rate λ, as AdamW does.
  /// Throws Error for an invalid constant.
  Stepper(const Rule& rule, std::size_t count, std::size_t threads = 0, double weight_decay = 0);

  Stepper(Stepper&&) noexcept;
  Stepper& operator=(Stepper&&) noexcept;
  ~Stepper();

  /// One update, in one loop and without allocating. Throws Error on a wrong size or a rate that
  /// is negative or not finite. The gradient is not checked: a NaN spreads to its parameter.
  void step(std::span<T> parameters, std::span<const T> gradient, double rate);

  [[nodiscard]] std::uint64_t steps() const noexcept;

  /// The rule's state as versioned, checksummed bytes, in O(count).
  [[nodiscard]] std::vector<std::byte> checkpoint() const;

  /// Continues from a checkpoint. Throws Error if it is damaged, newer, or for another stepper.
  void restore(std::span<const std::byte> checkpoint);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace descent
