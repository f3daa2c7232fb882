#include "solvers/stochastic/rate_tuner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace descent::detail {

template <Real T>
RateTuner<T>::RateTuner(Problem<T>& problem, GramShortcut<T>& shortcut, UpdateLoop<T>& loop,
                        BatchLoader<T>* loader)
    : problem_(problem),
      loop_(loop),
      annealing_(loader != nullptr || loop.rule().traits().adaptive() ||
                 !problem.properties().quadratic),
      biased_(loader != nullptr && loop.rule().traits().scaling == StepScaling::averaged &&
              !loop.rule().traits().first_moment),
      cycle_theta_(problem.size()) {
  const Vector& squares = problem.mean_squares();
  if (loop.rule().traits().adaptive()) {
    // Every coordinate moves by about the rate, so many coordinates need a lower one.
    const double crowding = std::max(1.0, static_cast<double>(problem.size()) / 64);
    stiffness_ = std::sqrt(*std::ranges::max_element(squares) * crowding);
  } else {
    // One extreme row is enough to make a step overshoot, so the largest norm counts, not the mean.
    const double batch =
        static_cast<double>(std::min(loop.batch_size(), problem.statistics().rows));
    const double from_rows = loader == nullptr ? 0 : loader->largest_norm() / batch;
    const double trace = std::accumulate(squares.begin(), squares.end(), 0.0);
    stiffness_ = from_rows + (trace <= from_rows ? trace : top_eigenvalue(shortcut));
  }
  if (!(stiffness_ > 0)) stiffness_ = 1;  // There is nothing to fit.
}

/// By power iteration. Steps are stable even if it comes out at half the truth.
template <Real T>
double RateTuner<T>::top_eigenvalue(GramShortcut<T>& shortcut) const {
  constexpr int iterations = 8;
  Random random(0);
  Vector vector(problem_.size());
  Vector product(problem_.size());
  for (double& entry : product) entry = random.normal();
  double norm = 0;
  for (int i = 0;; ++i) {
    norm = std::accumulate(product.begin(), product.end(), 0.0,
                           [](double a, double b) { return std::hypot(a, b); });
    if (i == iterations || norm == 0) break;
    std::ranges::transform(product, vector.begin(), [&](double entry) { return entry / norm; });
    shortcut.gram_product(vector, product);
  }
  return std::max(norm, *std::ranges::max_element(problem_.mean_squares()));
}

template <Real T>
double RateTuner<T>::peak_rate(double loss) const {
  const double curvature =
      problem_.curvature(loss) + problem_.family().excess_curvature(problem_.targets());
  return caution_ *
         derived_rate(loop_.rule().traits().scaling,
                      {.curvature = stiffness_ * curvature,
                       .sensitivity = stiffness_,
                       .distance = problem_.margin_spread(std::max(loss, problem_.null_loss())),
                       .remaining = problem_.margin_spread(loss)});
}

template <Real T>
void RateTuner<T>::start(double loss, double value) {
  if (loop_.rule().traits().adaptive()) {
    const double null_loss = problem_.null_loss();
    const double slope = problem_.margin_spread(null_loss) * problem_.curvature(null_loss);
    loop_.rule().scale_epsilons(slope > 0 ? slope : 1);
  }
  caution_ = 1;
  cycle_loss_ = 0;
  turn(0, loss, value);
}

template <Real T>
void RateTuner<T>::turn(std::size_t epochs, double loss, double value) {
  if (epochs != 0 && !(value <= 1.5 * cycle_value_)) {
    caution_ *= std::isfinite(value) ? 0.5 : 0.125;
    std::ranges::copy(cycle_theta_, loop_.theta().begin());
    loop_.rule().forget();
  } else {
    // A long memory of much larger gradients would hold steps down for thousands of updates.
    const RuleTraits& traits = loop_.rule().traits();
    if (traits.first_moment && traits.second_moment && loss < cycle_loss_ / 2)
      loop_.rule().forget();
    if (biased_ && epochs >= 16 && value > 0.999 * cycle_value_) {
      // Steps keep their size, but depend less on their own batch.
      loop_.rule().double_divisors();
      caution_ *= 2;
    }
    std::ranges::copy(loop_.theta(), cycle_theta_.begin());
    cycle_loss_ = loss;
    cycle_value_ = value;
  }
  loop_.rates().base = peak_rate(cycle_loss_);
}

template <Real T>
void RateTuner<T>::schedule(std::size_t epochs, std::uint64_t updates_per_epoch) {
  if (!annealing_ || updates_per_epoch == 0) return;
  const std::size_t first_epoch = std::bit_floor(epochs);
  const std::uint64_t period =
      std::max<std::uint64_t>(first_epoch * updates_per_epoch, updates_per_epoch);

  Rates& rates = loop_.rates();
  rates.schedule = Cosine{.period = period};
  rates.origin = loop_.rule().updates() - (epochs - first_epoch) * updates_per_epoch;
  // Stairs spare each update a cosine. Those of four suit the kernel for single rows.
  const auto root = static_cast<std::uint64_t>(std::sqrt(static_cast<double>(period)));
  rates.stair = std::max<std::uint64_t>(1, root / 8 * 4);
}

template <Real T>
void RateTuner<T>::transfer(Archive& archive) {
  archive.field("tuner.stiffness", stiffness_);
  archive.field("tuner.caution", caution_);
  archive.field("tuner.cycle_theta", cycle_theta_);
  archive.field("tuner.cycle_loss", cycle_loss_);
  archive.field("tuner.cycle_value", cycle_value_);
  loop_.rule().transfer_epsilons(archive);
}

template class RateTuner<float>;
template class RateTuner<double>;

}  // namespace descent::detail
