#include "solvers/stochastic/update_loop.hpp"

#include <algorithm>

#include "data/batch_loader.hpp"

namespace descent::detail {

template <Real T>
UpdateLoop<T>::UpdateLoop(const Rule& rule, const Options& options, const ParameterLayout& layout,
                          const Penalty& penalty, std::size_t batch_size)
    : kernels_(active_kernels<T>()),
      loss_(to_spec<T>(options.loss)),
      batch_size_(batch_size),
      layout_(layout),
      penalty_(penalty, layout.size),
      short_l1_(penalty_.l1.size()),
      short_l2_(short_l1_.size()),
      shrink_room_(penalty.has_l2() && !penalty.has_corners() && batch_size == 1
                       ? 2 * padded<T>(layout.shape.per_output())
                       : 0),
      class_room_(layout.shape.outputs == 1
                      ? 0
                      : class_rows * (padded<T>(layout.shape.outputs) + padded<T>(1))),
      rates_{options.schedule.value_or(Constant{}), options.learning_rate.value_or(0)},
      theta_(layout.size),
      rule_(rule, layout.size, layout.size - layout.shape.size()),
      gradient_(layout.size) {
  adopt(penalty);
}

template <Real T>
void UpdateLoop<T>::adopt(const Penalty& penalty) {
  if (!penalty.any()) return;
  layout_.for_each([&](std::size_t j, std::size_t place) { penalty_.adopt(penalty, j, place); });
}

template <Real T>
void UpdateLoop<T>::read(Span theta) {
  const std::span<const T> held = this->theta();
  layout_.for_each([&](std::size_t j, std::size_t place) { theta[j] = held[place]; });
}

template <Real T>
void UpdateLoop<T>::write(ConstSpan theta) {
  const std::span<T> held = this->theta();
  std::ranges::fill(held, T{0});  // A blow-up may have reached the padding.
  layout_.for_each(
      [&](std::size_t j, std::size_t place) { held[place] = static_cast<T>(theta[j]); });
}

template <Real T>
Slots<T> UpdateLoop<T>::slots(std::size_t first, std::size_t count) {
  return penalty_.added_to(rule_.slots(theta_.data(), first, count), first);
}

/// Counts up to `due` updates and fills in their steps. Returns how many.
template <Real T>
std::size_t UpdateLoop<T>::plan_steps(std::size_t due, std::size_t& stride) {
  const std::uint64_t first = rule_.updates();
  const std::uint64_t steady = due == 1 ? 1 : rates_.steady_for(first);
  const bool one_rate = due == 1 || steady > 1 || rates_.stair > 1 ||
                        std::holds_alternative<Piecewise>(rates_.schedule);
  stride = one_rate && !rule_.correcting() ? 0 : 1;

  std::size_t count = one_rate ? std::min<std::uint64_t>(due, steady) : due;
  if (stride == 1) count = std::min(count, steps_.size());

  std::array<double, std::tuple_size_v<decltype(steps_)>> rates;
  if (one_rate) {
    rates[0] = rates_.at(first);
  } else {
    rates_.fill(first, std::span(rates).first(count));
  }
  if (!first_rate_) first_rate_ = rates[0];

  const std::size_t distinct = stride == 0 ? 1 : count;
  for (std::size_t i = 0; i < distinct; ++i) steps_[i] = rule_.next(rates[one_rate ? 0 : i]);
  rule_.repeat(count - distinct);
  return count;
}

template <Real T>
void UpdateLoop<T>::remember_slopes(std::size_t own_rows, std::size_t all_rows) {
  slopes_ = Buffer<T>(checked_product(std::max<std::size_t>(own_rows, 1), layout_.shape.outputs));
  mean_gradient_ = Buffer<T>(theta_.size());
  row_share_ = 1 / static_cast<T>(all_rows);
}

template <Real T>
void UpdateLoop<T>::forget_slopes() {
  std::ranges::fill(slopes_, T{0});
  std::ranges::fill(mean_gradient_, T{0});
}

template <Real T>
void UpdateLoop<T>::expect_sparse_rows(const SparseSetting<T>& setting) {
  sparse_ = std::make_unique<SparseLoop<T>>(setting, rule_.traits(), slots(), batch_size_,
                                            remembers_slopes());
}

template <Real T>
Descent<T> UpdateLoop<T>::descent(const std::size_t* ids, std::size_t stride) {
  return {loss_,
          rule_.spec(),
          slots(),
          gradient_.data(),
          batch_size_,
          pending_,
          steps_.data(),
          stride,
          shrink_room_.data(),
          {slopes_.data(), mean_gradient_.data(), row_share_, ids},
          {layout_.shape.outputs, layout_.output_stride, class_room_.data(),
           class_room_.size() / class_rows}};
}

/// A batch that never ends.
template <Real T>
Descent<T> UpdateLoop<T>::summing(const std::size_t* ids, T* sums) {
  Descent<T> endless = descent(ids, 0);
  endless.gradient = sums;
  endless.classes.room = sums + padded<T>(theta_.size());
  endless.batch_size = full_batch;
  endless.pending = 0;
  endless.steps = nullptr;
  return endless;
}

template <Real T>
void UpdateLoop<T>::descend(const PackedRows<T>& rows, const Descent<T>& descent) {
  if (layout_.shape.outputs != 1) return kernels_.descend_classes(rows, descent);
  (remembers_slopes() ? kernels_.descend_corrected : kernels_.descend)(rows, descent);
}

template <Real T>
void UpdateLoop<T>::descend(const SparseRows<T>& rows, const Descent<T>& descent) {
  sparse_->descend(rows, descent);
}

template <Real T>
void UpdateLoop<T>::advance_over(const auto& rows, const std::size_t* ids) {
  for (std::size_t left = rows.visit.count; left != 0;) {
    // A single row, which is the online case, is spared a division and a copy.
    const std::size_t held = pending_ + left;
    const std::size_t due =
        held <= batch_size_ ? std::size_t{held == batch_size_} : held / batch_size_;
    std::size_t stride = 0;
    const std::size_t updates = due == 0 ? 0 : plan_steps(due, stride);
    const std::size_t taken = updates == due ? left : updates * batch_size_ - pending_;

    if (taken == rows.visit.count) {
      descend(rows, descent(ids, stride));
    } else {
      const std::size_t done = rows.visit.count - left;
      descend(subrange(rows, done, taken), descent(ids == nullptr ? ids : ids + done, stride));
    }
    pending_ = pending_ + taken - updates * batch_size_;
    left -= taken;
  }
}

template <Real T>
void UpdateLoop<T>::advance(const PackedRows<T>& rows, const std::size_t* ids) {
  advance_over(rows, ids);
}

template <Real T>
void UpdateLoop<T>::advance(const SparseRows<T>& rows, const std::size_t* ids) {
  advance_over(rows, ids);
}

template <Real T>
void UpdateLoop<T>::add_gradients(const PackedRows<T>& rows, const std::size_t* ids, T* sums) {
  descend(rows, summing(ids, sums));
}

template <Real T>
void UpdateLoop<T>::add_gradients(const SparseRows<T>& rows, const std::size_t* ids, T* sums) {
  sparse_->add_gradients(rows, summing(ids, sums));
}

template <Real T>
void UpdateLoop<T>::finish_batch(std::size_t whole_rows) {
  if (pending_ == 0) return;
  const auto rows = static_cast<double>(std::exchange(pending_, 0));
  const double divisor = std::max(rows, static_cast<double>(whole_rows));
  if (sparse_ && !sparse_->equals_dense()) {
    start_update();
    return sparse_->update(descent(nullptr, 0), steps_[0], static_cast<T>(divisor),
                           static_cast<T>(rows / divisor));
  }
  if (sparse_) sparse_->hand_over(gradient_.data());
  for (T& sum : gradient_) sum /= static_cast<T>(divisor);
  update_with_gradient(rows, divisor);
}

template <Real T>
void UpdateLoop<T>::apply(std::span<const double> sums, double rows, std::size_t whole_rows) {
  const double divisor = std::max(rows, static_cast<double>(whole_rows));
  const double factor = 1 / divisor;
  for (std::size_t j = 0; j < gradient_.size(); ++j)
    gradient_[j] = static_cast<T>(sums[j] * factor);
  update_with_gradient(rows, divisor);
}

template <Real T>
void UpdateLoop<T>::apply(ConstSpan gradient) {
  layout_.for_each(
      [&](std::size_t j, std::size_t place) { gradient_[place] = static_cast<T>(gradient[j]); });
  update_with_gradient(1, 1);
}

template <Real T>
void UpdateLoop<T>::start_update() {
  std::size_t stride = 0;
  plan_steps(1, stride);
}

template <Real T>
void UpdateLoop<T>::update_part(std::size_t first, std::span<const double> gradient) {
  T* rounded = &gradient_[first];
  std::ranges::transform(gradient, rounded, [](double slope) { return static_cast<T>(slope); });
  kernels_.update(rule_.spec(), steps_[0], slots(first, gradient.size()), rounded, 1);
  std::fill_n(rounded, gradient.size(), T{0});
}

template <Real T>
void UpdateLoop<T>::update_with_gradient(double rows, double divisor) {
  const double share = rows / divisor;
  if (sparse_) sparse_->catch_up(rule_.spec());
  for (std::size_t j = 0; j < mean_gradient_.size(); ++j) {
    const T mean = mean_gradient_[j];
    mean_gradient_[j] += gradient_[j] * static_cast<T>(divisor) * row_share_;
    gradient_[j] += static_cast<T>(share) * mean;
  }
  start_update();
  Slots<T> whole = slots();
  whole.count =
      round_up(whole.count, kernels_.lanes);  // Padding spares the kernel a partial store.
  if (share != 1) {
    const auto shared = [&](T penalty) { return static_cast<T>(share * penalty); };
    std::ranges::transform(penalty_.l1, short_l1_.begin(), shared);
    std::ranges::transform(penalty_.l2, short_l2_.begin(), shared);
    whole.l1 = short_l1_.data();
    whole.l2 = short_l2_.data();
  }
  kernels_.update(rule_.spec(), steps_[0], whole, gradient_.data(), 1);
  std::ranges::fill(gradient_, T{0});
}

template <Real T>
void UpdateLoop<T>::transfer(Archive& archive) {
  if (sparse_) {
    sparse_->catch_up(rule_.spec());
    sparse_->transfer(archive);
  }
  archive.field("theta", theta_);
  archive.field("rate", rates_.base);
  archive.field("batch.gradient", gradient_);
  archive.bounded("batch.rows", pending_, batch_size_);
  rule_.transfer(archive);
}

template <Real T>
void UpdateLoop<T>::transfer_slopes(Archive& archive) {
  bool present = remembers_slopes();
  if (!present) return;
  archive.optional(present, [&](Archive& part) {
    part.field("saga.slopes", slopes_);
    part.field("saga.mean_gradient", mean_gradient_);
  });
}

template <Real T>
void UpdateLoop<T>::resume() {
  if (sparse_) sparse_->resume(gradient_.data());
}

template class UpdateLoop<float>;
template class UpdateLoop<double>;

}  // namespace descent::detail
