#include "train/tuner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace descent::detail {

template <Real T>
Tuner<T>::Tuner(Problem<T>& problem, Evaluator<T>& evaluator, Loop<T>& loop, Feed<T>* feed)
    : problem_(problem),
      loop_(loop),
      annealing_(feed != nullptr || loop.rule().adaptive() ||
                 problem.spec().kind != LossKind::squared),
      biased_(feed != nullptr && loop.rule().spec().kind == RuleKind::scaled &&
              loop.rule().spec().v_keep != 1),
      cycle_theta_(problem.size()) {
  const Vector& squares = problem.mean_squares();
  if (loop.rule().adaptive()) {
    // Every coordinate moves by about the rate, so many coordinates need a lower one.
    const double crowding = std::max(1.0, static_cast<double>(problem.size()) / 64);
    stiffness_ = std::sqrt(*std::ranges::max_element(squares) * crowding);
    const double loss = problem.null_loss();
    const double slope = problem.margin_spread(loss) * problem.curvature(loss);
    if (slope > 0) loop.rule().scale_epsilons(slope);
  } else {
    // One extreme row is enough to make a step overshoot, so the largest norm counts, not the mean.
    const double batch = static_cast<double>(std::min(loop.batch_size(), problem.survey().rows));
    const double from_rows = feed == nullptr ? 0 : feed->largest_norm() / batch;
    const double trace = std::accumulate(squares.begin(), squares.end(), 0.0);
    stiffness_ = from_rows + (trace <= from_rows ? trace : top_eigenvalue(evaluator));
  }
  if (!(stiffness_ > 0)) stiffness_ = 1;  // There is nothing to fit.
}

/// By power iteration. Steps are stable even if it comes out at half the truth.
template <Real T>
double Tuner<T>::top_eigenvalue(Evaluator<T>& evaluator) const {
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
    evaluator.gram_product(vector, product);
  }
  return std::max(norm, *std::ranges::max_element(problem_.mean_squares()));
}

template <Real T>
double Tuner<T>::peak_rate(double loss) const {
  const RuleState<T>& rule = loop_.rule();
  if (!rule.adaptive()) {
    // Poisson's curvature is each row's own mean, and the rows with large ones set the limit.
    const Survey& survey = problem_.survey();
    const double extra =
        problem_.spec().kind == LossKind::poisson ? survey.deviations[survey.target()] : 0;
    return caution_ / (stiffness_ * (problem_.curvature(loss) + extra));
  }
  // AdaGrad's steps shrink by themselves; the others' shrink with what is left to fit.
  const bool accumulates = rule.spec().v_keep == 1;
  const double step = accumulates
                          ? 0.5 * problem_.margin_spread(std::max(loss, problem_.null_loss()))
                          : 0.03 * problem_.margin_spread(loss);
  return caution_ * step / stiffness_;
}

template <Real T>
void Tuner<T>::turn(std::size_t epochs, double loss, double value) {
  if (epochs != 0 && !(value <= 1.5 * cycle_value_)) {
    caution_ *= std::isfinite(value) ? 0.5 : 0.125;
    std::ranges::copy(cycle_theta_, loop_.theta().begin());
    loop_.rule().forget();
  } else {
    // Adam's memory of much larger gradients would hold its steps down for thousands of updates.
    if (loop_.rule().spec().kind == RuleKind::adam && loss < cycle_loss_ / 2) loop_.rule().forget();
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
void Tuner<T>::schedule(std::size_t epochs, std::uint64_t updates_per_epoch) {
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
void Tuner<T>::transfer(Archive& archive) {
  archive.fields(stiffness_, caution_, cycle_theta_, cycle_loss_, cycle_value_);
}

template class Tuner<float>;
template class Tuner<double>;

}  // namespace descent::detail
