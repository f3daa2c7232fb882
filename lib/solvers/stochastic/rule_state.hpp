#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/rules.hpp>

#include "kernels/table.hpp"
#include "runtime/archive.hpp"
#include "runtime/memory.hpp"
#include "solvers/stochastic/rule_traits.hpp"

namespace descent::detail {

/// A rule's constants as the kernels take them, and what it remembers between updates.
template <Real T>
class RuleState {
 public:
  /// So many of the places may be `padding`, which never has a gradient.
  RuleState(const Rule& rule, std::size_t count, std::size_t padding = 0);

  [[nodiscard]] const RuleSpec<T>& spec() const { return spec_; }
  [[nodiscard]] std::uint64_t updates() const { return updates_; }

  [[nodiscard]] const RuleTraits& traits() const { return traits_; }

  /// Whether bias correction still makes each update's Step differ from the last.
  [[nodiscard]] bool correcting() const { return m_power_ != 0 || v_power_ != 0; }

  /// Counts one update and returns its Step.
  Step<T> next(double rate) {
    ++updates_;
    if (!correcting()) return {static_cast<T>(rate), 1, 1};
    m_power_ = decayed(m_power_, first_.keep);
    v_power_ = decayed(v_power_, second_.keep);
    return {static_cast<T>(rate), 1 / static_cast<T>(1 - m_power_),
            1 / static_cast<T>(1 - v_power_)};
  }

  /// Counts more updates with the last Step; only when not correcting.
  void repeat(std::uint64_t count) { updates_ += count; }

  /// The state of `count` parameters from `first`, a multiple of the lanes, without penalties.
  Slots<T> slots(T* theta, std::size_t first, std::size_t count) {
    const auto part = [&](Buffer<T>& moments) {
      return moments.empty() ? nullptr : &moments[first];
    };
    return {theta + first, part(m_), part(v_), nullptr, nullptr, count};
  }

  /// Sets the epsilons to the rule's own, relative to gradients of the given size.
  void scale_epsilons(double gradient_size);

  /// What a typical coordinate's step is divided by; 1 if the rule is not adaptive.
  [[nodiscard]] double typical_divisor() const;

  /// Raises epsilon so that a typical coordinate's divisor doubles.
  void double_divisors();

  /// Forgets the gradients seen so far, but not their number.
  void forget();

  void transfer(Archive& archive);

  /// They are state only where a tuner moves them.
  void transfer_epsilons(Archive& archive);

 private:
  static double decayed(double power, double beta) { return power < 0x1p-60 ? 0 : power * beta; }

  [[nodiscard]] double mean_second_moment() const;

  RuleTraits traits_;
  MomentUpdate first_;
  MomentUpdate second_;
  RuleSpec<T> spec_;
  std::size_t parameters_;

  Buffer<T> m_;
  Buffer<T> v_;
  std::uint64_t updates_ = 0;
  double m_power_ = 0;  ///< β₁ᵗ, or 0 once that no longer matters.
  double v_power_ = 0;
};

}  // namespace descent::detail
