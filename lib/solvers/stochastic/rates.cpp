#include "solvers/stochastic/rates.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "runtime/overloaded.hpp"
#include "runtime/require.hpp"
#include "solvers/stochastic/schedule_traits.hpp"

namespace descent {
namespace detail {
namespace {

constexpr std::uint64_t forever = std::numeric_limits<std::uint64_t>::max();

/// An update's place in the cycles that follow the warm-up. Past a lone cycle, it is at its end.
struct Phase {
  std::uint64_t done;
  std::uint64_t period;
};

Phase phase_of(const Cosine& cosine, std::uint64_t update) {
  Phase phase{update - cosine.warmup, cosine.period};
  if (!cosine.restarts) return {std::min(phase.done, phase.period), phase.period};
  if (cosine.growth == 1) return {phase.done % phase.period, phase.period};
  while (phase.done >= phase.period && phase.period != forever) {
    phase.done -= phase.period;
    phase.period = phase.period > forever / cosine.growth ? forever : phase.period * cosine.growth;
  }
  return phase;
}

double unchecked_rate(const Schedule& schedule, double base, std::uint64_t update) {
  const auto t = static_cast<double>(update);
  return match(
      schedule, [&](const Constant&) { return base; }, [&](const Plateau&) { return base; },
      [&](const Piecewise& pieces) {
        const auto passed =
            std::ranges::upper_bound(pieces.boundaries, update) - pieces.boundaries.begin();
        return passed == 0 ? base : base * pieces.factors[passed - 1];
      },
      [&](const Exponential& exponential) { return base * std::exp(-exponential.decay * t); },
      [&](const Polynomial& polynomial) {
        const double growth = polynomial.beta * t + 1;
        // The two usual powers, at a tenth of pow's cost.
        if (polynomial.alpha == 1) return base / growth;
        if (polynomial.alpha == 0.5) return base / std::sqrt(growth);
        return base * std::pow(growth, -polynomial.alpha);
      },
      [&](const Cosine& cosine) {
        if (update < cosine.warmup) return base * (t + 1) / static_cast<double>(cosine.warmup);
        const Phase phase = phase_of(cosine, update);
        // (1 + cos πu) / 2, in a form that keeps its digits near the end.
        const double left =
            static_cast<double>(phase.period - phase.done) / static_cast<double>(phase.period);
        const double sine = std::sin(std::numbers::pi / 2 * left);
        return base * (cosine.floor + (1 - cosine.floor) * sine * sine);
      },
      [&](const CustomSchedule& custom) {
        const double rate = custom(update, base);
        require_not_negative("the custom schedule's rate", rate);
        return rate;
      });
}

}  // namespace

double Rates::at(std::uint64_t update) const {
  if (std::holds_alternative<Constant>(schedule)) return base;
  const std::uint64_t t = update - origin;
  return unchecked_rate(schedule, base, t - t % stair + stair / 2);
}

std::uint64_t Rates::steady_for(std::uint64_t update) const {
  if (std::holds_alternative<Constant>(schedule) || std::holds_alternative<Plateau>(schedule))
    return forever;
  const std::uint64_t t = update - origin;
  if (const auto* pieces = std::get_if<Piecewise>(&schedule)) {
    const auto next = std::ranges::upper_bound(pieces->boundaries, t);
    return next == pieces->boundaries.end() ? forever : *next - t;
  }
  return stair - t % stair;
}

// Decays and cosines obey short recurrences. Stepping several updates at once lets those run as
// vectors, and keeps their rounding from building up.
void Rates::fill(std::uint64_t first, std::span<double> rates) const {
  constexpr std::size_t lag = 8;
  const std::uint64_t t = first - origin;
  const auto exactly = [&](std::size_t count) {
    for (std::size_t i = 0; i < std::min(count, rates.size()); ++i)
      rates[i] = unchecked_rate(schedule, base, t + i);
  };

  if (const auto* exponential = std::get_if<Exponential>(&schedule)) {
    exactly(lag);
    const double ratio = std::exp(-exponential->decay * lag);
    for (std::size_t i = lag; i < rates.size(); ++i) rates[i] = rates[i - lag] * ratio;
    return;
  }
  const auto* cosine = std::get_if<Cosine>(&schedule);
  if (cosine == nullptr || t < cosine->warmup) return exactly(rates.size());

  // Near a cycle's end the rate is too small for the recurrence's rounding.
  const Phase phase = phase_of(*cosine, t);
  if (phase.period - phase.done < rates.size() + phase.period / 64) return exactly(rates.size());
  exactly(2 * lag);
  const double twice_cosine =
      2 * std::cos(std::numbers::pi * lag / static_cast<double>(phase.period));
  const double middle = base * (1 + cosine->floor) / 2;
  for (std::size_t i = 2 * lag; i < rates.size(); ++i) {
    rates[i] = twice_cosine * rates[i - lag] + ((2 - twice_cosine) * middle - rates[i - 2 * lag]);
  }
}

}  // namespace detail

double rate_at(const Schedule& schedule, double learning_rate, std::uint64_t update) {
  detail::require_not_negative("learning_rate", learning_rate);
  detail::validate_schedule(schedule);
  return detail::unchecked_rate(schedule, learning_rate, update);
}

void PlateauTracker::observe(const Plateau& plateau, double loss) noexcept {
  if (epochs++ == 0 || loss < best - plateau.threshold * std::abs(best)) {
    best = loss;
    stale = 0;
  } else if (++stale > plateau.patience) {
    factor *= plateau.factor;
    stale = 0;
  }
}

}  // namespace descent
