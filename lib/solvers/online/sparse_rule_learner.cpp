#include "solvers/online/sparse_rule_learner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "objective/family.hpp"
#include "solvers/online/one_row.hpp"

namespace descent::detail {
namespace {

/// Idle parameters can keep up with their penalties only while the scales stay as they are. So on
/// moving scales every rule passes for one with momentum, whose penalties wait for the next update.
RuleTraits traits_for_loop(RuleTraits traits, bool scales_move) {
  if (scales_move) traits.first_moment = MomentUpdate{};
  return traits;
}

}  // namespace

template <Real T>
SparseRuleLearner<T>::SparseRuleLearner(std::size_t columns, const Options& options,
                                        const Rule& rule)
    : SparseLearner<T>(columns),
      options_(options),
      loss_(to_spec<T>(options.loss)),
      batch_size_(options.batch_size.value_or(traits_of(rule).batch_size)),
      rates_{options.schedule.value_or(Constant{}), options.learning_rate.value_or(0)},
      scaling_(columns, options.intercept),
      penalty_(options, {columns}),
      penalty_slots_(penalty_, columns + 1),
      theta_(columns + 1),
      rule_(rule, columns + 1),
      gradient_(columns + 1),
      last_batch_(batch_size_ == 1 ? 0 : columns),
      largest_(options.standardize ? columns : 0),
      start_(largest_.size()),
      loop_({scaling_, penalty_}, traits_for_loop(rule_.traits(), options.standardize), slots(),
            batch_size_, false),
      row_columns_(columns),
      row_values_(columns) {
  for (std::size_t j = 0; j < columns; ++j) adopt_factor(j);
  if (penalty_.any()) penalty_slots_.adopt(penalty_, columns, columns);
  const auto* start = std::get_if<Parameters>(&options.initial);
  if (start == nullptr && !penalty_.has_bounds()) return;
  std::vector<double> theta(columns + 1);
  if (start != nullptr) from_parameters(*start, scaling_, theta);
  penalty_.confine(theta);
  std::ranges::transform(theta, theta_.begin(), [](double value) { return static_cast<T>(value); });
  std::copy_n(theta_.begin(), start_.size(), start_.begin());
}

template <Real T>
Slots<T> SparseRuleLearner<T>::slots() {
  return penalty_slots_.added_to(rule_.slots(theta_.data(), 0, theta_.size()));
}

template <Real T>
void SparseRuleLearner<T>::adopt_factor(std::size_t column) {
  if (!penalty_.any()) return;
  penalty_.rescale(column, scaling_.factors[column]);
  penalty_slots_.adopt(penalty_, column, column);
}

/// What was learnt on the narrower scale shrinks with the factor, since a small value would have
/// magnified its noise. The starting coefficient does not.
template <Real T>
void SparseRuleLearner<T>::widen_scale(std::size_t column, T size) {
  if (size < std::numeric_limits<T>::min()) return;
  const T before = std::exchange(largest_[column], size);
  T& theta = theta_[column];
  theta = before == 0 ? theta * size : theta + start_[column] * (size - before);
  scaling_.factors[column] = 1 / size;
  adopt_factor(column);
}

/// One row of any view as compressed rows, which last until the next call.
template <Real T>
MatrixView<T> SparseRuleLearner<T>::compressed(const MatrixView<T>& x, std::size_t row) const {
  if (x.is_sparse()) return x.slice(row, 1);
  std::size_t count = 0;
  for_each_stored(x, row, [&](std::size_t column, T value) {
    row_columns_[count] = static_cast<std::uint32_t>(column);
    row_values_[count] = value;
    count += value != 0 ? 1 : 0;
  });
  row_offsets_[1] = count;
  return compressed_rows(row_offsets_.data(), row_columns_.data(), row_values_.data(), count, 1,
                         x.columns);
}

template <Real T>
void SparseRuleLearner<T>::learn_row(const MatrixView<T>& row, T target, T weight, T offset) {
  const bool due = pending_ + 1 == batch_size_;
  const double rate = due ? rates_.at(rule_.updates()) : 0;
  const bool scales = options_.standardize && weight != 0;
  if (scales || !due) {
    for_each_stored(row, 0, [&](std::size_t column, T value) {
      if (scales && std::abs(value) > largest_[column]) widen_scale(column, std::abs(value));
      if (!due) last_batch_[column] = rule_.updates() + 1;
    });
  }
  const Step<T> step = due ? rule_.next(rate) : Step<T>{};
  loop_.descend({CompressedRows<T>(row), {&target, &weight, &offset}, {nullptr, 1, 0}},
                {loss_, rule_.spec(), slots(), gradient_.data(), batch_size_, pending_, &step, 0});
  pending_ = due ? 0 : pending_ + 1;
}

template <Real T>
void SparseRuleLearner<T>::learn(const Data<T>& chunk, std::uint64_t /*index*/) {
  for (std::size_t i = 0; i < chunk.rows(); ++i)
    learn_row(compressed(chunk.features, i), chunk.targets[i], weight_of(chunk, i),
              offset_of(chunk, i));
}

template <Real T>
T SparseRuleLearner<T>::margin(const MatrixView<T>& one_row) const {
  const std::scoped_lock lock(reading_);
  return loop_.margin(CompressedRows<T>(compressed(one_row, 0)), 0, rule_.spec());
}

template <Real T>
void SparseRuleLearner<T>::snapshot(std::span<T> coefficients, std::span<T> intercepts) const {
  const std::scoped_lock lock(reading_);
  loop_.catch_up(rule_.spec());
  const std::span<const T> theta = theta_;
  intercepts[0] = change_coordinates(scaling_, theta, theta.back(), UserUnits{}, coefficients);
}

template <Real T>
void SparseRuleLearner<T>::transfer(Archive& archive) {
  const std::scoped_lock lock(reading_);
  loop_.catch_up(rule_.spec());
  loop_.transfer(archive);
  rule_.transfer(archive);
  archive.field("theta", theta_);
  archive.field("batch.gradient", gradient_);
  archive.field("batch.last", last_batch_);
  archive.bounded("batch.rows", pending_, batch_size_);
  archive.field("scale.largest", largest_);
  archive.field("scale.start", start_);
}

template <Real T>
void SparseRuleLearner<T>::resume(std::uint64_t /*rows*/) {
  for (std::size_t j = 0; j < largest_.size(); ++j) {
    scaling_.factors[j] = largest_[j] == 0 ? 1 : 1 / largest_[j];
    adopt_factor(j);
  }
  // The gradient would not show a column whose rows had no weight or no error.
  std::vector<T> in_batch(scaling_.columns());
  for (std::size_t j = 0; j < last_batch_.size(); ++j)
    in_batch[j] = last_batch_[j] > rule_.updates() ? 1 : 0;
  loop_.resume(in_batch.data());
}

template class SparseRuleLearner<float>;
template class SparseRuleLearner<double>;

}  // namespace descent::detail
