#include <descent/stepper.hpp>

#include "fit/checkpoint.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/require.hpp"
#include "runtime/slices.hpp"
#include "runtime/threads.hpp"
#include "solvers/stochastic/rule_state.hpp"

namespace descent {

template <Real T>
struct Stepper<T>::Parts {
  const detail::Kernels<T>& kernels;
  Options options;  ///< Only the rule, for checkpoints.
  std::size_t count;
  std::size_t threads;
  double weight_decay;
  detail::RuleState<T> rule;

  void transfer(detail::Archive& archive) {
    detail::Archive::require_same(archive.matches("count", count), "sizes");
    detail::Archive::require_same(archive.matches("weight_decay", weight_decay),
                                  "options: weight_decay differs");
    rule.transfer(archive);
  }
};

template <Real T>
Stepper<T>::Stepper(const Rule& rule, std::size_t count, std::size_t threads, double weight_decay) {
  validate({.optimizer = detail::to_optimizer(rule)});
  detail::require_not_negative("weight_decay", weight_decay);
  parts_ = std::make_unique<Parts>(Parts{detail::active_kernels<T>(),
                                         {.optimizer = detail::to_optimizer(rule)},
                                         count,
                                         detail::allowed_threads(threads),
                                         weight_decay,
                                         {rule, count}});
}

template <Real T>
Stepper<T>::Stepper(Stepper&&) noexcept = default;
template <Real T>
Stepper<T>& Stepper<T>::operator=(Stepper&&) noexcept = default;
template <Real T>
Stepper<T>::~Stepper() = default;

template <Real T>
void Stepper<T>::step(std::span<T> parameters, std::span<const T> gradient, double rate) {
  Parts& parts = *parts_;
  detail::require_size("parameters", parameters.size(), parts.count);
  detail::require_size("gradient", gradient.size(), parts.count);
  detail::require_not_negative("rate", rate);

  const detail::Step<T> step = parts.rule.next(rate);
  const auto keep = static_cast<T>(1 - rate * parts.weight_decay);
  // A root and a quotient take as long as reading eight numbers.
  const detail::Slices slices(parts.count, sizeof(T) * (parts.rule.traits().adaptive() ? 8 : 3),
                              parts.threads == 1 ? 1 : detail::most_slices);
  detail::parallel_for(slices.tasks(), parts.threads, [&](std::size_t slice, auto) {
    const std::size_t first = slices.first(slice);
    parts.kernels.update(parts.rule.spec(), step,
                         parts.rule.slots(parameters.data(), first, slices.size(slice)),
                         gradient.data() + first, keep);
  });
}

template <Real T>
std::uint64_t Stepper<T>::steps() const noexcept {
  return parts_->rule.updates();
}

template <Real T>
std::vector<std::byte> Stepper<T>::checkpoint() const {
  return detail::save_checkpoint({"stepper", sizeof(T)}, parts_->options,
                                 [&](detail::Archive& archive) { parts_->transfer(archive); });
}

template <Real T>
void Stepper<T>::restore(std::span<const std::byte> checkpoint) {
  detail::restore_checkpoint(checkpoint, {"stepper", sizeof(T)}, parts_->options,
                             [&](detail::Archive& archive) { parts_->transfer(archive); });
}

template class Stepper<float>;
template class Stepper<double>;

}  // namespace descent
