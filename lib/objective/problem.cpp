#include "objective/problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/random.hpp"
#include "objective/offset_intercept.hpp"

namespace descent::detail {
namespace {

/// Of a sample. They are enough to fill a tile.
constexpr std::size_t run_rows = 256;

constexpr double squared(double value) { return value * value; }

TargetSummary summarise_targets(const Statistics& s) {
  return {s.mean(s.target()), squared(s.deviations[s.target()]), s.centres[s.target()],
          s.typical_target, s.perfect_loss};
}

std::unique_ptr<Family> rounded_family(const Loss& loss, double rounding) {
  std::unique_ptr<Family> family = make_family(loss);
  family->round_kink(rounding);
  return family;
}

}  // namespace

template <Real T>
Problem<T>::Problem(PreparedData<T>& data, const Options& options, Spread spread, double rounding)
    : Problem(data, options, spread, rounding,
              Penalty(options, {data.columns(), make_family(options.loss)->outputs()},
                      data.statistics().deviations)) {}

template <Real T>
Problem<T>::Problem(PreparedData<T>& data, const Options& options, Spread spread, double rounding,
                    Penalty penalty)
    : data_(data),
      loss_(options.loss),
      family_(rounded_family(loss_, rounding)),
      properties_(family_->properties()),
      shape_{data.columns(), family_->outputs()},
      spec_(to_spec<T>(loss_)),
      scaling_(make_scaling<T>(
          data.statistics(), options.intercept, spread,
          spread == Spread::entries ? std::span(data.fills()) : std::span<const float>())),
      penalty_(std::move(penalty)),
      sweep_(data, *family_),
      centring_(options.intercept && spread != Spread::none),
      targets_(summarise_targets(data.statistics())),
      typical_mean_(std::max<double>(targets_.mean, centring_ ? std::numeric_limits<T>::min() : 1)),
      null_loss_(family_->null_loss(targets_, centring_)),
      starts_flat_(properties_.canonical && !data.statistics().has_row_offsets),
      mean_squares_(shape_.per_output()),
      slopes_(size()),
      predictors_(shape_.outputs) {
  const Statistics& s = statistics();
  if (centring_) scaling_.target_centre = static_cast<T>(family_->target_centre(targets_));
  spec_.target_centre = scaling_.target_centre;
  spec_.weight_scale = static_cast<T>(s.weight_scale);
  spec_.proportions = has_proportions(*family_, s);
  spec_.rounding = static_cast<T>(rounding);
  if (rounding > 0) penalty_.strengthen(rounding);
  for (std::size_t j = 0; j < s.columns; ++j) {
    penalty_.rescale(j, scaling_.factors[j]);
    find_mean_square(j);
  }
  mean_squares_.back() = scaling_.factors[s.columns];
  null_intercept_ = centring_ ? flat_intercept() : 0;
  allow_for_offsets_and_bounds();
}

/// Either gives the rows different margins from the start, of which the statistics know nothing.
template <Real T>
void Problem<T>::allow_for_offsets_and_bounds() {
  if (statistics().has_row_offsets) {
    const OffsetFit fit = fit_offsets(data_, spec_, null_intercept_, centring_);
    null_intercept_ = fit.intercept;
    null_loss_ = fit.loss;
  }
  bool holds_zero = true;
  for (std::size_t j = 0; penalty_.has_bounds() && j < shape_.features; ++j)
    holds_zero &= penalty_.lower(j) <= 0 && penalty_.upper(j) >= 0;
  if (holds_zero) return;
  starts_flat_ = false;
  const Vector theta = start({});
  bounded_start_value_ = loss(theta) + penalty_.value(theta);
}

template <Real T>
double Problem<T>::scaled_mean(std::size_t column) const {
  const Statistics& s = statistics();
  return scaling_.factors[column] *
         (s.centres[column] - scaling_.centres[column] + s.offsets[column]);
}

template <Real T>
void Problem<T>::find_mean_square(std::size_t column) {
  mean_squares_[column] = squared(scaling_.factors[column] * statistics().deviations[column]) +
                          squared(scaled_mean(column));
}

template <Real T>
void Problem<T>::round_corner(double corner, double tail_curvature) {
  (properties_.kinked ? spec_.rounding : spec_.constant) = static_cast<T>(corner);
  spec_.tail_curvature = static_cast<T>(tail_curvature);
  if (!penalty_.strengthen(properties_.kinked ? corner
                                              : corner / family_->corner().value_or(corner)))
    return;
  for (std::size_t j = 0; j < shape_.features; ++j) penalty_.rescale(j, scaling_.factors[j]);
}

template <Real T>
void Problem<T>::recentre(std::size_t column, double centre, Span theta) {
  if (static_cast<T>(centre) == scaling_.centres[column]) return;
  if (applied_) applied_->set_centre(column, static_cast<T>(centre));
  move_centre(column, centre, theta);
}

template <Real T>
void Problem<T>::imply_centres(Span theta) {
  if (!statistics().sparse || !centring_ || applied_) return;
  Scaling<T>& applied = applied_.emplace(shape_.features, true);
  applied.listed = scaling_.listed;
  std::ranges::copy(scaling_.centres, applied.centres.begin());
  for (std::size_t j = 0; j < shape_.features; ++j) {
    if (keeps_zeros(j) && mean_squares_[j] > 0) move_centre(j, statistics().centres[j], theta);
  }
}

template <Real T>
void Problem<T>::move_centre(std::size_t column, double centre, Span theta) {
  const Axis from = scaling_.axis(column);
  scaling_.set_centre(column, static_cast<T>(centre));
  for (std::size_t k = 0; k < shape_.outputs; ++k) {
    const Span own = shape_.of_output(theta, k);
    long double bias = own.back();
    own[column] = moved<double>(own[column], from, scaling_.axis(column), bias);
    own.back() = static_cast<double>(bias);
  }
  scaling_.centred = true;
  find_mean_square(column);
}

template <Real T>
Predictors<T> Problem<T>::predictors(ConstSpan theta) {
  for (std::size_t k = 0; k < shape_.outputs; ++k) {
    const ConstSpan own = shape_.of_output(theta, k);
    T* slopes = &slopes_[shape_.index(0, k)];
    for (std::size_t j = 0; j < own.size(); ++j)
      slopes[j] = static_cast<T>(own[j] * scaling_.factors[j]);
    double bias = slopes[shape_.features];
    for (std::size_t j = 0; applied_ && j < shape_.features; ++j)
      bias -= implied_centre(j) * slopes[j];
    predictors_[k] = {slopes, scaling_.centred ? applied().centres.data() : nullptr,
                      static_cast<T>(bias), false, applied().centred_columns()};
  }
  return predictors_;
}

/// Takes a sweep's sums to θ's coordinates, and returns its loss.
template <Real T>
double Problem<T>::unscale(std::span<const double> sums, Span gradient) const {
  for (std::size_t first = 0; first < gradient.size(); first += shape_.per_output()) {
    for (std::size_t j = 0; j < shape_.per_output(); ++j)
      gradient[first + j] = sums[first + j] * scaling_.factors[j];
    for (std::size_t j = 0; applied_ && j < shape_.features; ++j)
      gradient[first + j] -=
          implied_centre(j) * sums[first + shape_.features] * scaling_.factors[j];
  }
  return sums.back();
}

template <Real T>
double Problem<T>::loss(ConstSpan theta, Span gradient) {
  poll();
  return unscale(
      sweep_.run(predictors(theta), spec_, gradient.empty() ? Want::loss : Want::gradient),
      gradient);
}

template <Real T>
double Problem<T>::sparse_loss(ConstSpan theta, Span gradient) {
  poll();
  predictors(theta);
  for (LinearPredictor<T>& predictor : predictors_) predictor.sparse = true;
  return unscale(sweep_.run(predictors_, spec_, Want::gradient), gradient);
}

template <Real T>
void Problem<T>::guess_null_gradient(Span gradient) const {
  std::ranges::fill(gradient, 0);
  for (std::size_t j = 0; j < shape_.features; ++j)
    gradient[j] = -statistics().target_products[j] * scaling_.factors[j];
}

template <Real T>
void Problem<T>::gram_product(ConstSpan vector, Span out) {
  unscale(sweep_.run(predictors(vector), spec_, Want::product), out);
}

template <Real T>
double Problem<T>::measure_curvatures(ConstSpan theta, Span gradient) {
  poll();
  return unscale(sweep_.run(predictors(theta), spec_, Want::curvatures), gradient);
}

template <Real T>
void Problem<T>::hessian_product(ConstSpan vector, Span out) {
  poll();
  unscale(sweep_.run(predictors(vector), spec_, Want::hessian_product), out);
}

template <Real T>
void Problem<T>::measured_diagonal(Span out) {
  poll();
  unscale(sweep_.run(predictors(out), spec_, Want::diagonal), out);
  for (std::size_t j = 0; j < out.size(); ++j) out[j] *= scaling_.factors[j];
}

template <Real T>
void Problem<T>::reserve_products() {
  if (gram_) return;
  gram_.emplace(GramAccumulator<T>::Extent::products, data_.rows().block_rows(), size() - 1,
                data_.threads(), statistics().entries_in(data_.rows().block_rows()));
}

/// Sums over a share of each block's rows, in a few runs that lie evenly apart.
template <Real T>
void Problem<T>::accumulate(GramAccumulator<T>& accumulator, const Frame<T>& frame, double share) {
  poll();
  accumulator.clear();
  // Wide products take long, so a lone process polls within the pass. Ranks could not agree when.
  constexpr std::size_t products_between_polls = std::size_t{1} << 33;
  // A sparse product is scalar, and takes as long as many.
  const std::size_t width = statistics().entries_in(8).value_or(size() - 1) + 1;
  const std::size_t piece = round_up(1 + products_between_polls / width / width, 512);
  const auto add_in_pieces = [&](const RowBlock<T>& block) {
    for (std::size_t first = 0; first < block.rows(); first += piece) {
      if (first != 0 && data_.rows().cluster() == nullptr) poll();
      accumulator.add(block.slice(first, std::min(piece, block.rows() - first)), frame);
    }
  };
  data_.rows().for_each([&](const RowBlock<T>& block, auto) {
    const auto wanted =
        static_cast<std::size_t>(std::ceil(share * static_cast<double>(block.rows())));
    if (wanted >= block.rows()) return add_in_pieces(block);
    const std::size_t runs = divide_up(wanted, run_rows);
    const std::size_t apart = block.rows() / runs;
    for (std::size_t run = 0; run < runs; ++run) {
      accumulator.add(block.slice(run * apart, std::min(apart, divide_up(wanted, runs))), frame);
    }
  });
  data_.rows().sum_over_ranks(accumulator.sums());
  const double factor = 1 / statistics().total_weight;
  for (double& sum : accumulator.sums()) sum *= factor;
}

template <Real T>
Frame<T> Problem<T>::frame(Predictors<T> at, std::span<const Combination<T>> combinations) const {
  return {applied().centres.data(), spec_, at, combinations, applied().centred_columns()};
}

/// Moves the sums to the implied centres. A combination has its own already.
template <Real T>
void Problem<T>::centre_products(GramAccumulator<T>& sums,
                                 std::span<const Combination<double>> basis) const {
  const std::size_t ones = basis.empty() ? sums.ones() : sums.target();
  Vector shifts(size() + 1);
  Vector totals(size() + 1);
  for (std::size_t j = 0; j <= size(); ++j) {
    shifts[j] = j < shape_.features ? implied_centre(j) : 0;
    totals[j] = sums.product(std::max(j, ones), std::min(j, ones));
  }
  for (const auto& combination : basis) shifts[combination.column] = 0;
  for (std::size_t i = 0; i <= size(); ++i) {
    const double moved = totals[i] - shifts[i] * totals[ones];
    for (std::size_t j = 0; j <= i; ++j)
      sums.product(i, j) -= shifts[i] * totals[j] + shifts[j] * moved;
  }
}

template <Real T>
void Problem<T>::sum_products(Predictors<T> at, Square& out,
                              std::span<const Combination<double>> basis, double share) {
  std::vector<Combination<T>> combinations;
  for (const auto& [column, factors] : basis) {
    auto& unscaled = combinations.emplace_back(Combination<T>{column, std::vector<T>(column + 2)});
    for (std::size_t j = 0; j <= column; ++j) {
      unscaled.factors[j] = static_cast<T>(factors[j] * scaling_.factors[j]);
      unscaled.factors.back() -= static_cast<T>(unscaled.factors[j] * implied_centre(j));
    }
  }
  // A sample comes in short runs, which need far less room.
  std::optional<GramAccumulator<T>> sample;
  if (share < 1) {
    sample.emplace(GramAccumulator<T>::Extent::products, run_rows, size() - 1, data_.threads(),
                   statistics().entries_in(run_rows));
  } else {
    reserve_products();
  }
  GramAccumulator<T>& accumulator = sample ? *sample : *gram_;
  accumulate(accumulator, frame(at, combinations), share);
  if (applied_) centre_products(accumulator, basis);

  // A combination is scaled already.
  std::copy_n(scaling_.factors.begin(), size(), slopes_.begin());
  for (const auto& combination : basis) slopes_[combination.column] = 1;
  const auto factor = [&](std::size_t j) { return j < size() ? double{slopes_[j]} : 1.0; };
  for (std::size_t i = 0; i <= size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      out[i][j] = accumulator.product(i, j) * factor(i) * factor(j);
  }
}

template <Real T>
void Problem<T>::gram(Square& out, std::span<const Combination<double>> basis) {
  const Statistics& s = statistics();
  if (s.products.empty() || !basis.empty()) return sum_products({}, out, basis);

  // The statistics' columns differ from these by a constant each.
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
  sum_products(predictors(theta), out, basis);
  return unscale(gram_->sweep_sums(), gradient);
}

template <Real T>
void Problem<T>::sample_hessian(ConstSpan theta, std::size_t rows, Square& out) {
  sum_products(predictors(theta), out, {},
               static_cast<double>(rows) / static_cast<double>(statistics().rows));
}

template <Real T>
double Problem<T>::hessian_diagonal(ConstSpan theta, Span gradient, Span diagonal,
                                    Span intercept_row) {
  GramAccumulator<T> moments(GramAccumulator<T>::Extent::moments, data_.rows().block_rows(),
                             size() - 1, data_.threads(),
                             statistics().entries_in(data_.rows().block_rows()));
  accumulate(moments, frame(predictors(theta), {}), 1);
  const std::size_t ones = moments.ones();
  for (std::size_t j = 0; j < size(); ++j) {
    const double factor = scaling_.factors[j];
    const double shift = implied_centre(j);
    const double sum = moments.product(ones, j) - shift * moments.product(ones, ones);
    diagonal[j] =
        (moments.product(j, j) - shift * (moments.product(ones, j) + sum)) * factor * factor;
    intercept_row[j] = sum * factor * scaling_.factors[ones];
  }
  return unscale(moments.sweep_sums(), gradient);
}

template <Real T>
double Problem<T>::flat_intercept() const {
  const Statistics& s = statistics();
  // Targets that are all at the edge of their domain have no best.
  if (!properties_.identity_link)
    return family_->link(targets_.mean, std::numeric_limits<T>::min());
  return s.centres[s.target()] - scaling_.target_centre + s.offsets[s.target()];
}

template <Real T>
Vector Problem<T>::null_point() const {
  Vector theta(size());
  for (std::size_t k = 0; k < shape_.outputs; ++k) theta[shape_.intercept(k)] = null_intercept_;
  return theta;
}

template <Real T>
bool Problem<T>::swamped(double value) const {
  return properties_.transcendental && penalty_.has_bounds() &&
         !(value * std::numeric_limits<double>::epsilon() <= 1 + null_loss_);
}

template <Real T>
Vector Problem<T>::start(const Options& options) const {
  return start(options, {null_intercept_, null_loss_});
}

template <Real T>
Vector Problem<T>::start(const Options& options, const NullFit& null_fit) const {
  Vector theta(size());
  if (const auto* given = std::get_if<Parameters>(&options.initial)) {
    from_parameters(*given, scaling_, theta);
    penalty_.confine(theta);
    return theta;
  }
  for (std::size_t k = 0; centring_ && k < shape_.outputs; ++k)
    theta[shape_.intercept(k)] = null_fit.intercept;
  if (std::holds_alternative<RandomStart>(options.initial)) {
    Random random(options.seed, ~std::uint64_t{1});
    const double spread = margin_spread(null_fit.loss) / std::sqrt(static_cast<double>(size()));
    for (std::size_t k = 0; k < shape_.outputs; ++k) {
      for (std::size_t j = 0; j < shape_.features; ++j) {
        const double draw = spread * random.normal();
        if (mean_squares_[j] > 0) theta[shape_.index(j, k)] = draw / std::sqrt(mean_squares_[j]);
      }
    }
  }
  if (!penalty_.has_bounds()) return theta;
  const Vector free = theta;
  penalty_.confine(theta);
  // The mean margin stays where it was.
  for (std::size_t k = 0; mean_squares_.back() > 0 && k < shape_.outputs; ++k) {
    for (std::size_t j = 0; j < shape_.features; ++j) {
      const std::size_t at = shape_.index(j, k);
      theta[shape_.intercept(k)] -= (theta[at] - free[at]) * scaled_mean(j);
    }
  }
  return theta;
}

template <Real T>
double Problem<T>::margin_spread(double loss) const {
  return family_->margin_spread(loss, typical_mean_);
}

template <Real T>
double Problem<T>::curvature(double loss) const {
  return family_->curvature(margin_spread(loss), typical_mean_);
}

template <Real T>
double Problem<T>::rounding_floor(ConstSpan theta, double loss, double relative_error) const {
  double size_squared = properties_.identity_link ? 0 : 1;
  for (std::size_t k = 0; k < shape_.outputs; ++k)
    size_squared += weighted_square(shape_.of_output(theta, k), mean_squares_);
  return family_->loss_from_error(relative_error * std::sqrt(size_squared), loss, typical_mean_);
}

template <Real T>
ResidualProfile<T>& Problem<T>::profile() {
  if (profile_) return *profile_;
  earlier_slopes_ = Buffer<T>(size());
  return profile_.emplace(data_, *family_, family_->corner().value_or(0), scaling_.target_centre);
}

template <Real T>
auto Problem<T>::robust_null_fit() -> NullFit {
  if (!resists_outliers()) return {null_intercept_, null_loss_};
  ResidualProfile<T>& residuals = profile();

  // The mean is the same however the rows are dealt. If it is far off, the ordinary targets share a
  // bin, so one move lands among them.
  constexpr int most_moves = 4;
  auto margin = static_cast<T>(null_intercept_);
  for (int moves = 0;; ++moves) {
    poll();
    residuals.measure(margin, scaling_.target_centre);
    const bool amid = std::abs(residuals.median()) <= residuals.median_size() / 2;
    if (amid || !centring_ || moves == most_moves) break;
    margin = static_cast<T>(margin + residuals.median());
  }
  return {centring_ ? margin + residuals.winsorised_mean() : 0,
          std::min(null_loss_, residuals.ordinary_loss())};
}

template <Real T>
auto Problem<T>::robust_progress(ConstSpan from, ConstSpan to) -> Progress {
  ResidualProfile<T>& residuals = profile();
  poll();
  LinearPredictor<T> before = predictors(from).front();
  std::ranges::copy(slopes_, earlier_slopes_.begin());
  before.slopes = earlier_slopes_.data();
  residuals.measure(before, predictors(to).front(), scaling_.target_centre);

  // Far rows that the margins are running towards are not outliers.
  return {residuals.ordinary_loss(residuals.movement()),
          residuals.loss_change() + (penalty_.value(to) - penalty_.value(from))};
}

template <Real T>
double Problem<T>::tolerance_base(ConstSpan theta, double value) {
  if (!resists_outliers()) return value;
  return std::min(value, robust_progress(theta, theta).loss + penalty_.value(theta));
}

template class Problem<float>;
template class Problem<double>;

}  // namespace descent::detail
