#include "train/problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "data/random.hpp"
#include "train/link.hpp"

namespace descent::detail {
namespace {

constexpr double squared(double value) { return value * value; }

}  // namespace

template <Real T>
Problem<T>::Problem(Examples<T>& examples, const Options& options, Spread spread)
    : examples_(examples),
      spec_(to_spec<T>(options.loss)),
      scaling_(make_scaling<T>(examples.survey(), spec_.kind, options.intercept, spread)),
      l1_(scaling_.factors.size()),
      l2_(l1_.size()),
      mean_squares_(l1_.size()),
      penalised_(options.l1 > 0 || options.l2 > 0),
      centring_(options.intercept && spread != Spread::none),
      slopes_(l1_.size()) {
  const Survey& s = survey();
  spec_.target_centre = scaling_.target_centre;
  spec_.weight_scale = static_cast<T>(s.weight_scale);
  for (std::size_t j = 0; j < s.columns; ++j) {
    const double factor = scaling_.factors[j];
    l1_[j] = options.l1 * factor;
    l2_[j] = std::min(options.l2 * factor * factor, 1e300);
    mean_squares_[j] = squared(factor * s.deviations[j]) +
                       squared(factor * (s.centres[j] - scaling_.centres[j] + s.offsets[j]));
  }
  mean_squares_.back() = scaling_.factors[s.columns];

  const double mean = s.mean(s.target());
  const double variance = squared(s.deviations[s.target()]);
  const double mean_square = variance + (centring_ ? 0 : squared(mean));
  switch (spec_.kind) {
    case LossKind::squared:
      null_loss_ = mean_square / 2;
      break;
    case LossKind::huber:
      null_loss_ = std::min(mean_square / 2, spec_.delta * std::sqrt(mean_square));
      break;
    case LossKind::logistic:
      null_loss_ = centring_ && mean > 0 && mean < 1
                       ? -mean * std::log(mean) - (1 - mean) * std::log1p(-mean)
                       : std::numbers::ln2;
      break;
    case LossKind::poisson:
      null_loss_ = mean > 0 ? mean * std::log1p(variance / squared(mean)) : 0;
      if (!centring_) null_loss_ += 1 - mean + (mean > 0 ? mean * std::log(mean) : 0);
      break;
  }
}

template <Real T>
double Problem<T>::penalty(ConstSpan theta) const {
  double total = 0;
  for (std::size_t j = 0; penalised_ && j < size(); ++j) {
    total += l1_[j] * std::abs(theta[j]) + l2_[j] * theta[j] * theta[j] / 2;
  }
  return total;
}

template <Real T>
Line<T> Problem<T>::line(ConstSpan theta) {
  for (std::size_t j = 0; j < size(); ++j)
    slopes_[j] = static_cast<T>(theta[j] * scaling_.factors[j]);
  return {slopes_.data(), scaling_.centred ? scaling_.centres.data() : nullptr,
          slopes_[size() - 1]};
}

/// Takes a sweep's sums to θ's coordinates, and returns its loss.
template <Real T>
double Problem<T>::unscale(std::span<const double> sums, Span gradient) const {
  for (std::size_t j = 0; j < gradient.size(); ++j) gradient[j] = sums[j] * scaling_.factors[j];
  return sums.back();
}

template <Real T>
double Problem<T>::loss(ConstSpan theta, Span gradient) {
  return unscale(
      examples_.sweep(line(theta), spec_, gradient.empty() ? Want::loss : Want::gradient),
      gradient);
}

template <Real T>
double Problem<T>::loss_on(Examples<T>& others, ConstSpan theta) {
  return others.sweep(line(theta), spec_, Want::loss).back() + others.survey().perfect_loss;
}

template <Real T>
void Problem<T>::gram_product(ConstSpan vector, Span out) {
  unscale(examples_.sweep(line(vector), spec_, Want::product), out);
}

template <Real T>
void Problem<T>::reserve_products() {
  if (scatter_) return;
  scatter_.emplace(Scatter<T>::Extent::products, examples_.rows().block_rows(), size() - 1,
                   examples_.threads());
}

template <Real T>
void Problem<T>::sum_products(const Line<T>* line, Square& out,
                              std::span<const Combination<double>> basis) {
  std::vector<Combination<T>> combinations;
  for (const auto& [column, factors] : basis) {
    auto& unscaled = combinations.emplace_back(Combination<T>{column, std::vector<T>(column + 1)});
    for (std::size_t j = 0; j <= column; ++j)
      unscaled.factors[j] = static_cast<T>(factors[j] * scaling_.factors[j]);
  }
  reserve_products();
  Scatter<T>& scatter = *scatter_;  // NOLINT(bugprone-unchecked-optional-access)
  scatter.clear();
  const Frame<T> frame{scaling_.centres.data(), spec_, line, combinations};
  examples_.rows().for_each([&](const Data<T>& block, auto) { scatter.add(block, frame); });
  examples_.rows().sum_over_ranks(scatter.sums());
  for (double& sum : scatter.sums()) sum /= survey().total_weight;

  // A combination is scaled already.
  std::copy_n(scaling_.factors.begin(), size(), slopes_.begin());
  for (const auto& combination : basis) slopes_[combination.column] = 1;
  const auto factor = [&](std::size_t j) { return j < size() ? double{slopes_[j]} : 1.0; };
  for (std::size_t i = 0; i <= size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) out[i][j] = scatter.product(i, j) * factor(i) * factor(j);
  }
}

template <Real T>
void Problem<T>::gram(Square& out, std::span<const Combination<double>> basis) {
  const Survey& s = survey();
  if (s.products.empty() || !basis.empty()) return sum_products(nullptr, out, basis);

  // The survey's columns differ from these by a constant each.
  const auto shift = [&](std::size_t j) {
    return j == s.ones()
               ? 0
               : s.centres[j] - (j < s.columns ? scaling_.centres[j] : scaling_.target_centre);
  };
  const auto factor = [&](std::size_t j) { return j < size() ? double{scaling_.factors[j]} : 1.0; };
  for (std::size_t i = 0; i <= size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const double moved = shift(i) * s.offsets[j] + shift(j) * (s.offsets[i] + shift(i));
      out[i][j] = (s.products[i][j] + moved) * factor(i) * factor(j);
    }
  }
}

template <Real T>
double Problem<T>::hessian(ConstSpan theta, Span gradient, Square& out,
                           std::span<const Combination<double>> basis) {
  const Line<T> at = line(theta);
  sum_products(&at, out, basis);
  return unscale(scatter_->sweep_sums(), gradient);  // NOLINT(bugprone-unchecked-optional-access)
}

template <Real T>
double Problem<T>::best_intercept() const {
  const Survey& s = survey();
  const double mean = s.mean(s.target());
  constexpr double least = std::numeric_limits<T>::min();  // A target of all zeros has no best.
  if (spec_.kind == LossKind::logistic)
    return std::log(std::max(mean, least) / std::max(1 - mean, least));
  if (spec_.kind == LossKind::poisson) return std::log(std::max(mean, least));
  return s.centres[s.target()] - scaling_.target_centre + s.offsets[s.target()];
}

template <Real T>
Vector Problem<T>::start(const Options& options) const {
  Vector theta(size());
  if (const auto* given = std::get_if<Parameters>(&options.initial)) {
    scaling_.from_parameters(*given, theta);
    return theta;
  }
  if (centring_) theta.back() = best_intercept();
  if (std::holds_alternative<RandomStart>(options.initial)) {
    Random random(options.seed, ~std::uint64_t{1});
    const double spread = margin_spread(null_loss_) / std::sqrt(static_cast<double>(size()));
    for (std::size_t j = 0; j + 1 < size(); ++j) {
      const double draw = spread * random.normal();
      if (mean_squares_[j] > 0) theta[j] = draw / std::sqrt(mean_squares_[j]);
    }
  }
  return theta;
}

template <Real T>
double Problem<T>::margin_spread(double loss) const {
  const double delta = spec_.delta;
  if (spec_.kind == LossKind::logistic) return 2;
  if (spec_.kind == LossKind::poisson) return std::min(1.0, std::sqrt(2 * loss / curvature(loss)));
  if (spec_.kind == LossKind::huber && 2 * loss > delta * delta) return loss / delta + delta / 2;
  return std::sqrt(2 * loss);
}

template <Real T>
double Problem<T>::curvature(double loss) const {
  if (spec_.kind == LossKind::logistic) return 0.25;
  if (spec_.kind == LossKind::huber) return std::min(1.0, spec_.delta / margin_spread(loss));
  if (spec_.kind == LossKind::squared) return 1;
  const double mean = survey().mean(survey().target());
  return std::max<double>(mean, centring_ ? std::numeric_limits<T>::min() : 1);
}

template <Real T>
double Problem<T>::rounding_floor(ConstSpan theta, double loss, double relative_error) const {
  double size_squared = in_target_units(spec_.kind) ? 0 : 1;
  for (std::size_t j = 0; j < size(); ++j) size_squared += theta[j] * theta[j] * mean_squares_[j];
  const double error = relative_error * std::sqrt(size_squared);
  if (spec_.kind == LossKind::huber) return error * std::min<double>(error, spec_.delta);
  // A row's logistic curvature is never above its loss.
  return (spec_.kind == LossKind::logistic ? std::min(loss, 0.25) : curvature(loss)) * error *
         error;
}

template class Problem<float>;
template class Problem<double>;

}  // namespace descent::detail
