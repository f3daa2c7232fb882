#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "linalg/vectors.hpp"
#include "runtime/archive.hpp"
#include "solvers/stochastic/parameter_layout.hpp"

namespace descent::detail {

/// Polynomial-decay averaging of each epoch's mean iterate. Weights are level within an epoch, so
/// that every row counts once and the noise of a shuffle cancels.
class IterateAverage {
 public:
  explicit IterateAverage(std::size_t parameters) : average_(parameters), sum_(parameters) {}

  /// Starts an epoch of so many updates of so many rows.
  void start_epoch(std::uint64_t updates, std::size_t batch_size, std::uint64_t least_spacing = 1) {
    share_ = (power + 1) / (static_cast<double>(epochs_) + 1 + power);
    spacing_ = std::max<std::uint64_t>(
        least_spacing,
        std::min<std::uint64_t>(updates / least_samples, most_rows_apart / batch_size));
    updates_ = updates;
    sampled_ = 0;
    std::ranges::fill(sum_, 0.0);
  }

  /// The updates between samples.
  [[nodiscard]] std::uint64_t spacing() const { return spacing_; }

  /// Offers the iterate after so many of the epoch's updates. It stands for all since the last.
  template <class T>
  void observe(std::uint64_t updates, std::span<const T> iterate, const ParameterLayout& layout) {
    if (updates == sampled_ || (updates - sampled_ < spacing_ && updates != updates_)) return;
    const auto weight = static_cast<double>(updates - sampled_);
    layout.for_each([&](std::size_t j, std::size_t place) { sum_[j] += weight * iterate[place]; });
    sampled_ = updates;
  }

  /// The average, in which an unfinished epoch counts in proportion.
  void read(Span out) const {
    std::ranges::copy(average_, out.begin());
    if (sampled_ == 0) return;
    const auto sampled = static_cast<double>(sampled_);
    const double weight = share_ * sampled / static_cast<double>(updates_);
    const double share = weight / (weight + (1 - share_));
    for (std::size_t j = 0; j < sum_.size(); ++j) out[j] += share * (sum_[j] / sampled - out[j]);
  }

  void finish_epoch() {
    read(average_);
    ++epochs_;
    sampled_ = 0;
  }

  /// Forgets all iterates so far. The average is θ until there are more.
  void restart(ConstSpan theta) {
    std::ranges::copy(theta, average_.begin());
    epochs_ = sampled_ = 0;
  }

  /// Forgets an epoch that was cut short.
  void drop_epoch() { sampled_ = 0; }

  void transfer(Archive& archive) {
    archive.field("average.theta", average_);
    archive.field("average.epochs", epochs_);
  }

 private:
  /// Epoch k weighs about k³, so the first half of a run is a sixteenth of the average.
  static constexpr double power = 3;

  /// Iterates a few rows apart are nearly equal, and stopping the kernel for each would cost more
  /// than the updates. A short epoch needs them all.
  static constexpr std::uint64_t most_rows_apart = 32;
  static constexpr std::uint64_t least_samples = 512;

  Vector average_;  ///< Of the finished epochs.
  std::uint64_t epochs_ = 0;
  Vector sum_;
  double share_ = 1;
  std::uint64_t spacing_ = 1;
  std::uint64_t updates_ = 1;
  std::uint64_t sampled_ = 0;
};

}  // namespace descent::detail
