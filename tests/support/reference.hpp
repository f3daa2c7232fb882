#pragma once

#include <algorithm>
#include <cmath>
#include <descent/loss.hpp>
#include <descent/rules.hpp>
#include <variant>
#include <vector>

#include "support/checks.hpp"

// The losses and the rules as the manual states them, with no thought for speed.

namespace descent::test {

inline std::vector<Loss> every_loss() { return {Squared{}, Huber{0.75}, Logistic{}, Poisson{}}; }

/// No constant has its default value. The large epsilons keep rounding from being magnified.
inline std::vector<Rule> every_rule() {
  return {Sgd{},
          Momentum{0.75},
          Momentum{0.8, true},
          AdaGrad{0.05, 1e-3},
          RmsProp{0.85, 0.05, 1e-3},
          Adam{0.7, 0.95, 0.05, 1e-3},
          Adam{0.7, 0.95, 0.05, 1e-3, false}};
}

inline Optimizer optimizer_of(const Rule& rule) {
  return std::visit([](const auto& held) { return Optimizer(held); }, rule);
}

struct LossTerms {
  Exact mean;
  Exact value;
  Exact slope;
  Exact curvature;
  Exact perfect = 0;  ///< The value of a perfect prediction.
};

inline LossTerms loss_terms(const Loss& loss, Exact z, Exact y) {
  if (std::holds_alternative<Logistic>(loss)) {
    const Exact up = std::exp(z);
    const Exact one = up / (1 + up);
    const Exact zero = 1 / (1 + up);
    return {one, std::log1p(y == 1 ? 1 / up : up), y == 1 ? -zero : one, one * zero};
  }
  if (std::holds_alternative<Poisson>(loss)) {
    const Exact mean = std::exp(z);
    return {mean, mean - y * z, mean - y, mean, y > 0 ? y - y * std::log(y) : 0};
  }
  const Exact r = z - y;
  const auto* huber = std::get_if<Huber>(&loss);
  if (huber == nullptr || std::abs(r) <= huber->delta) return {z, r * r / 2, r, 1};
  return {z, huber->delta * (std::abs(r) - huber->delta / 2), r > 0 ? huber->delta : -huber->delta,
          0};
}

/// One rule's state, and its update followed by the penalties' proximal step.
class ReferenceRule {
 public:
  template <class Values>
  ReferenceRule(const Rule& rule, const Values& start)
      : theta(start.begin(), start.end()),
        l1(theta.size()),
        l2(theta.size()),
        rule_(rule),
        m_(theta.size()),
        v_(theta.size()) {}

  template <class Values>
  void step(const Values& gradient, Exact rate) {
    ++updates;
    if (const auto* adam = std::get_if<Adam>(&rule_); adam != nullptr && adam->bias_correction) {
      m_power_ = updates == 1 ? adam->beta1 : m_power_ * adam->beta1;
      v_power_ = updates == 1 ? adam->beta2 : v_power_ * adam->beta2;
    }
    for (std::size_t j = 0; j < theta.size(); ++j) {
      const auto [direction, divisor] = advance(m_[j], v_[j], gradient[j]);
      const Exact own_rate = rate / divisor;
      const Exact free = theta[j] - own_rate * direction;
      const Exact shrunk = std::max<Exact>(std::abs(free) - own_rate * l1[j], 0);
      theta[j] = std::copysign(shrunk, free) / (1 + own_rate * l2[j]);
    }
  }

  std::vector<Exact> theta;
  std::vector<Exact> l1;
  std::vector<Exact> l2;
  std::size_t updates = 0;

 private:
  /// The direction of the step, and what divides its rate.
  std::pair<Exact, Exact> advance(Exact& m, Exact& v, Exact g) const {
    const auto mix = [](Exact beta, Exact old, Exact now) { return beta * old + (1 - beta) * now; };
    const auto divisor = [](const auto& rule, Exact square) {
      return std::sqrt(square + rule.epsilon_root) + rule.epsilon;
    };
    if (const auto* rule = std::get_if<Momentum>(&rule_)) {
      m = mix(rule->beta, m, g);
      return {rule->nesterov ? mix(rule->beta, m, g) : m, 1};
    }
    if (const auto* rule = std::get_if<AdaGrad>(&rule_)) return {g, divisor(*rule, v += g * g)};
    if (const auto* rule = std::get_if<RmsProp>(&rule_)) {
      return {g, divisor(*rule, v = mix(rule->beta, v, g * g))};
    }
    if (const auto* rule = std::get_if<Adam>(&rule_)) {
      m = mix(rule->beta1, m, g);
      v = mix(rule->beta2, v, g * g);
      return {m / (1 - m_power_), divisor(*rule, v / (1 - v_power_))};
    }
    return {g, 1};
  }

  Rule rule_;
  std::vector<Exact> m_;
  std::vector<Exact> v_;
  Exact m_power_ = 0;
  Exact v_power_ = 0;
};

}  // namespace descent::test
