#pragma once

#include <algorithm>
#include <cstddef>
#include <descent/options.hpp>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "data/gram_accumulator.hpp"
#include "data/prepared_data.hpp"
#include "data/scaling.hpp"
#include "objective/family.hpp"
#include "objective/loss_sweep.hpp"
#include "objective/penalty.hpp"
#include "objective/residual_profile.hpp"

namespace descent::detail {

/// The objective as a function of the scaled parameters θ. Its values leave out the loss of perfect
/// predictions, so they are never negative and tolerances are fractions of them.
template <Real T>
class Problem {
 public:
  /// With `rounding`, a kinked loss and the penalty are as round_corner leaves them. Rows that have
  /// offsets take a few passes over their labels.
  Problem(PreparedData<T>& data, const Options& options, Spread spread, double rounding = 0);

  /// The same with another penalty than the options', in the user's units.
  Problem(PreparedData<T>& data, const Options& options, Spread spread, double rounding,
          Penalty penalty);

  [[nodiscard]] ParameterShape shape() const { return shape_; }
  [[nodiscard]] std::size_t size() const { return shape_.size(); }
  [[nodiscard]] const Loss& loss_function() const { return loss_; }
  [[nodiscard]] const Family& family() const { return *family_; }
  [[nodiscard]] const LossProperties& properties() const { return properties_; }
  [[nodiscard]] const Penalty& penalty() const { return penalty_; }
  [[nodiscard]] const TargetSummary& targets() const { return targets_; }
  [[nodiscard]] PreparedData<T>& data() const { return data_; }
  [[nodiscard]] const Statistics& statistics() const { return data_.statistics(); }
  [[nodiscard]] const Scaling<T>& scaling() const { return scaling_; }
  [[nodiscard]] const LossSpec<T>& spec() const { return spec_; }
  [[nodiscard]] double rounding() const {
    return properties_.kinked ? family_->corner().value_or(0) : 0;
  }

  /// For a loss with a corner: moves that, and lends the rows past it some curvature. The loss
  /// grows with its corner, so the penalty does too, and the minimiser stays near the true one.
  void round_corner(double corner, double tail_curvature);

  /// Gives a column another centre. θ follows, so that no margin changes.
  void recentre(std::size_t column, double centre, Span theta);

  /// Centres the sparse columns that are not, and θ follows. Passes do not subtract those centres,
  /// which would make every row pay for every column, but correct their sums afterwards.
  void imply_centres(Span theta);

  /// Whether a column is sparse, and passes subtract nothing from it.
  [[nodiscard]] bool keeps_zeros(std::size_t column) const {
    return statistics().sparse && applied().centres[column] == 0;
  }

  /// From now on each pass first polls the rows, and so may throw.
  void allow_cancelling() { cancellable_ = true; }
  void poll() const {
    if (cancellable_) data_.rows().poll();
  }

  /// Of each scaled column, the intercept's included.
  [[nodiscard]] const Vector& mean_squares() const { return mean_squares_; }
  [[nodiscard]] double scaled_mean(std::size_t column) const;

  /// The mean loss, and its gradient unless that is empty, from one pass.
  double loss(ConstSpan theta, Span gradient = {});

  /// The same for a θ that is mostly zeros, whose margins need few of the columns.
  double sparse_loss(ConstSpan theta, Span gradient);

  /// With no pass: the gradient with no coefficients, if the loss's slope is the prediction's
  /// error.
  void guess_null_gradient(Span gradient) const;

  /// out = the scaled columns' mean products times `vector`, from one pass.
  void gram_product(ConstSpan vector, Span out);

  /// As loss, keeping each row's curvature for the rest, of which the last two are each a pass.
  double measure_curvatures(ConstSpan theta, Span gradient);
  [[nodiscard]] const T* row_curvatures() const { return sweep_.curvatures(); }  ///< Weighted.
  void hessian_product(ConstSpan vector, Span out);
  void measured_diagonal(Span out);

  /// Allocates for gram and hessian, which then allocate only for a basis.
  void reserve_products();

  /// Fills the lower triangle of `out`, one larger than size(), with the mean products of the
  /// scaled columns, or their combinations, and last the target. A pass, unless the statistics have
  /// them.
  void gram(Square& out, std::span<const Combination<double>> basis = {});

  /// As gram with rows weighted by the loss's curvature at θ, and as loss, from one pass.
  double hessian(ConstSpan theta, Span gradient, Square& out,
                 std::span<const Combination<double>> basis);

  /// The part of the Hessian that is due to about `rows` rows, spread over them all.
  void sample_hessian(ConstSpan theta, std::size_t rows, Square& out);

  /// As hessian, for just its diagonal and the intercept's row.
  double hessian_diagonal(ConstSpan theta, Span gradient, Span diagonal, Span intercept_row);

  /// θ as the designs take it, valid until the next call of anything here.
  Predictors<T> predictors(ConstSpan theta);

  /// Whether start({}) gives every row one margin, so that XᵀX holds the gradient and Hessian
  /// there.
  [[nodiscard]] bool starts_flat() const { return starts_flat_; }

  /// The point with no coefficients, whether or not the bounds allow it.
  [[nodiscard]] Vector null_point() const;
  /// Whether bounds that exclude that point have left some row an exponential that swamps the rest.
  [[nodiscard]] bool swamped(double value) const;

  /// Where the options say to start, within any bounds.
  [[nodiscard]] Vector start(const Options& options) const;

  /// Roughly the loss with no coefficients, and no less than the minimum unless bounds exclude
  /// that.
  [[nodiscard]] double null_loss() const { return null_loss_; }
  /// The same, or the value at start({}) if they do, and that is more.
  [[nodiscard]] double start_value() const { return std::max(null_loss_, bounded_start_value_); }

  /// How far z typically is from where it should be, given the mean loss.
  [[nodiscard]] double margin_spread(double loss) const;

  /// The loss's typical second derivative in z, given the mean loss.
  [[nodiscard]] double curvature(double loss) const;

  /// The loss that a relative error in every term of z would add, given the mean loss.
  [[nodiscard]] double rounding_floor(
      ConstSpan theta, double loss,
      double relative_error = std::numeric_limits<T>::epsilon()) const;

  /// Whether a target may be any distance away without moving the minimiser. Its constant part can
  /// then swamp the value, and the mean and variance of the targets say nothing of the others.
  [[nodiscard]] bool resists_outliers() const { return properties_.robust; }

  /// The fit with no coefficients.
  struct NullFit {
    double intercept;
    double loss;
  };

  /// That fit, blind to outliers if the loss is. It then allocates for robust_progress, and passes
  /// over the targets: once, or a few times if outliers have moved their mean.
  NullFit robust_null_fit();

  /// As start, from that fit.
  [[nodiscard]] Vector start(const Options& options, const NullFit& null_fit) const;

  struct Progress {
    double loss;  ///< At the end. An outlier counts as an ordinary residual, or as a few moves.
    double rise;  ///< In the value. It keeps its digits however large the value is.
  };

  /// Compares two points in one pass, for a loss that resists outliers.
  Progress robust_progress(ConstSpan from, ConstSpan to);

  /// What a tolerance is a fraction of, given the value at θ. It is that value, unless the loss
  /// resists outliers: then a pass counts each of them as an ordinary residual.
  double tolerance_base(ConstSpan theta, double value);

 private:
  [[nodiscard]] const Scaling<T>& applied() const { return applied_ ? *applied_ : scaling_; }
  [[nodiscard]] double implied_centre(std::size_t column) const {
    return double{scaling_.centres[column]} - applied().centres[column];
  }
  [[nodiscard]] Frame<T> frame(Predictors<T> at,
                               std::span<const Combination<T>> combinations) const;
  void centre_products(GramAccumulator<T>& sums, std::span<const Combination<double>> basis) const;

  ResidualProfile<T>& profile();
  double unscale(std::span<const double> sums, Span gradient) const;
  void sum_products(Predictors<T> at, Square& out, std::span<const Combination<double>> basis,
                    double share = 1);
  void accumulate(GramAccumulator<T>& accumulator, const Frame<T>& frame, double share);
  void move_centre(std::size_t column, double centre, Span theta);
  void find_mean_square(std::size_t column);
  [[nodiscard]] double flat_intercept() const;
  void allow_for_offsets_and_bounds();

  PreparedData<T>& data_;
  Loss loss_;
  std::unique_ptr<Family> family_;
  LossProperties properties_;
  ParameterShape shape_;
  LossSpec<T> spec_;
  Scaling<T> scaling_;
  std::optional<Scaling<T>> applied_;  ///< The centres that passes subtract, if some are implied.
  Penalty penalty_;
  LossSweep<T> sweep_;
  bool centring_;
  bool cancellable_ = false;
  TargetSummary targets_;
  double typical_mean_;  ///< The prediction with no coefficients.
  double null_loss_;
  double null_intercept_ = 0;
  double bounded_start_value_ = 0;
  bool starts_flat_;
  Vector mean_squares_;
  Buffer<T> slopes_;
  std::vector<LinearPredictor<T>> predictors_;
  std::optional<GramAccumulator<T>> gram_;
  std::optional<ResidualProfile<T>> profile_;
  Buffer<T> earlier_slopes_;  ///< For the profile, which compares two predictors.
};

}  // namespace descent::detail
