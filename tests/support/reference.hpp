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

/// One of each kind that a loop over rows treats differently.
inline std::vector<Loss> every_loss() { return {Squared{}, Huber{0.75}, Logistic{}, Poisson{}}; }

/// All that have one output.
inline std::vector<Loss> every_scalar_loss() {
  return {Squared{},     Huber{0.75},    Logistic{}, Poisson{},     Gamma{},
          Tweedie{1.25}, Quantile{0.75}, Hinge{},    SquaredHinge{}};
}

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
    if (y == 0 || y == 1)
      return {one, std::log1p(y == 1 ? 1 / up : up), y == 1 ? -zero : one, one * zero};
    return {one, y * std::log1p(1 / up) + (1 - y) * std::log1p(up), one - y, one * zero,
            -y * std::log(y) - (1 - y) * std::log1p(-y)};
  }
  if (std::holds_alternative<Poisson>(loss)) {
    const Exact mean = std::exp(z);
    return {mean, mean - y * z, mean - y, mean, y > 0 ? y - y * std::log(y) : 0};
  }
  if (std::holds_alternative<Gamma>(loss)) {
    const Exact ratio = y * std::exp(-z);
    return {std::exp(z), ratio + z, 1 - ratio, ratio, 1 + std::log(y)};
  }
  if (const auto* tweedie = std::get_if<Tweedie>(&loss)) {
    const Exact p = tweedie->power;
    const Exact up = std::exp((2 - p) * z);
    const Exact down = y * std::exp((1 - p) * z);
    return {std::exp(z), up / (2 - p) - down / (1 - p), up - down, (2 - p) * up - (1 - p) * down,
            std::pow(y, 2 - p) * (1 / (2 - p) - 1 / (1 - p))};
  }
  const Exact t = 2 * y - 1;
  const Exact shortfall = std::max<Exact>(1 - t * z, 0);
  if (std::holds_alternative<Hinge>(loss)) return {z, shortfall, shortfall > 0 ? -t : 0, 0};
  if (std::holds_alternative<SquaredHinge>(loss))
    return {z, shortfall * shortfall, -2 * t * shortfall, shortfall > 0 ? 2.0L : 0};
  const Exact r = z - y;
  if (const auto* quantile = std::get_if<Quantile>(&loss)) {
    const Exact slope = r == 0 ? 0 : (r > 0 ? 1 : 0) - Exact{quantile->level};
    return {z, slope * r, slope, 0};
  }
  const auto* huber = std::get_if<Huber>(&loss);
  if (huber == nullptr || std::abs(r) <= huber->delta) return {z, r * r / 2, r, 1};
  return {z, huber->delta * (std::abs(r) - huber->delta / 2), r > 0 ? huber->delta : -huber->delta,
          0};
}

inline bool has_two_classes(const Loss& loss) {
  return std::holds_alternative<Logistic>(loss) || std::holds_alternative<Hinge>(loss) ||
         std::holds_alternative<SquaredHinge>(loss);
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
