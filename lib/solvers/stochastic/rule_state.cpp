#include "solvers/stochastic/rule_state.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace descent::detail {

template <Real T>
RuleState<T>::RuleState(const Rule& rule, std::size_t count, std::size_t padding)
    : traits_(traits_of(rule)),
      first_(traits_.first_moment.value_or(MomentUpdate{})),
      second_(traits_.second_moment.value_or(MomentUpdate{})),
      spec_(to_spec<T>(rule)),
      parameters_(count - padding),
      m_(traits_.first_moment ? count : 0),
      v_(traits_.second_moment ? count : 0),
      m_power_(traits_.bias_correction ? 1 : 0),
      v_power_(m_power_) {}

template <Real T>
void RuleState<T>::scale_epsilons(double gradient_size) {
  const auto epsilon = static_cast<T>(traits_.epsilon);
  const auto epsilon_root = static_cast<T>(traits_.epsilon_root);
  spec_.epsilon = static_cast<T>(epsilon * gradient_size);
  spec_.epsilon_root = static_cast<T>(epsilon_root * gradient_size * gradient_size);
}

template <Real T>
double RuleState<T>::mean_second_moment() const {
  return std::accumulate(v_.begin(), v_.end(), 0.0) / static_cast<double>(parameters_);
}

template <Real T>
double RuleState<T>::typical_divisor() const {
  if (v_.empty()) return 1;
  const double mean = mean_second_moment();
  const double corrected = v_power_ < 1 ? mean / (1 - v_power_) : mean;
  return std::sqrt(corrected + spec_.epsilon_root) + spec_.epsilon;
}

template <Real T>
void RuleState<T>::double_divisors() {
  const double mean = mean_second_moment();
  spec_.epsilon = static_cast<T>(2 * spec_.epsilon + std::sqrt(mean + spec_.epsilon_root));
}

template <Real T>
void RuleState<T>::forget() {
  std::ranges::fill(m_, T{0});
  std::ranges::fill(v_, T{0});
  m_power_ = v_power_ = traits_.bias_correction ? 1 : 0;
}

template <Real T>
void RuleState<T>::transfer(Archive& archive) {
  archive.field("rule.first_moment", m_);
  archive.field("rule.second_moment", v_);
  archive.field("rule.updates", updates_);
  archive.field("rule.first_power", m_power_);
  archive.field("rule.second_power", v_power_);
}

template <Real T>
void RuleState<T>::transfer_epsilons(Archive& archive) {
  archive.field("tuner.epsilon", spec_.epsilon);
  archive.field("tuner.epsilon_root", spec_.epsilon_root);
}

template class RuleState<float>;
template class RuleState<double>;

}  // namespace descent::detail
