#include "solvers/stochastic/rate_tuner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace descent::detail {
namespace {

/// The rate c / (curvature × updates) gives SGD's best order of convergence for any c above 1/2,
/// and its least noise at 1. Twice that leaves room for a curvature that is overestimated.
constexpr double robbins_monro_gain = 2;

/// An averaged rate falls as 1 / √epochs from about here, even if flat directions ask for more. By
/// then what is left is mostly the noise that a high rate itself adds.
constexpr double level_epochs = 32;

}  // namespace

template <Real T>
RateTuner<T>::RateTuner(Problem<T>& problem, GramShortcut<T>& shortcut, UpdateLoop<T>& loop,
                        BatchLoader<T>* loader, bool averaging)
    : problem_(problem),
      loop_(loop),
      loader_(loader),
      power_iteration_(problem, shortcut),
      averaging_(averaging),
      // At a kink the slopes never settle, so SAGA's noise does not vanish either.
      annealing_((!loop.remembers_slopes() || problem.properties().kinked) &&
                 (loader != nullptr || loop.rule().traits().adaptive() ||
                  !problem.properties().quadratic)),
      biased_(loader != nullptr && loop.rule().traits().scaling == StepScaling::averaged),
      steep_(problem.properties().transcendental && !problem.properties().canonical &&
             !problem.properties().classifies),
      cycle_theta_(problem.size()),
      cycle_gradient_(loader != nullptr ? problem.size() : 0) {}

template <Real T>
double RateTuner<T>::batch_rows() const {
  return static_cast<double>(std::min(loop_.batch_size(), problem_.statistics().rows));
}

template <Real T>
double RateTuner<T>::mean_square_sum() const {
  return std::accumulate(problem_.mean_squares().begin(), problem_.mean_squares().end(), 0.0);
}

template <Real T>
double RateTuner<T>::find_stiffness() {
  if (loop_.rule().traits().adaptive()) {
    // Every coordinate moves by about the rate, so many coordinates need a lower one.
    const std::size_t all = problem_.shape().per_output();
    const std::size_t width =
        loader_ == nullptr ? all : problem_.statistics().entries_in(1).value_or(all);
    const double crowding = std::max(1.0, static_cast<double>(width) / 64);
    return std::sqrt(*std::ranges::max_element(problem_.mean_squares()) * crowding);
  }
  // One extreme row is enough to make a step overshoot, so the largest norm counts, not the mean.
  const double from_rows = loader_ == nullptr ? 0 : loader_->largest_norm() / batch_rows();
  // SAGA's corrections are noisy steps of their own, and its proofs leave room for them.
  return (loop_.remembers_slopes() ? 2 : 1) *
         (from_rows + power_iteration_.top_eigenvalue(from_rows));
}

template <Real T>
double RateTuner<T>::safe_rate() const {
  const double usual =
      problem_.curvature(cycle_loss_) + problem_.family().excess_curvature(problem_.targets());
  const double curvature = steep_ ? std::max(usual, cycle_loss_) : usual;
  return caution_ *
         derived_rate(loop_.rule().traits().scaling,
                      {.curvature = stiffness_ * curvature,
                       .sensitivity = stiffness_,
                       .distance = problem_.margin_spread(std::max(cycle_loss_, null_loss_)),
                       .remaining = problem_.margin_spread(cycle_loss_)});
}

template <Real T>
void RateTuner<T>::scale_epsilons(double loss) {
  if (!loop_.rule().traits().adaptive()) return;
  const double slope = problem_.margin_spread(loss) * problem_.curvature(loss);
  loop_.rule().scale_epsilons(slope > 0 ? slope : 1);
}

template <Real T>
void RateTuner<T>::start(ConstSpan theta, double loss, double null_loss) {
  stiffness_ = find_stiffness();
  if (!(stiffness_ > 0)) stiffness_ = 1;  // There is nothing to fit.
  scale_epsilons(null_loss);
  caution_ = divisor_ = 1;
  null_loss_ = null_loss;
  low_curvature_ = high_curvature_ = polyak_rate_ = 0;
  std::ranges::copy(theta, cycle_theta_.begin());
  std::ranges::fill(cycle_gradient_, 0.0);
  cycle_loss_ = loss;
  cycle_value_ = loss + problem_.penalty().value(theta);
  loop_.rates().base = safe_rate();
}

template <Real T>
auto RateTuner<T>::progress(ConstSpan theta, double loss) -> Progress {
  if (problem_.resists_outliers()) return problem_.robust_progress(cycle_theta_, theta);
  return {loss, loss + problem_.penalty().value(theta) - cycle_value_};
}

template <Real T>
CycleOutcome RateTuner<T>::turn(std::size_t epochs, ConstSpan theta, double loss,
                                ConstSpan gradient) {
  const Progress reached = progress(theta, loss);
  if (!(reached.rise <= cycle_value_ / 2)) {
    caution_ *= std::isfinite(reached.rise) ? 0.5 : 0.125;
    loop_.rule().forget();
    return CycleOutcome::bad;
  }
  if (biased_ && epochs >= 16 && (reached.rise > -0.001 * cycle_value_ || caution_ > 1)) {
    // Steps keep their size, but depend less on their own batch. Once begun, it goes on.
    loop_.rule().double_divisors();
    caution_ *= 2;
  }
  divisor_ = loop_.rule().typical_divisor();

  // A long memory of much larger gradients would hold steps down for thousands of updates.
  const RuleTraits& traits = loop_.rule().traits();
  const bool halved = reached.loss < cycle_loss_ / 2;
  if (halved && (steep_ || (traits.first_moment && traits.second_moment))) loop_.rule().forget();
  // So would an epsilon that suits them, unless it was raised on purpose.
  if (halved && caution_ <= 1 && reached.loss > 0) scale_epsilons(reached.loss);

  cycle_loss_ = reached.loss;
  cycle_value_ = reached.loss + problem_.penalty().value(theta);
  if (loader_ != nullptr) measure_curvature(theta, gradient);
  std::ranges::copy(theta, cycle_theta_.begin());
  return halved ? CycleOutcome::halved_loss : CycleOutcome::ordinary;
}

/// The two Barzilai-Borwein quotients. They agree when the curvature is the same in all directions.
template <Real T>
void RateTuner<T>::measure_curvature(ConstSpan theta, ConstSpan gradient) {
  const Penalty& penalty = problem_.penalty();
  double step_squared = 0;
  double product = 0;
  double change_squared = 0;
  double residual_squared = 0;
  for (std::size_t j = 0; j < theta.size(); ++j) {
    const double slope = gradient[j] + penalty.l2()[j] * theta[j];
    const double step = theta[j] - cycle_theta_[j];
    const double change = slope - std::exchange(cycle_gradient_[j], slope);
    const double residual = penalty.residual(j, theta[j], slope);
    step_squared += step * step;
    product += step * change;
    change_squared += change * change;
    residual_squared += residual * residual;
  }

  const double typical = problem_.curvature(cycle_loss_) * mean_square_sum();
  if (low_curvature_ == 0) {
    // The first cycle has no gradient to compare with, so the columns are taken to be unrelated.
    low_curvature_ = high_curvature_ = typical / static_cast<double>(theta.size());
  } else if (product > 0) {
    // A flat direction is still there when the noise in steep ones hides it for a cycle.
    low_curvature_ = std::min(product / step_squared, 2 * low_curvature_);
    high_curvature_ = std::max(change_squared / product, low_curvature_);
  } else {
    low_curvature_ /= 4;  // None was seen, so the next peak doubles.
  }
  const double gap = residual_squared / (2 * low_curvature_);
  // A row's squared gradient is about twice the loss times the sum of the curvatures.
  polyak_rate_ = batch_rows() * gap / (cycle_loss_ * typical);
}

template <Real T>
auto RateTuner<T>::plain_cycle(double updates) const -> Cycle {
  const double safe = safe_rate();
  if (!(low_curvature_ > 0)) return {safe, 0};

  // Quotients that differ show that the curvatures do, and that the least is lower than either.
  const double least_curvature = low_curvature_ * (low_curvature_ / high_curvature_);
  const double wanted =
      divisor_ * std::max(robbins_monro_gain / (least_curvature * updates), polyak_rate_);
  const double peak = wanted < safe ? wanted : safe;

  // It ends at the rate that suits the steep directions once the updates have doubled. If all
  // directions are alike, that is where the next cycle starts.
  const double end = divisor_ * robbins_monro_gain / (high_curvature_ * 2 * updates);
  return {peak, end < peak / 2 ? end / peak : 0.5};
}

/// Averaging removes the noise, so the rate need only fall as 1 / √updates.
template <Real T>
auto RateTuner<T>::averaged_cycle(double updates, double epochs) const -> Cycle {
  const double safe = safe_rate();
  const Cycle plain = plain_cycle(updates);
  const bool slows_itself = loop_.rule().traits().scaling == StepScaling::accumulated;
  const double slowing = slows_itself ? 1 : 1 + epochs / level_epochs;

  // Noise about L1's zeros, a bound or a kink does not cancel, so there it must fall as 1 /
  // updates.
  if (problem_.penalty().has_corners() || problem_.properties().kinked)
    return {std::min(plain.peak, safe / slowing), plain.floor};
  return {std::min(std::sqrt(safe) * std::sqrt(plain.peak), safe / std::sqrt(slowing)),
          1 / std::numbers::sqrt2};
}

template <Real T>
void RateTuner<T>::schedule(std::size_t epochs, std::uint64_t updates_per_epoch) {
  Rates& rates = loop_.rates();
  rates.base = safe_rate();
  if (!annealing_ || updates_per_epoch == 0) return;
  const std::size_t first_epoch = std::bit_floor(epochs);
  const std::uint64_t period = std::max<std::uint64_t>(first_epoch, 1) * updates_per_epoch;

  const auto updates = static_cast<double>(period);
  const Cycle cycle = averaging_ && loader_ != nullptr
                          ? averaged_cycle(updates, static_cast<double>(first_epoch))
                          : plain_cycle(updates);
  rates.base = cycle.peak;
  rates.schedule = Cosine{.period = period, .floor = cycle.floor};
  rates.origin = loop_.rule().updates() - (epochs - first_epoch) * updates_per_epoch;
  // Stairs spare each update a cosine. Those of four suit the kernel for single rows.
  const auto root = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(period)));
  rates.stair = std::max<std::uint64_t>(1, root / 8 * 4);
  // On sparse rows, a new rate may make every column catch up on the old one.
  const std::uint64_t repaying =
      4 * updates_to_repay_a_sweep(problem_.statistics(), loop_.batch_size());
  if (loop_.sparse() != nullptr)
    rates.stair = std::max(rates.stair, std::min(repaying, period / 8));
}

template <Real T>
void RateTuner<T>::transfer(Archive& archive) {
  archive.field("tuner.stiffness", stiffness_);
  archive.field("tuner.caution", caution_);
  archive.field("tuner.null_loss", null_loss_);
  archive.field("tuner.cycle_theta", cycle_theta_);
  archive.field("tuner.cycle_gradient", cycle_gradient_);
  archive.field("tuner.cycle_loss", cycle_loss_);
  archive.field("tuner.cycle_value", cycle_value_);
  archive.field("tuner.low_curvature", low_curvature_);
  archive.field("tuner.high_curvature", high_curvature_);
  archive.field("tuner.polyak_rate", polyak_rate_);
  archive.field("tuner.divisor", divisor_);
  loop_.rule().transfer_epsilons(archive);
}

template class RateTuner<float>;
template class RateTuner<double>;

}  // namespace descent::detail
