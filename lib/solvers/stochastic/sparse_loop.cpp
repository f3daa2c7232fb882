#include "solvers/stochastic/sparse_loop.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <descent/error.hpp>
#include <limits>

#include "runtime/dispatch.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {
namespace {

/// θ after so many proximal steps with no gradient. In each, |θ| + l1 / l2 shrinks by one factor.
double after_idle_steps(double theta, double steps, double rate, double l1, double l2) {
  const double shrink = rate * l2;
  const double size = std::abs(theta);
  const double change =
      shrink == 0 ? -steps * rate * l1 : (size + l1 / l2) * std::expm1(-steps * std::log1p(shrink));
  return size + change > 0 ? std::copysign(size + change, theta) : 0;
}

std::size_t count_coefficients(std::size_t columns, std::size_t outputs) {
  if (checked_product(columns + 1, outputs) > std::numeric_limits<std::uint32_t>::max())
    throw Error("a rule on sparse rows takes fewer than 2^32 parameters; use fewer columns");
  return columns * outputs;
}

}  // namespace

template <Real T>
SparseLoop<T>::SparseLoop(const SparseSetting<T>& setting, const RuleTraits& traits,
                          const Slots<T>& all, std::size_t batch_size, bool saga)
    : scaling_(setting.scaling),
      columns_(scaling_.columns()),
      outputs_(setting.outputs),
      coefficients_(count_coefficients(columns_, outputs_)),
      class_factors_(outputs_ == 1 ? 0 : coefficients_ + outputs_),
      factors_(outputs_ == 1 ? scaling_.factors.data() : class_factors_.data()),
      weight_scale_(setting.weight_scale),
      all_(all),
      idle_(saga                               ? Idle::compensate
            : !traits.rests_without_gradient() ? Idle::wait
                                               : Idle::catch_up),
      row_columns_(columns_),
      row_values_(coefficients_),
      class_columns_(outputs_ == 1 ? 0 : columns_ + 1),
      class_values_(class_columns_.size()),
      touched_(coefficients_ + outputs_),
      is_touched_(coefficients_) {
  for (std::size_t j = 0; j < class_factors_.size(); ++j)
    class_factors_[j] = scaling_.factors[j / outputs_];
  if (idle_ == Idle::catch_up && !traits.adaptive()) {
    const auto never_stored = [&](std::size_t j) {
      return scaling_.factors[j] == 0 && !setting.means.empty() && setting.means[j] == 0;
    };
    shrinkage_ = LazyShrinkage<T>::make(scaling_, setting.penalty, never_stored, all, outputs_);
  }
  if (shrinkage_) {
    idle_ = Idle::shrink;
  } else if (idle_ == Idle::compensate) {
    rarities_ = Buffer<T>(touched_.size());
    for (std::size_t j = 0; j <= columns_; ++j) {
      const double fill = j == columns_ || scaling_.centres[j] != 0 ? 1 : setting.fills[j];
      const double chance = -std::expm1(static_cast<double>(batch_size) * std::log1p(-fill));
      std::fill_n(&rarities_[j * outputs_], outputs_, static_cast<T>(chance > 0 ? 1 / chance : 1));
    }
  } else if (setting.penalty.has_l1() || setting.penalty.has_l2()) {
    updated_at_ = Buffer<std::uint64_t>(touched_.size());
  }
}

template <Real T>
auto SparseLoop<T>::unpack(const CompressedRows<T>& x, std::size_t row) -> Row {
  return x.unpack(row, {scaling_.centres.data(), scaling_.centred_columns()}, row_columns_.data(),
                  row_values_.data());
}

template <Real T>
inline T SparseLoop<T>::margin(const Row& row, const RuleSpec<T>& rule) {
  const T* theta = all_.theta;
  const T* factors = scaling_.factors.data();
  const T bias = theta[columns_] * factors[columns_];
  if (shrinkage_) return shrinkage_->margin(row) + bias;
  if (idle_ == Idle::catch_up && !updated_at_.empty()) {
    for (std::size_t k = 0; k < row.count; ++k) catch_up(row.columns[k], rule);
  }
  return bias + dot(row, [=](std::size_t j) { return factors[j] * theta[j]; });
}

template <Real T>
T SparseLoop<T>::margin(const CompressedRows<T>& x, std::size_t row, const RuleSpec<T>& rule) {
  return margin(unpack(x, row), rule);
}

/// Weighted, and for SAGA less the row's last one.
template <Real T>
inline T SparseLoop<T>::slope(const SparseRows<T>& rows, std::size_t turn, T margin,
                              const Descent<T>& descent) const {
  const std::size_t i = rows.row(turn);
  if (rows.labels.offsets != nullptr) margin += rows.labels.offsets[i];
  T slope = active_kernels<T>().slope(descent.loss, margin,
                                      rows.labels.targets[i] - scaling_.target_centre);
  if (rows.labels.weights != nullptr) slope *= rows.labels.weights[i] * weight_scale_;
  const SlopeMemory<T>& memory = descent.memory;
  return memory.slopes == nullptr ? slope
                                  : slope - std::exchange(memory.slopes[memory.rows[turn]], slope);
}

template <Real T>
inline void SparseLoop<T>::request(const SparseRows<T>& rows, std::size_t turn,
                                   const Descent<T>& descent) const {
  rows.request_first_half(turn);
  // Out to here a miss is short enough for the processor to overlap it by itself.
  if (columns_ * sizeof(T) <= 2 * second_level_cache) return;
  rows.request_elements(turn, all_.theta);
  if (!shrinkage_ || descent.batch_size != 1) rows.request_elements(turn, descent.gradient);
}

template <Real T>
void SparseLoop<T>::touch(const Row& row) {
  std::uint32_t* list = touched_.data();
  bool* marks = is_touched_.data();
  std::size_t count = touches_;
  for (std::size_t k = 0; k < row.count; ++k) {  // With no branch, which none could predict.
    list[count] = row.columns[k];
    count += std::exchange(marks[row.columns[k]], true) ? 0 : 1;
  }
  touches_ = count;
}

template <Real T>
void SparseLoop<T>::forget_touches() {
  for (const std::uint32_t j : std::span(touched_).first(std::exchange(touches_, 0)))
    is_touched_[j] = false;
}

template <Real T>
void SparseLoop<T>::descend(const SparseRows<T>& rows, const Descent<T>& descent) {
  if (outputs_ != 1) return descend_classes(rows, descent);
  const Step<T>* step = descent.steps;
  const T has_intercept = scaling_.factors[columns_];
  std::size_t pending = descent.pending;
  for (std::size_t turn = 0; turn < rows.visit.count; ++turn) {
    request(rows, turn, descent);
    const Row row = unpack(rows.x, rows.row(turn));
    const T pull = slope(rows, turn, margin(row, descent.rule), descent);
    rows.request_second_half(turn);
    if (shrinkage_ && descent.batch_size == 1) {  // The gradient need not be written down.
      shrinkage_->add(-step->rate * pull, row);
      all_.theta[columns_] -= step->rate * pull * has_intercept;
      shrinkage_->shrink(step->rate, row);
    } else {
      touch(row);
      axpy(pull, row, elements(descent.gradient));
      descent.gradient[columns_] += pull;
      if (++pending != descent.batch_size) continue;
      update(descent, *step, static_cast<T>(std::exchange(pending, 0)), 1);
    }
    step += descent.step_stride;
  }
}

template <Real T>
void SparseLoop<T>::add_gradients(const SparseRows<T>& rows, const Descent<T>& descent) {
  if (outputs_ != 1) return add_class_gradients(rows, descent);
  const T* factors = scaling_.factors.data();
  for (std::size_t turn = 0; turn < rows.visit.count; ++turn) {
    request(rows, turn, descent);
    const Row row = unpack(rows.x, rows.row(turn));
    const T pull = slope(rows, turn, margin(row, descent.rule), descent);
    rows.request_second_half(turn);
    for (std::size_t k = 0; k < row.count; ++k)
      descent.gradient[row.columns[k]] += pull * row.value(k) * factors[row.columns[k]];
    descent.gradient[columns_] += pull * factors[columns_];
  }
}

/// The row with each value multiplied by of_column(its first parameter), and then the intercept.
template <Real T>
ClassEntries<T> SparseLoop<T>::weigh_entries(const Row& row, T of_intercept, auto of_column) {
  for (std::size_t k = 0; k < row.count; ++k) {
    class_columns_[k] = row.columns[k];
    class_values_[k] = row.value(k) * of_column(row.columns[k] * outputs_);
  }
  class_columns_[row.count] = static_cast<std::uint32_t>(columns_);
  class_values_[row.count] = of_intercept;
  return {class_columns_.data(), class_values_.data(), row.count + 1, outputs_};
}

template <Real T>
auto SparseLoop<T>::find_class_slopes(const SparseRows<T>& rows, std::size_t turn,
                                      const Descent<T>& descent) -> Row {
  rows.request_first_half(turn);
  const std::size_t i = rows.row(turn);
  const Row row = unpack(rows.x, i);
  if (shrinkage_) shrinkage_->pay(row, outputs_);
  for (std::size_t k = 0; idle_ == Idle::catch_up && !updated_at_.empty() && k < row.count; ++k) {
    for (std::size_t output = 0; output < outputs_; ++output)
      catch_up(row.columns[k] * outputs_ + output, descent.rule);
  }

  const Kernels<T>& kernels = active_kernels<T>();
  T* slopes = descent.classes.room;
  const auto factor = [&](std::size_t j) {
    return shrinkage_ ? shrinkage_->to_slope(j) : factors_[j];
  };
  kernels.sum_entries(weigh_entries(row, factors_[coefficients_], factor), all_.theta, slopes);
  rows.request_second_half(turn);
  const T* weights = rows.labels.weights;
  kernels.class_slopes(slopes, outputs_, rows.labels.targets[i],
                       weights == nullptr ? 1 : weights[i] * weight_scale_);
  const SlopeMemory<T>& memory = descent.memory;
  for (std::size_t k = 0; memory.slopes != nullptr && k < outputs_; ++k)
    slopes[k] -= std::exchange(memory.slopes[memory.rows[turn] * outputs_ + k], slopes[k]);
  return row;
}

template <Real T>
void SparseLoop<T>::descend_classes(const SparseRows<T>& rows, const Descent<T>& descent) {
  const auto add_entries = active_kernels<T>().add_entries;
  const Step<T>* step = descent.steps;
  std::size_t pending = descent.pending;
  for (std::size_t turn = 0; turn < rows.visit.count; ++turn) {
    const Row row = find_class_slopes(rows, turn, descent);
    if (shrinkage_ && descent.batch_size == 1) {
      const T rate = step->rate;
      const auto gain = [&](std::size_t j) { return -rate * shrinkage_->from_slope(j); };
      add_entries(weigh_entries(row, -rate * factors_[coefficients_], gain), descent.classes.room,
                  all_.theta);
      shrinkage_->shrink(rate, row, outputs_);
    } else {
      for (std::size_t k = 0; k < row.count; ++k) {
        const std::size_t first = row.columns[k] * outputs_;
        for (std::size_t j = first; j < first + outputs_; ++j) {
          touched_[touches_] = static_cast<std::uint32_t>(j);
          touches_ += std::exchange(is_touched_[j], true) ? 0 : 1;
        }
      }
      add_entries(weigh_entries(row, 1, [](std::size_t) { return T{1}; }), descent.classes.room,
                  descent.gradient);
      if (++pending != descent.batch_size) continue;
      update(descent, *step, static_cast<T>(std::exchange(pending, 0)), 1);
    }
    step += descent.step_stride;
  }
}

template <Real T>
void SparseLoop<T>::add_class_gradients(const SparseRows<T>& rows, const Descent<T>& descent) {
  for (std::size_t turn = 0; turn < rows.visit.count; ++turn) {
    const Row row = find_class_slopes(rows, turn, descent);
    active_kernels<T>().add_entries(weigh_entries(row, factors_[coefficients_], elements(factors_)),
                                    descent.classes.room, descent.gradient);
  }
}

template <Real T>
void SparseLoop<T>::hand_over(T* gradient) {
  for (const std::uint32_t j : std::span(touched_).first(touches_)) gradient[j] *= factors_[j];
  for (std::size_t j = coefficients_; j < touched_.size(); ++j) gradient[j] *= factors_[j];
  forget_touches();
}

template <Real T>
void SparseLoop<T>::update(const Descent<T>& descent, const Step<T>& step, T divisor, T share) {
  if (shrinkage_) {
    update_plainly(descent.gradient, step.rate / divisor);
    shrinkage_->shrink(step.rate * share, {touched_.data(), nullptr, touches_});
  } else {
    update_by_rule(descent, step, divisor, share);
  }
  forget_touches();
}

template <Real T>
void SparseLoop<T>::update_plainly(T* gradient, T rate) {
  for (std::size_t k = 0; k < touches_; ++k)
    row_values_[k] = std::exchange(gradient[touched_[k]], T{0});
  shrinkage_->add(-rate, {touched_.data(), row_values_.data(), touches_});
  for (std::size_t j = coefficients_; j < touched_.size(); ++j)
    all_.theta[j] -= rate * std::exchange(gradient[j], T{0}) * factors_[j];
}

/// Gathers the touched parameters, so that the rule's own vector kernel updates them.
template <Real T>
void SparseLoop<T>::update_by_rule(const Descent<T>& descent, const Step<T>& step, T divisor,
                                   T share) {
  if (idle_ == Idle::catch_up && step.rate != rate_) {
    catch_up(descent.rule);
    rate_ = step.rate;
  }
  ++clock_;
  std::size_t count = touches_;
  for (std::size_t j = coefficients_; j < touched_.size(); ++j)
    touched_[count++] = static_cast<std::uint32_t>(j);

  constexpr std::size_t band = 128;
  constexpr std::size_t line = padded<T>(1);
  using Band = std::array<T, band>;
  alignas(cache_line) Band theta;
  alignas(cache_line) Band m;
  alignas(cache_line) Band v;
  alignas(cache_line) Band l1;
  alignas(cache_line) Band l2;
  alignas(cache_line) Band lower;
  alignas(cache_line) Band upper;
  alignas(cache_line) Band gradient;
  alignas(cache_line) Band weight;  // Of the penalties, and of SAGA's mean gradient.
  const bool penalised = all_.l1 != nullptr;
  const bool bounded = all_.lower != nullptr;
  const bool reweighted = penalised && (idle_ == Idle::compensate || !updated_at_.empty());
  const T mean_share = 1 / divisor;
  for (std::size_t first = 0; first < count; first += band) {
    const std::span places = std::span(touched_).subspan(first, std::min(band, count - first));
    const auto each = [&](auto body) {
      for (std::size_t k = 0; k < places.size(); ++k) body(k, places[k]);
    };
    const auto gather = [&](const T* from, Band& to) {
      if (from == nullptr) return;
      std::fill_n(&to[(places.size() - 1) % band / line * line], line,
                  T{0});  // The last vector's padding.
      each([&](std::size_t k, std::size_t j) { to[k] = from[j]; });
    };
    const auto scatter = [&](const Band& from, T* to) {
      if (to != nullptr) each([&](std::size_t k, std::size_t j) { to[j] = from[k]; });
    };

    each([&](std::size_t k, std::size_t j) {
      theta[k] = all_.theta[j];
      gradient[k] = std::exchange(descent.gradient[j], T{0}) * factors_[j] * mean_share;
    });
    gather(all_.m, m);
    gather(all_.v, v);
    gather(all_.l1, l1);
    gather(all_.l2, l2);
    gather(all_.lower, lower);
    gather(all_.upper, upper);
    if (idle_ == Idle::compensate) {
      const SlopeMemory<T>& memory = descent.memory;
      each([&](std::size_t k, std::size_t j) {
        weight[k] = rarities_[j];
        const T mean = memory.mean[j];
        memory.mean[j] += gradient[k] * divisor * memory.share;
        gradient[k] += weight[k] * mean;
      });
    } else if (reweighted) {
      each([&](std::size_t k, std::size_t j) {
        weight[k] = static_cast<T>(clock_ - 1 - std::exchange(updated_at_[j], clock_)) + share;
      });
    }
    for (std::size_t k = 0; reweighted && k < places.size(); ++k) {
      l1[k] *= weight[k];
      l2[k] *= weight[k];
    }

    active_kernels<T>().update(descent.rule, step,
                               {theta.data(), m.data(), v.data(), penalised ? l1.data() : nullptr,
                                penalised ? l2.data() : nullptr, places.size(),
                                bounded ? lower.data() : nullptr, bounded ? upper.data() : nullptr},
                               gradient.data(), 1);
    scatter(theta, all_.theta);
    scatter(m, all_.m);
    scatter(v, all_.v);
  }
}

/// With no gradient the second moment stays as it is, and so does the parameter's rate.
template <Real T>
void SparseLoop<T>::catch_up(std::size_t column, const RuleSpec<T>& rule) {
  const std::uint64_t missed = clock_ - std::exchange(updated_at_[column], clock_);
  T& theta = all_.theta[column];
  if (missed == 0 || theta == 0) return;
  double rate = rate_;
  if (all_.v != nullptr) {
    const double moment = std::max(all_.v[column], least_second_moment<T>);
    rate /= std::sqrt(moment + rule.epsilon_root) + rule.epsilon;
  }
  theta = static_cast<T>(
      after_idle_steps(theta, static_cast<double>(missed), rate, all_.l1[column], all_.l2[column]));
  if (all_.lower != nullptr) theta = std::clamp(theta, all_.lower[column], all_.upper[column]);
}

template <Real T>
void SparseLoop<T>::catch_up(const RuleSpec<T>& rule) {
  if (shrinkage_) return shrinkage_->catch_up();
  if (idle_ != Idle::catch_up || std::exchange(caught_up_at_, clock_) == clock_) return;
  for (std::size_t j = 0; j + outputs_ < updated_at_.size(); ++j) catch_up(j, rule);
}

template <Real T>
void SparseLoop<T>::transfer(Archive& archive) {
  // Ranks, and dense rows, leave no parameter waiting.
  bool waiting = idle_ == Idle::wait && !updated_at_.empty();
  if (!waiting) return;
  archive.optional(waiting, [&](Archive& part) {
    part.field("sparse.updated_at", updated_at_);
    part.field("sparse.clock", clock_);
  });
}

template <Real T>
void SparseLoop<T>::resume(const T* gradient) {
  forget_touches();
  for (std::uint32_t j = 0; j < coefficients_; ++j) {
    if (gradient[j] != 0) touch({&j, nullptr, 1});
    if (!updated_at_.empty()) updated_at_[j] = std::min(updated_at_[j], clock_);
  }
}

template class SparseLoop<float>;
template class SparseLoop<double>;

}  // namespace descent::detail
