#include "solvers/online/sparse_filter.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/require.hpp"

namespace descent::detail {
namespace {

/// What a row's entries add to its margin's variance between them, before anything is learnt. The
/// unit is the noise's variance, or for a link 1.
constexpr double row_prior_variance = 4;

/// The rows that a starting model's parameter counts for.
constexpr double usual_trust = 100;

/// A coefficient remembers so many of its own rows, for each entry that they have.
constexpr double usual_memory = 20;

/// A step that was held back must not make a coefficient surer than it has made it right. A stuck
/// sensor's would freeze, and its error would spread to rare columns that take long to lose it.
double earned_information(const RowEffect& effect, double row_variance) {
  const double error_left = 1 - effect.damping * row_variance;
  return error_left * effect.information > effect.damping ? effect.damping / error_left
                                                          : effect.information;
}

}  // namespace

template <Real T>
SparseFilter<T>::SparseFilter(std::size_t columns, const Options& options)
    : SparseLearner<T>(columns),
      options_(options),
      intercept_prior_variance_(properties_of(options.loss).identity_link ? 1e6 : 4),
      entries_(columns),
      variances_(columns),
      step_(options.loss, false),
      centres_(columns),
      beliefs_(columns, options),
      intercept_{.prior = 1 / intercept_prior_variance_} {
  if (options.schedule) schedule_ = Rates{*options.schedule, 1};
  const auto* start = std::get_if<Parameters>(&options.initial);
  step_.restart(start == nullptr ? intercept_prior_variance_ : 0);
  if (start == nullptr) return;
  require_size("initial.coefficients", start->coefficients.size(), columns);
  for (std::size_t j = 0; j < columns; ++j) beliefs_.set_start(j, start->coefficients[j]);
  intercept_.value = options.intercept ? start->intercept : 0;
  intercept_.curvature = trusted_rows_ = usual_trust;
}

template <Real T>
double SparseFilter<T>::coefficient(std::size_t column) const {
  return holding_ ? beliefs_[column].start : beliefs_.coefficient(beliefs_[column]);
}

template <Real T>
double SparseFilter<T>::margin_of(Row row) const {
  double sum = intercept_.value;
  for (const auto [column, value] : row) sum += coefficient(column) * value;
  return sum;
}

template <Real T>
double SparseFilter<T>::intercept_variance() const {
  return options_.intercept ? 1 / (intercept_.curvature + intercept_.prior) : 0;
}

/// What a column has learnt before it gets a centre was mostly the intercept's, and goes to it.
template <Real T>
auto SparseFilter<T>::centred(std::span<Entry> row) -> Row {
  if (options_.intercept && centres_.observe(row)) {
    centres_.for_each([&](std::size_t column, double centre) {
      intercept_.value += coefficient(column) * centre;
      Beliefs::reset(beliefs_[column]);
    });
  }
  return centres_.subtract(row, entries_);
}

/// The share of its curvature that a parameter keeps, from when a row last had it.
template <Real T>
double SparseFilter<T>::kept_since(double last_step, std::size_t entries) const {
  if (holding_ || options_.memory == forever) return 1;
  if (!options_.memory) return 1 - news_ / (usual_memory * static_cast<double>(entries + 1));
  return std::pow(1 - 1 / static_cast<double>(*options_.memory), steps_ - last_step);
}

/// Brings the row's parameters up to date: their forgetting, and their priors.
template <Real T>
void SparseFilter<T>::sight(Row row, double weight) {
  const double unit = step_.typical_curvature() * (beliefs_.weight() + weight) / (steps_ + 1);
  if (steps_ == 0) {
    intercept_.curvature *= unit;
    intercept_.prior *= unit;
  }
  ++steps_;
  intercept_.curvature *= kept_since(steps_ - 1, row.size());

  const double prior_per_square = unit * static_cast<double>(row.size()) / row_prior_variance;
  for (const auto [column, value] : row) {
    Beliefs::Belief& belief = beliefs_[column];
    if (belief.sightings != 0) beliefs_.forget(belief, kept_since(belief.last_step, row.size()));
    beliefs_.sight(belief, prior_per_square * value * value);
    // One value says too little of the column's scale.
    if (trusted_rows_ != 0 && belief.start != 0 && belief.sightings <= 3)
      beliefs_.trust_start(belief, belief.prior / prior_per_square * unit * trusted_rows_);
    belief.last_step = steps_;
  }
}

template <Real T>
Projection SparseFilter<T>::project(Row row, double weight) {
  const double reach = holding_ ? HUGE_VAL : 2 * weight * step_.typical_slope();
  Projection found{intercept_.value, intercept_variance()};
  for (std::size_t k = 0; k < row.size(); ++k) {
    const auto [column, value] = row[k];
    found.margin += coefficient(column) * value;
    variances_[k] = beliefs_.variance(beliefs_[column], reach * std::abs(value)) * value * value;
    found.variance += variances_[k];
  }
  return found;
}

/// To each parameter, the doubt about the others is more noise. `share` is the schedule's.
template <Real T>
void SparseFilter<T>::correct(Row row, const RowEffect& effect, double row_variance, double share) {
  const double step = share * effect.step;
  const double whole = earned_information(effect, row_variance);
  const auto information = [&](double own_variance) {
    return whole / (1 + whole * (row_variance - own_variance));
  };
  for (std::size_t k = 0; k < row.size(); ++k) {
    const auto [column, value] = row[k];
    beliefs_.correct(beliefs_[column], step * value, information(variances_[k]) * value * value);
  }
  const double variance = intercept_variance();
  intercept_.value += step * variance;
  intercept_.curvature += information(variance);
}

template <Real T>
[[gnu::flatten]] void SparseFilter<T>::learn_row(const Data<T>& chunk, std::size_t i,
                                                 double share) {
  const double target = chunk.targets[i];
  const double weight = weight_of(chunk, i);
  if (weight == 0) return;
  const Row row = centred(sparse_row(chunk.features, i, entries_));
  for (const Entry entry : row) beliefs_.request(entry.column);
  if (!step_.knows_errors()) {
    const double error = margin_of(row) - target;
    if (!std::isfinite(error) || step_.only_sizes_errors(error)) return;
  }

  sight(row, weight);
  Projection found = project(row, weight);
  found.margin += offset_of(chunk, i);
  if (std::isfinite(found.margin + found.variance)) {
    const RowEffect effect = step_(found, target, weight);
    if (std::isfinite(effect.step)) correct(row, effect, found.variance, share);
    news_ = effect.news;
  }
  beliefs_.add_weight(weight);
}

template <Real T>
void SparseFilter<T>::learn(const Data<T>& chunk, std::uint64_t index) {
  const std::size_t batch_size = options_.batch_size.value_or(1);
  for (std::size_t i = 0; i < chunk.rows(); ++i)
    learn_row(chunk, i, schedule_ ? std::min(1.0, schedule_->at((index + i) / batch_size)) : 1);
}

template <Real T>
void SparseFilter<T>::take_curvature(const Data<T>& rows) {
  step_.restart(intercept_prior_variance_);
  intercept_.curvature = trusted_rows_ = 0;
  holding_ = true;
  for (std::size_t i = 0; i < rows.rows(); ++i) learn_row(rows, i, 0);
  holding_ = false;
  for (std::size_t j = 0; j < beliefs_.size(); ++j) beliefs_.hold_at_start(beliefs_[j]);
}

template <Real T>
T SparseFilter<T>::margin(const MatrixView<T>& one_row) const {
  double sum = intercept_.value;
  centres_.for_each([&](std::size_t j, double centre) { sum -= coefficient(j) * centre; });
  for_each_stored(one_row, 0, [&](std::size_t j, T value) { sum += coefficient(j) * value; });
  return static_cast<T>(sum);
}

// The intercept makes up for the coefficients' rounding at the centres, where the rows are.
template <Real T>
void SparseFilter<T>::snapshot(std::span<T> coefficients, std::span<T> intercepts) const {
  for (std::size_t j = 0; j < beliefs_.size(); ++j)
    coefficients[j] = static_cast<T>(coefficient(j));
  double intercept = intercept_.value;
  centres_.for_each([&](std::size_t j, double centre) { intercept -= coefficients[j] * centre; });
  intercepts[0] = static_cast<T>(intercept);
}

template <Real T>
void SparseFilter<T>::transfer(Archive& archive) {
  step_.transfer(archive);
  centres_.transfer(archive);
  beliefs_.transfer(archive);
  archive.field("intercept", intercept_.value);
  archive.field("intercept.curvature", intercept_.curvature);
  archive.field("intercept.prior", intercept_.prior);
  archive.field("filter.trusted_rows", trusted_rows_);
  archive.field("filter.steps", steps_);
  archive.field("filter.news", news_);
}

template class SparseFilter<float>;
template class SparseFilter<double>;

}  // namespace descent::detail
