#pragma once

#include <cstddef>
#include <descent/options.hpp>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "data/examples.hpp"
#include "data/scaling.hpp"
#include "data/scatter.hpp"

namespace descent::detail {

using Vector = std::vector<double>;
using Span = std::span<double>;
using ConstSpan = std::span<const double>;

/// The objective as a function of the scaled parameters θ. Its values leave out the loss of perfect
/// predictions, so they are never negative and tolerances are fractions of them.
template <Real T>
class Problem {
 public:
  Problem(Examples<T>& examples, const Options& options, Spread spread);

  [[nodiscard]] std::size_t size() const { return slopes_.size(); }
  [[nodiscard]] Examples<T>& examples() const { return examples_; }
  [[nodiscard]] const Survey& survey() const { return examples_.survey(); }
  [[nodiscard]] const Scaling<T>& scaling() const { return scaling_; }
  [[nodiscard]] const LossSpec<T>& spec() const { return spec_; }

  void reshape_huber(double delta, double outlier_curvature) {
    spec_.delta = static_cast<T>(delta);
    spec_.outlier_curvature = static_cast<T>(outlier_curvature);
  }

  /// Each parameter's penalties, and its scaled column's mean square.
  [[nodiscard]] const Vector& l1() const { return l1_; }
  [[nodiscard]] const Vector& l2() const { return l2_; }
  [[nodiscard]] const Vector& mean_squares() const { return mean_squares_; }
  [[nodiscard]] double penalty(ConstSpan theta) const;

  /// The mean loss, and its gradient unless that is empty, from one pass.
  double loss(ConstSpan theta, Span gradient = {});

  /// The mean loss on other rows, with nothing left out.
  double loss_on(Examples<T>& others, ConstSpan theta);

  /// out = the scaled columns' mean products times `vector`, from one pass.
  void gram_product(ConstSpan vector, Span out);

  /// Allocates for gram and hessian, which then allocate only for a basis.
  void reserve_products();

  /// Fills the lower triangle of `out`, one larger than size(), with the mean products of the
  /// scaled columns, or their combinations, and last the target. A pass, unless the survey has
  /// them.
  void gram(Square& out, std::span<const Combination<double>> basis = {});

  /// As gram with rows weighted by the loss's curvature at θ, and as loss, from one pass.
  double hessian(ConstSpan theta, Span gradient, Square& out,
                 std::span<const Combination<double>> basis);

  /// θ's line, valid until the next call of anything here.
  Line<T> line(ConstSpan theta);

  /// Where the options say to start.
  [[nodiscard]] Vector start(const Options& options) const;

  /// Roughly the loss with no coefficients, and no less than the minimum.
  [[nodiscard]] double null_loss() const { return null_loss_; }

  [[nodiscard]] bool penalised() const { return penalised_; }

  /// How far z typically is from where it should be, given the mean loss.
  [[nodiscard]] double margin_spread(double loss) const;

  /// The loss's typical second derivative in z, given the mean loss.
  [[nodiscard]] double curvature(double loss) const;

  /// The loss that a relative error in every term of z would add, given the mean loss.
  [[nodiscard]] double rounding_floor(
      ConstSpan theta, double loss,
      double relative_error = std::numeric_limits<T>::epsilon()) const;

 private:
  double unscale(std::span<const double> sums, Span gradient) const;
  void sum_products(const Line<T>* line, Square& out, std::span<const Combination<double>> basis);
  [[nodiscard]] double best_intercept() const;

  Examples<T>& examples_;
  LossSpec<T> spec_;
  Scaling<T> scaling_;
  Vector l1_;
  Vector l2_;
  Vector mean_squares_;
  bool penalised_;
  bool centring_;
  double null_loss_ = 0;
  Buffer<T> slopes_;
  std::optional<Scatter<T>> scatter_;
};

}  // namespace descent::detail
