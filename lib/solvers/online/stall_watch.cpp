#include "solvers/online/stall_watch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace descent::detail {

template <Real T>
Stall StallWatch::observe(const T* row, const RowEffect& effect, double forgetting,
                          std::span<const double> variances) {
  constexpr double window = 256;
  constexpr double deviations = 4.5;  // Chance gives this in one test of 150,000.

  // Large counts' noise would drown the rest.
  const double loudness = std::max(1.0, effect.least_square);
  const double step = effect.step / std::sqrt(loudness);
  const double change = step - std::exchange(last_step_, step);
  if (samples_ == 0) std::copy_n(row, first_.size(), first_.begin());
  const double information = effect.information;
  for (std::size_t j = 0; j < last_.size(); ++j) {
    const double value = row[j];
    const double move = value - std::exchange(last_[j], value);
    scores_[j] += change * std::copysign(move == 0 ? 0.0 : 1.0, move);
    gains_[j] += information * (value - first_[j]) * (value - first_[j]);
  }
  score_variance_ += std::max(change * change, effect.least_square / loudness);
  forgotten_ += forgetting;
  saturated_ += effect.saturated ? 1 : 0;
  if (++samples_ < window) return Stall::none;

  // Even a steady trend gains span² / 3 of what is forgotten, where span is the window over the
  // memory.
  const double span = std::min(1.0, rows_apart * forgotten_);
  const double starved = 0.02 * span * span;
  bool frozen = false;
  for (std::size_t j = 0; j < last_.size(); ++j) {
    // Evidence builds up for as long as the column stays starved, so a small effect shows too.
    const bool is_starved = std::exchange(gains_[j], 0) * variances[j] < starved * forgotten_;
    const double score = std::exchange(scores_[j], 0);
    evidence_[j] += score == 0 ? 0 : score / std::sqrt(score_variance_);
    const bool wrong = std::abs(evidence_[j]) > deviations * std::sqrt(++starved_windows_[j]);
    frozen |= is_starved && wrong;
    if (wrong || !is_starved) evidence_[j] = starved_windows_[j] = 0;
  }
  const bool lost = saturated_ == samples_ && score_variance_ > 0;
  score_variance_ = forgotten_ = samples_ = saturated_ = 0;
  return lost ? Stall::lost : frozen ? Stall::frozen : Stall::none;
}

void StallWatch::transfer(Archive& archive) {
  archive.field("stall.first", first_);
  archive.field("stall.last", last_);
  archive.field("stall.scores", scores_);
  archive.field("stall.evidence", evidence_);
  archive.field("stall.starved_windows", starved_windows_);
  archive.field("stall.gains", gains_);
  archive.field("stall.last_step", last_step_);
  archive.field("stall.score_variance", score_variance_);
  archive.field("stall.forgotten", forgotten_);
  archive.field("stall.samples", samples_);
  archive.field("stall.saturated", saturated_);
}

template Stall StallWatch::observe(const float*, const RowEffect&, double, std::span<const double>);
template Stall StallWatch::observe(const double*, const RowEffect&, double,
                                   std::span<const double>);

}  // namespace descent::detail
