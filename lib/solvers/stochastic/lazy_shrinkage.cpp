#include "solvers/stochastic/lazy_shrinkage.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace descent::detail {
namespace {

template <Real T>
T soft(T value, T threshold) {
  return value - std::min(std::max(value, -threshold), threshold);
}

/// A coefficient that is never met again would otherwise fade into the slow subnormals.
template <Real T>
T normal_or_zero(double value) {
  return std::abs(value) < std::numeric_limits<T>::min() ? 0 : static_cast<T>(value);
}

}  // namespace

template <Real T>
auto LazyShrinkage<T>::make(const Scaling<T>& scaling, const Penalty& penalty,
                            FunctionRef<bool(std::size_t)> never_stored, const Slots<T>& all,
                            std::size_t outputs) -> std::optional<LazyShrinkage> {
  // Factors are powers of two, so with one penalty for all there are never many.
  const std::size_t most_groups = penalty.uniform() ? SIZE_MAX : 64;
  std::vector<Group> groups;
  std::vector<std::uint16_t> group_of(scaling.columns() * outputs);
  for (std::size_t j = 0; j < scaling.columns(); ++j) {
    if (never_stored(j)) continue;
    const Group own{scaling.factors[j], penalty.l1()[j], penalty.l2()[j]};
    const auto found = std::ranges::find_if(groups, [&](const Group& group) {
      return group.factor == own.factor && group.l1 == own.l1 && group.l2 == own.l2;
    });
    std::fill_n(&group_of[j * outputs], outputs,
                static_cast<std::uint16_t>(found - groups.begin()));
    if (found == groups.end()) groups.push_back(own);
    if (groups.size() > most_groups) return std::nullopt;
  }
  if (groups.empty()) groups.push_back({0, 0, 0});
  return LazyShrinkage(penalty, all, std::move(groups), std::move(group_of));
}

template <Real T>
LazyShrinkage<T>::LazyShrinkage(const Penalty& penalty, const Slots<T>& all,
                                std::vector<Group> groups, std::vector<std::uint16_t> group_of)
    : held_(all.theta),
      lower_(all.lower),
      upper_(all.upper),
      penalised_(penalty.has_l1() || penalty.has_l2()),
      groups_(std::move(groups)),
      group_of_(std::move(group_of)),
      members_(group_of_.size()),
      paid_(penalty.has_l1() ? group_of_.size() : 0),
      eras_(groups_.size()),
      era_of_(penalty.has_l2() ? group_of_.size() : 0) {
  for (std::size_t j = 0; lower_ != nullptr && j < group_of_.size(); ++j)
    excludes_zero_ |= lower_[j] > 0 || upper_[j] < 0;

  // A counting sort.
  for (const std::size_t group : group_of_) ++groups_[group].end;
  std::size_t start = 0;
  for (Group& group : groups_) start += std::exchange(group.end, start);
  for (std::uint32_t j = 0; j < group_of_.size(); ++j) members_[groups_[group_of_[j]].end++] = j;
}

template <Real T>
std::span<const std::uint32_t> LazyShrinkage<T>::members(std::size_t group) const {
  const std::size_t first = group == 0 ? 0 : groups_[group - 1].end;
  return std::span(members_).subspan(first, groups_[group].end - first);
}

template <Real T>
void LazyShrinkage<T>::pay_past_eras(std::size_t column) {
  const std::size_t group = group_of_[column];
  const std::uint32_t now = groups_[group].era;
  std::uint32_t era = std::exchange(era_of_[column], now);
  double value = now - era > remembered_eras ? 0 : held_[column];
  double paid = paid_.empty() ? 0 : std::exchange(paid_[column], 0);
  for (; era != now && value != 0; ++era) {
    const auto [scale, owed] = eras_[group][era % remembered_eras];
    value = normal_or_zero<T>(soft(value, owed - std::exchange(paid, 0)) * scale);
  }
  held_[column] = static_cast<T>(value);
}

template <Real T>
inline void LazyShrinkage<T>::pay(std::size_t column) {
  const Group& group = groups_[group_of_[column]];
  if (in_arrears_ && era_of_[column] != group.era) pay_past_eras(column);
  T& held = held_[column];
  if (!paid_.empty())
    held = soft(held, static_cast<T>(group.owed - std::exchange(paid_[column], group.owed)));
  if (lower_ != nullptr) project(column, group);
}

template <Real T>
inline void LazyShrinkage<T>::project(std::size_t column, const Group& group) {
  held_[column] = std::min(std::max(held_[column], static_cast<T>(lower_[column] * group.inverse)),
                           static_cast<T>(upper_[column] * group.inverse));
}

template <Real T>
void LazyShrinkage<T>::project(const Row& row, std::size_t outputs) {
  if (may_owe()) return pay(row, outputs);
  for (std::size_t k = 0; k < row.count; ++k) {
    const std::size_t first = row.columns[k] * outputs;
    const Group& group = group_at(first);
    for (std::size_t j = first; j < first + outputs; ++j) project(j, group);
  }
}

template <Real T>
void LazyShrinkage<T>::pay(const Row& row, std::size_t outputs) {
  entries_read_ += row.count * outputs;
  for (std::size_t k = 0; may_owe() && k < row.count; ++k) {
    for (std::size_t output = 0; output < outputs; ++output) pay(row.columns[k] * outputs + output);
  }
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
  const bool new_rate = std::exchange(rate_, rate) != rate;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    Group& group = groups_[index];
    if (new_rate) {
      group.growth = 1 + rate * group.l2;
      group.keep = 1 / group.growth;
    }
    group.owed += rate * group.l1 * group.inverse;
    group.scale *= group.keep;
    // A running product would drift, and take a parameter off its bound.
    group.inverse = lower_ == nullptr ? group.inverse * group.growth : 1 / group.scale;
    group.to_slope = static_cast<T>(group.factor * group.scale);
    group.from_slope = static_cast<T>(group.factor * group.inverse);
    if (group.scale >= least_scale) continue;
    const bool repaid = 4 * (entries_read_ - group.read_at_fold) >= members(index).size();
    repaid ? catch_up(index) : end_era(index);
  }
}

template <Real T>
void LazyShrinkage<T>::end_era(std::size_t group) {
  Group& own = groups_[group];
  eras_[group][own.era++ % remembered_eras] = {own.scale, own.owed};
  own.start_afresh();
  in_arrears_ = true;
}

template <Real T>
void LazyShrinkage<T>::catch_up(std::size_t group) {
  Group& own = groups_[group];
  own.read_at_fold = entries_read_;
  if (own.scale == 1 && own.owed == 0 && !in_arrears_) return;
  for (const std::size_t j : members(group)) {
    pay(j);
    if (!paid_.empty()) paid_[j] = 0;
    held_[j] = normal_or_zero<T>(held_[j] * own.scale);
  }
  own.start_afresh();
}

template <Real T>
void LazyShrinkage<T>::catch_up() {
  for (std::size_t group = 0; group < groups_.size(); ++group) catch_up(group);
  in_arrears_ = false;
}

template class LazyShrinkage<float>;
template class LazyShrinkage<double>;

}  // namespace descent::detail
