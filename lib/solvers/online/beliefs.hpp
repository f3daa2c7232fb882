#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>

#include "runtime/archive.hpp"
#include "runtime/memory.hpp"
#include "solvers/online/column_penalties.hpp"

namespace descent::detail {

/// What is known of each coefficient on its own, in the form of FTRL-Proximal (McMahan, 2011).
/// Each is the minimiser of
///
///   curvature w² / 2 − pull w + prior (w − start)² / 2 + weight (l1 |w| + l2 w² / 2),
///
/// within any bounds, where `weight` is that of all rows, whether they had the column or not. It is
/// solved when it is read, so the penalties cost nothing in the columns that a row lacks.
class Beliefs {
 public:
  struct Belief {
    double pull = 0;
    double curvature = 0;
    double prior =
        0;  ///< It follows the mean square of the column's values, so units do not matter.
    double start = 0;
    double sightings = 0;
    double forgotten_weight = 0;  ///< The rows' weight less this is the penalties'.
    double last_step = 0;         ///< When it was last seen.
  };

  Beliefs(std::size_t columns, const Options& options)
      : l1_(options.l1), l2_(options.l2), penalties_(options, columns), beliefs_(columns) {
    for (std::size_t j = 0; penalties_.bounded() && j < columns; ++j) set_start(j, 0);
  }

  void set_start(std::size_t column, double start) {
    beliefs_[column].start = penalties_.confined(column, start);
  }

  [[nodiscard]] std::size_t size() const { return beliefs_.size(); }
  Belief& operator[](std::size_t column) { return beliefs_[column]; }
  const Belief& operator[](std::size_t column) const { return beliefs_[column]; }

  /// Asks memory for a belief, which may lie across two cache lines.
  void request(std::size_t column) const {
    __builtin_prefetch(&beliefs_[column].pull);
    __builtin_prefetch(&beliefs_[column].last_step);
  }

  /// Of the rows so far.
  [[nodiscard]] double weight() const { return weight_; }
  void add_weight(double weight) { weight_ += weight; }

  [[nodiscard]] double coefficient(const Belief& belief) const {
    if (belief.sightings == 0) return belief.start;
    const double pull = whole_pull(belief);
    const double held = std::clamp(pull, -threshold(belief), threshold(belief));
    return penalties_.confined(column_of(belief), (pull - held) / precision(belief));
  }

  /// How far a unit of pull moves the coefficient; 0 if L1 holds it at zero against a pull of
  /// `reach`.
  [[nodiscard]] double variance(const Belief& belief, double reach) const {
    return std::abs(whole_pull(belief)) + reach < threshold(belief) ? 0 : 1 / precision(belief);
  }

  /// Takes the prior that one more of the column's values suggests. A wider value narrows the
  /// prior, which shrinks a coefficient that little else supports.
  void sight(Belief& belief, double prior) {
    constexpr double wild = 1e6;  // So much larger an early square was a wild value's.
    constexpr double most_rise = 100;
    constexpr double span = 256;
    prior = std::clamp(prior, 1e-280, 1e280);
    if (belief.sightings <= 2 && wild * prior < belief.prior) reset(belief);
    if (belief.sightings == 1) note_second_value(prior / belief.prior);
    if (belief.sightings >= 2) prior = std::min(prior, most_rise * belief.prior);
    belief.sightings = std::min(belief.sightings + 1, span);
    belief.prior += (prior - belief.prior) / belief.sightings;
  }

  /// A gradient step of `pull`, then more curvature about where that leads.
  void correct(Belief& belief, double pull, double curvature) const {
    belief.pull += pull;
    belief.pull += curvature * coefficient(belief);
    belief.curvature += curvature;
  }

  /// Keeps this share of what the rows have taught, and the coefficient as it is.
  void forget(Belief& belief, double kept) const {
    const double moved = coefficient(belief) - belief.start;
    belief.pull = kept * belief.pull + (1 - kept) * prior(belief) * moved;
    belief.curvature *= kept;
    belief.forgotten_weight += (1 - kept) * penalty_weight(belief);
  }

  /// Sets the pull that puts the coefficient at its start.
  void hold_at_start(Belief& belief) const {
    const double start = belief.start;
    belief.pull = (belief.curvature + ridge(belief)) * start +
                  (start == 0 ? 0 : std::copysign(threshold(belief), start));
  }

  /// Makes the start count for so much curvature, with the penalties so far already in it.
  void trust_start(Belief& belief, double curvature) const {
    belief.curvature = curvature;
    belief.forgotten_weight = weight_;
    hold_at_start(belief);
  }

  static void reset(Belief& belief) { belief = {.start = belief.start}; }

  void transfer(Archive& archive) {
    std::span numbers(reinterpret_cast<double*>(beliefs_.data()),
                      beliefs_.size() * (sizeof(Belief) / sizeof(double)));
    archive.field("beliefs", numbers);
    archive.field("beliefs.weight", weight_);
    archive.field("beliefs.second_rise", second_rise_);
    archive.field("beliefs.second_values", second_values_);
  }

 private:
  /// A column's first value may be tiny by chance, and its coefficient then huge. So until a second
  /// comes, its prior is narrowed by what other columns' second values have done to theirs.
  [[nodiscard]] double prior(const Belief& belief) const {
    return belief.sightings == 1 ? second_rise_ * belief.prior : belief.prior;
  }

  void note_second_value(double rise) {
    constexpr double most = 1e4;  // Both of the rise, and of the values that its mean spans.
    second_values_ = std::min(second_values_ + 1, most);
    second_rise_ += (std::min(rise, most) - second_rise_) / (second_values_ + 1);
  }

  [[nodiscard]] double penalty_weight(const Belief& belief) const {
    return std::max(0.0, weight_ - belief.forgotten_weight);
  }
  [[nodiscard]] double threshold(const Belief& belief) const {
    return l1_ * penalties_.factor(column_of(belief)) * penalty_weight(belief);
  }
  [[nodiscard]] double ridge(const Belief& belief) const {
    return l2_ * penalties_.factor(column_of(belief)) * penalty_weight(belief);
  }
  [[nodiscard]] std::size_t column_of(const Belief& belief) const {
    return static_cast<std::size_t>(&belief - beliefs_.data());
  }
  [[nodiscard]] double whole_pull(const Belief& belief) const {
    return belief.pull + prior(belief) * belief.start;
  }
  [[nodiscard]] double precision(const Belief& belief) const {
    return belief.curvature + prior(belief) + ridge(belief);
  }

  double l1_;
  double l2_;
  ColumnPenalties penalties_;
  Buffer<Belief> beliefs_;
  double weight_ = 0;
  double second_rise_ = 1;
  double second_values_ = 0;
};

}  // namespace descent::detail
