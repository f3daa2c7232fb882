#include "solvers/stochastic/lazy_shrinkage.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace descent::detail {

template <Real T>
LazyShrinkage<T>::LazyShrinkage(const Scaling<T>& scaling, const Penalty& penalty,
                                FunctionRef<bool(std::size_t)> never_stored, T* held)
    : held_(held),
      penalised_(penalty.any()),
      group_of_(scaling.columns()),
      members_(scaling.columns()),
      paid_(penalty.has_l1() ? scaling.columns() : 0) {
  for (std::size_t j = 0; j < group_of_.size(); ++j) {
    if (never_stored(j)) continue;
    const auto found = std::ranges::find(groups_, scaling.factors[j], &Group::factor);
    group_of_[j] = static_cast<std::uint16_t>(found - groups_.begin());
    if (found == groups_.end())
      groups_.push_back({scaling.factors[j], penalty.l1()[j], penalty.l2()[j]});
  }
  if (groups_.empty()) groups_.push_back({0, 0, 0});

  // A counting sort.
  for (const std::size_t group : group_of_) ++groups_[group].end;
  std::size_t start = 0;
  for (Group& group : groups_) start += std::exchange(group.end, start);
  for (std::uint32_t j = 0; j < group_of_.size(); ++j) members_[groups_[group_of_[j]].end++] = j;
}

template <Real T>
inline void LazyShrinkage<T>::pay(std::size_t column) {
  const double owed = groups_[group_of_[column]].owed;
  const auto threshold = static_cast<T>(owed - std::exchange(paid_[column], owed));
  const T value = held_[column];
  held_[column] = value - std::min(std::max(value, -threshold), threshold);
}

template <Real T>
void LazyShrinkage<T>::pay(const Row& row) {
  for (std::size_t k = 0; k < row.count; ++k) pay(row.columns[k]);
}

template <Real T>
T LazyShrinkage<T>::grouped_margin(const Row& row) const {
  return dot(row, [&](std::size_t j) { return groups_[group_of_[j]].to_slope * held_[j]; });
}

template <Real T>
void LazyShrinkage<T>::grouped_add(T a, const Row& row) {
  for (std::size_t k = 0; k < row.count; ++k) {
    const std::size_t j = row.columns[k];
    held_[j] += a * row.value(k) * groups_[group_of_[j]].from_slope;
  }
}

template <Real T>
void LazyShrinkage<T>::shrink(double rate) {
  constexpr double least_scale = 1e-12;  // θ / scale is then far from overflow, in float too.
  if (!penalised_) return;
  const bool new_rate = std::exchange(rate_, rate) != rate;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    Group& group = groups_[index];
    if (new_rate) {
      group.growth = 1 + rate * group.l2;
      group.keep = 1 / group.growth;
    }
    group.owed += rate * group.l1 * group.inverse;
    group.scale *= group.keep;
    group.inverse *= group.growth;
    group.to_slope = static_cast<T>(group.factor * group.scale);
    group.from_slope = static_cast<T>(group.factor * group.inverse);
    if (group.scale < least_scale) catch_up(index);
  }
}

template <Real T>
void LazyShrinkage<T>::catch_up(std::size_t group) {
  Group& own = groups_[group];
  if (own.scale == 1 && own.owed == 0) return;
  for (std::size_t k = group == 0 ? 0 : groups_[group - 1].end; k < own.end; ++k) {
    const std::size_t j = members_[k];
    if (!paid_.empty()) {
      pay(j);
      paid_[j] = 0;
    }
    // A coefficient that is never met again would otherwise fade into the slow subnormals.
    const auto theta = static_cast<T>(held_[j] * own.scale);
    held_[j] = std::abs(theta) < std::numeric_limits<T>::min() ? 0 : theta;
  }
  own.scale = own.inverse = 1;
  own.owed = 0;
  own.to_slope = own.from_slope = own.factor;
}

template <Real T>
void LazyShrinkage<T>::catch_up() {
  for (std::size_t group = 0; group < groups_.size(); ++group) catch_up(group);
}

template class LazyShrinkage<float>;
template class LazyShrinkage<double>;

}  // namespace descent::detail
