#include "solvers/exact/hessian.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/random.hpp"
#include "solvers/exact/centres.hpp"
#include "solvers/exact/certificates.hpp"
#include "solvers/exact/method.hpp"

namespace descent::detail {
namespace {

/// How many times the rounding in XᵀX may be magnified in coefficients that come from it alone,
/// and in their objective.
template <Real T>
constexpr double most_solution_error = std::same_as<T, float> ? 8 : 100;
template <Real T>
constexpr double most_value_error = std::same_as<T, float> ? 32 : 1e4;

}  // namespace

template <Real T>
Hessian<T>::Hessian(Problem<T>& problem, double curvature, double data_noise)
    : problem_(problem),
      cholesky_(problem.size() + 1),
      redundant_(problem.size()),
      diagonal_(problem.size()),
      root_(problem.penalty().has_corners() ? problem.size() : 0) {
  for (std::size_t j = 0; j < problem.size(); ++j) redundant_[j] = problem.mean_squares()[j] == 0;
  load_gram(curvature);
  const double* last_rows[] = {cholesky_.matrix()[problem.size() - 1],
                               cholesky_.matrix()[problem.size()]};
  intercept_products_.assign(last_rows[0], last_rows[0] + problem.size());
  for (double& product : intercept_products_) product /= curvature;
  target_products_.assign(last_rows[1], last_rows[1] + problem.size());
  target_square_ = last_rows[1][problem.size()];

  factor();
  if (sound_ && !weak_.empty()) find_dependent_columns(curvature, data_noise);
}

template <Real T>
void Hessian<T>::load_gram(double curvature) {
  Square& matrix = cholesky_.matrix();
  problem_.gram(matrix, basis_.combinations());
  for (std::size_t i = 0; curvature != 1 && i < problem_.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) matrix[i][j] *= curvature;
  }
}

/// The typical error in each scaled column's values.
template <Real T>
Vector Hessian<T>::column_noise(double data_noise) {
  // A fit absorbs a far row's rounding, so such rows must not pass for the size of the column.
  constexpr double heaviest_tail = 1e3;
  const Statistics& statistics = problem_.statistics();
  const Vector typical = typical_sizes(problem_);
  Vector noise(problem_.size(), detail::data_noise<T>);
  for (std::size_t j = 0; j < statistics.columns; ++j) {
    const double centre = std::abs(statistics.centres[j]);
    double size = centre + statistics.deviations[j];
    if (typical[j] > 0) size = std::min(size, heaviest_tail * typical[j]);
    noise[j] = problem_.scaling().factors[j] *
               (data_noise * size + std::numeric_limits<T>::epsilon() * centre);
  }
  return noise;
}

/// Replaces each weak column by what the columns before it leave of it, and forms XᵀX again. A
/// column of which only rounding is left is redundant, unless a penalty decides its coefficient.
template <Real T>
void Hessian<T>::find_dependent_columns(double curvature, double data_noise) {
  constexpr int most_rounds = 5;  // Each recovers about half of double's digits.
  const Penalty& penalty = problem_.penalty();
  // With few rows a penalty always decides the answer, and is followed as far as double can.
  const bool underdetermined = problem_.statistics().rows_with_weight < problem_.size();
  const Vector noise = column_noise(underdetermined ? detail::data_noise<double> : data_noise);
  const double slope =
      gradient_noise(problem_, problem_.null_loss()) / std::numeric_limits<T>::epsilon();
  std::vector<bool> settled(problem_.size());

  for (int round = 0; round < most_rounds; ++round) {
    load_gram(curvature);
    basis_.add_diagonal(penalty.l2(), cholesky_.matrix());
    weak_.clear();
    std::size_t pivots = 0;
    const auto choose_pivot = [&](std::size_t j, double diagonal, double remainder) {
      if (j % 64 == 63) problem_.poll();
      // Rounding can make a remainder negative, which shows how large it may really be.
      const double most = std::abs(remainder) + Pivot<T>::noise * diagonal;
      // Coarse values alone make no column redundant: it must have been found weak first.
      if (most <= curvature * Pivot<T>::weak * problem_.mean_squares()[j]) {
        const double rounding = rounding_in_remainder(j, noise);
        if (most <= curvature * rounding * rounding) {
          settled[j] = true;
          // An L1 penalty that is fainter than the rounding would let the column fit that.
          const bool penalty_decides = (underdetermined && penalty.uniform()) ||
                                       penalty.l1()[j] > rounding * slope ||
                                       relieves_others(j, underdetermined);
          if (!penalty_decides) redundant_[j] = true;
        }
      }
      if (settled[j] || (rank_exhausted(pivots) && j < problem_.shape().features)) return 0.0;
      if (remainder > Pivot<T>::weak * diagonal) return ++pivots, remainder;
      weak_.push_back(j);
      return 0.0;
    };
    cholesky_.factor(problem_.size(), problem_.data().threads(), choose_pivot);
    if (weak_.empty()) break;
    rebase();
  }
  load_gram(curvature);
  factor();
}

/// Whether a column that others explain must stay free all the same: to pass where a bound stops
/// one of them, or to spare them a penalty that it does not pay.
template <Real T>
bool Hessian<T>::relieves_others(std::size_t column, bool counting_l2) const {
  constexpr double rounding = 1e-6;  // Of the column, in a term of its combination.
  const Penalty& penalty = problem_.penalty();
  if (!penalty.any()) return false;
  const Vector& squares = problem_.mean_squares();
  Vector factors = remainder_of(column).factors;
  basis_.push_forward(factors);
  for (std::size_t j = 0; j <= column; ++j) {
    if (std::abs(factors[j]) * std::sqrt(squares[j]) <= rounding * std::sqrt(squares[column]))
      continue;
    if (penalty.bounds(j) || (penalty.l1()[j] > 0 && penalty.l1()[column] == 0) ||
        (counting_l2 && penalty.l2()[j] > 0))
      return true;
  }
  return false;
}

/// Whether the rows can determine no more coefficients than have pivots already.
template <Real T>
bool Hessian<T>::rank_exhausted(std::size_t pivots) const {
  const std::size_t intercepts = problem_.mean_squares().back() > 0 ? 1 : 0;
  return problem_.penalty().has_corners() && !problem_.penalty().has_l2() &&
         pivots + intercepts >=
             problem_.statistics().rows_with_weight + (centred_ ? 0 : intercepts);
}

/// What the kept columns leave of one that the last factor left out, in the basis's coordinates.
template <Real T>
Combination<double> Hessian<T>::remainder_of(std::size_t column) const {
  Vector factors = cholesky_.regression(column);
  for (double& factor : factors) factor = -factor;
  factors.push_back(1);
  return {column, std::move(factors)};
}

/// The error in what the columns before it leave of one. The basis's own combination can overstate
/// that, since it may hold a large and coarse column that the factor then takes out again.
template <Real T>
double Hessian<T>::rounding_in_remainder(std::size_t column, ConstSpan noise) const {
  Vector factors = remainder_of(column).factors;
  basis_.push_forward(factors);
  double total = 0;
  for (std::size_t j = 0; j <= column; ++j) total += std::abs(factors[j]) * noise[j];
  return std::min(total, basis_.combined_size(column, noise));
}

template <Real T>
bool Hessian<T>::faint() const {
  const double least = Pivot<T>::lost * std::ranges::max(diagonal_);
  for (std::size_t j = 0; j < diagonal_.size(); ++j) {
    if (!redundant_[j] && diagonal_[j] <= least) return true;
  }
  return !plain() || !weak_.empty();
}

template <Real T>
void Hessian<T>::rebase() {
  std::vector<Combination<double>> remainders;
  remainders.reserve(weak_.size());
  for (const std::size_t column : weak_) remainders.push_back(remainder_of(column));
  basis_.replace(std::move(remainders));
}

template <Real T>
std::vector<Vector> Hessian<T>::null_space() const {
  constexpr double rounding = 1e-9;  // Smaller terms would move a far row for no reason.
  std::vector<Vector> vectors;
  for (std::size_t i = 0; root_.empty() && i < left_out_.size(); ++i) {
    Vector& null = vectors.emplace_back(remainder_of(left_out_[i]).factors);
    basis_.push_forward(null);
    for (std::size_t j = 0; j + 1 < null.size(); ++j) {
      if (std::abs(null[j]) * std::sqrt(diagonal_[j]) <=
          rounding * std::sqrt(diagonal_[left_out_[i]]))
        null[j] = 0;
    }
  }
  return vectors;
}

template <Real T>
bool Hessian<T>::estimate_gradient(double mean, Span gradient) const {
  if (!basis_.combinations().empty()) return false;
  for (std::size_t j = 0; j < gradient.size(); ++j)
    gradient[j] = intercept_products_[j] * mean - target_products_[j];
  return true;
}

/// The norm of H⁻¹ once H is scaled to a unit diagonal, from a few rounds of the power method.
template <Real T>
double Hessian<T>::inverse_norm() const {
  Random random(0);
  Vector probe(problem_.size());
  for (double& value : probe) value = random.uniform() - 0.5;
  const auto scale = [&] {
    for (std::size_t j = 0; j < probe.size(); ++j) probe[j] *= std::sqrt(diagonal_[j]);
  };
  double growth = 0;
  for (int round = 0; round < 4; ++round) {
    const double before = dot(probe, probe);
    scale();
    solve(probe);
    scale();
    growth = std::sqrt(dot(probe, probe) / before);
  }
  return growth;
}

template <Real T>
std::optional<double> Hessian<T>::trusted_minimum(ConstSpan solution) const {
  const double value = (target_square_ - dot(solution, target_products_)) / 2;
  const double cancellation = problem_.statistics().cancellation;
  const bool trusted = cancellation * target_square_ / 2 < most_value_error<T> * value &&
                       cancellation * inverse_norm() < most_solution_error<T>;
  return trusted ? std::optional(value) : std::nullopt;
}

template <Real T>
double Hessian<T>::measure(ConstSpan theta, Span gradient) {
  return problem_.hessian(theta, gradient, cholesky_.matrix(), basis_.combinations());
}

/// The measured products of the basis's columns with a column of ones, and last the sum of the
/// curvatures. They are the matrix's last row, unless the basis has replaced the intercept too.
template <Real T>
Vector Hessian<T>::products_with_ones() {
  const Square& matrix = cholesky_.matrix();
  const std::size_t last = problem_.size() - 1;
  Vector products(matrix[last], matrix[last] + last + 1);
  if (plain() || basis_.combinations().back().column != last) return products;

  Vector ones(last + 1);  // In the basis's coordinates.
  ones[last] = 1;
  for (std::size_t k = basis_.combinations().size(); k-- != 0;) {
    const auto& [column, factors] = basis_.combinations()[k];
    axpy(-ones[column], std::span(factors).first(column), ones);
  }
  for (std::size_t j = 0; j <= last; ++j) {
    products[j] = dot({matrix[j], j + 1}, ones);
    axpy(ones[j], {matrix[j], j}, products);
  }
  products[last] = dot(ones, products);
  return products;
}

template <Real T>
bool Hessian<T>::recentre(Span theta) {
  const Square& matrix = cholesky_.matrix();
  const std::size_t last = problem_.size() - 1;
  const Vector products = products_with_ones();
  Vector means(last);
  std::vector<bool> needed(last);
  bool any = false;
  for (std::size_t j = 0; j < last && products[last] > 0; ++j) {
    const bool off = !redundant_[j] && off_centre(matrix[j][j], products[j], products[last]);
    means[j] = products[j] / products[last];
    needed[j] = off;
    any |= off;
  }
  if (!any) return false;
  basis_.separate(means);
  // A sparse column takes a centre only if it needs one, or may share a replaced column's need.
  for (const auto& replacement : basis_.combinations()) {
    if (replacement.column < last) needed[replacement.column] = true;
  }
  for (std::size_t j = 0; j < last; ++j) {
    if (!needed[j] && problem_.keeps_zeros(j)) means[j] = 0;
  }
  centred_ = false;
  return centre_on(problem_, means, theta);
}

template <Real T>
void Hessian<T>::note_diagonal() {
  for (std::size_t j = 0; j < diagonal_.size(); ++j) diagonal_[j] = cholesky_.matrix()[j][j];
  // A replaced column is about as large as the terms that were taken from it.
  for (const auto& [column, factors] : basis_.combinations()) {
    for (std::size_t j = 0; j < column; ++j)
      diagonal_[column] += factors[j] * diagonal_[j] * factors[j];
  }
}

template <Real T>
void Hessian<T>::factor() {
  const Penalty& penalty = problem_.penalty();
  const bool runaways = may_run_away(problem_);
  Square& matrix = cholesky_.matrix();
  basis_.add_diagonal(penalty.l2(), matrix);
  note_diagonal();
  weak_.clear();
  left_out_.clear();

  double determinant = 1;  // With a unit diagonal, it is at most e times the least eigenvalue.
  double most_curvature = 0;
  double least_curvature = HUGE_VAL;
  std::size_t pivots = 0;
  const auto choose_pivot = [&](std::size_t j, double diagonal, double remainder) {
    if (j % 64 == 63) problem_.poll();
    if (redundant_[j]) return 0.0;
    const double noise = Pivot<T>::noise;
    const bool exhausted = rank_exhausted(pivots) && j < problem_.shape().features;
    // What is left of a replaced column is judged against the terms that cancelled in it.
    const double cancelled = std::pow(runaways ? Pivot<T>::lost : noise, 2) * diagonal_[j];
    const bool lost = exhausted || !(remainder > Pivot<T>::lost * diagonal + cancelled);
    if (!exhausted && (lost || remainder <= Pivot<T>::weak * diagonal)) weak_.push_back(j);
    determinant *= remainder / diagonal;
    most_curvature = std::max(most_curvature, diagonal / problem_.mean_squares()[j]);
    least_curvature = std::min(least_curvature, remainder / problem_.mean_squares()[j]);

    // A negative remainder shows how large the rounding is. A smaller pivot would amplify it.
    const double pivot =
        diagonal > 0
            ? std::max({std::abs(remainder), noise * diagonal, noise * noise * diagonal_[j]})
            : noise * problem_.mean_squares()[j];
    // Between bounds nothing else resists a move that no row feels, and rounding would drive one.
    const double damping = lost && penalty.has_bounds() ? Pivot<T>::lost * diagonal_[j] : 0;
    if (!root_.empty()) root_[j][j] = std::sqrt(std::max(pivot, damping));
    if (!lost || (root_.empty() && !runaways)) return ++pivots, pivot;
    left_out_.push_back(j);
    return 0.0;
  };
  cholesky_.factor(problem_.size(), problem_.data().threads(), choose_pivot);
  conditioning_ = least_curvature > 0 ? most_curvature / least_curvature : HUGE_VAL;
  // Small pivots magnify the rounding in later ones, so a zero may pass for a sound pivot.
  sound_ = std::same_as<T, double> ||
           (weak_.empty() && (determinant > Pivot<T>::weak || inverse_norm() * Pivot<T>::lost < 1));

  for (std::size_t j = 0; j < root_.size(); ++j) std::copy_n(matrix[j], j, root_[j]);
  if (!root_.empty()) basis_.separate(root_);
}

template <Real T>
void Hessian<T>::solve(Span x) const {
  basis_.pull_back(x);
  cholesky_.solve(x);
  basis_.push_forward(x);
}

template class Hessian<float>;
template class Hessian<double>;

}  // namespace descent::detail
