#include "train/rule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/require.hpp"
#include "train/overloaded.hpp"

namespace descent::detail {

std::optional<Rule> named_rule(const Optimizer& optimizer) {
  return match(
      optimizer, [](const Auto&) { return std::optional<Rule>(); },
      [](const auto& rule) { return std::optional<Rule>(rule); });
}

Optimizer to_optimizer(const Rule& rule) {
  return match(rule, [](const auto& held) { return Optimizer(held); });
}

void validate_rule(const Rule& rule) {
  const auto require_decay = [](std::string_view field, double beta) {
    require(beta >= 0 && beta < 1, field, beta, "at least 0 and below 1");
  };
  match(rule, [&](const auto& held) {
    if constexpr (requires { held.beta; }) require_decay("beta", held.beta);
    if constexpr (requires { held.beta1; }) {
      require_decay("beta1", held.beta1);
      require_decay("beta2", held.beta2);
    }
    if constexpr (requires { held.epsilon; }) {
      require_not_negative("epsilon", held.epsilon);
      require_not_negative("epsilon_root", held.epsilon_root);
    }
  });
}

template <Real T>
RuleState<T>::RuleState(const Rule& rule, std::size_t count) {
  const auto average_gradients = [&](double beta) {
    spec_.m_keep = static_cast<T>(beta1_ = beta);
    spec_.m_gain = static_cast<T>(1 - beta);
    m_ = Buffer<T>(count);
  };
  const auto gather_squares = [&](const auto& held, double keep, double gain) {
    spec_.v_keep = static_cast<T>(beta2_ = keep);
    spec_.v_gain = static_cast<T>(gain);
    spec_.epsilon = static_cast<T>(held.epsilon);
    spec_.epsilon_root = static_cast<T>(held.epsilon_root);
    v_ = Buffer<T>(count);
  };
  spec_.kind = match(
      rule, [](const Sgd&) { return RuleKind::plain; },
      [&](const Momentum& momentum) {
        average_gradients(momentum.beta);
        spec_.nesterov = momentum.nesterov;
        return RuleKind::momentum;
      },
      [&](const AdaGrad& adagrad) {
        gather_squares(adagrad, 1, 1);
        return RuleKind::scaled;
      },
      [&](const RmsProp& rmsprop) {
        gather_squares(rmsprop, rmsprop.beta, 1 - rmsprop.beta);
        return RuleKind::scaled;
      },
      [&](const Adam& adam) {
        average_gradients(adam.beta1);
        gather_squares(adam, adam.beta2, 1 - adam.beta2);
        bias_correction_ = adam.bias_correction;
        return RuleKind::adam;
      });
  m_power_ = v_power_ = bias_correction_ ? 1 : 0;
}

template <Real T>
void RuleState<T>::scale_epsilons(double gradient_size) {
  spec_.epsilon = static_cast<T>(spec_.epsilon * gradient_size);
  spec_.epsilon_root = static_cast<T>(spec_.epsilon_root * gradient_size * gradient_size);
}

template <Real T>
void RuleState<T>::double_divisors() {
  const double mean = std::accumulate(v_.begin(), v_.end(), 0.0) / static_cast<double>(v_.size());
  spec_.epsilon = static_cast<T>(2 * spec_.epsilon + std::sqrt(mean + spec_.epsilon_root));
}

template <Real T>
void RuleState<T>::forget() {
  std::ranges::fill(m_, T{0});
  std::ranges::fill(v_, T{0});
  m_power_ = v_power_ = bias_correction_ ? 1 : 0;
}

template <Real T>
void RuleState<T>::transfer(Archive& archive) {
  archive.fields(m_, v_, updates_, m_power_, v_power_, spec_.epsilon, spec_.epsilon_root);
}

template class RuleState<float>;
template class RuleState<double>;

}  // namespace descent::detail
