#include "solvers/online/implicit_step.hpp"

#include <array>

#include "runtime/dispatch.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {
namespace {

struct Derivatives {
  double slope;
  double curvature;
};

Derivatives derivatives(const LossSpec<double>& loss, double margin, double target) {
  Derivatives found{};
  active_table().derivatives(loss, margin, target, &found.slope, &found.curvature);
  return found;
}

}  // namespace

ImplicitStep::ImplicitStep(const Loss& loss, bool exact)
    : spec_(to_spec<double>(loss)),
      identity_link_(properties_of(loss).identity_link),
      kinked_(properties_of(loss).kinked),
      has_units_(properties_of(loss).transcendental && !properties_of(loss).canonical),
      exact_(exact),
      family_(make_family(loss)),
      corner_(family_->corner().value_or(HUGE_VAL)) {}

void ImplicitStep::restart(double leverage) {
  leverage_ = leverage;
  mean_square_ = median_error_ = 0;
  // A link's slopes have a natural size of 1.
  errors_seen_ = exact_ || !identity_link_ ? 2 : 0;
}

// Either of the first two may be wild, but hardly both.
void ImplicitStep::note_first_error(double error) {
  median_error_ = ++errors_seen_ == 1 ? error : std::min(median_error_, error);
  mean_square_ = median_error_ * median_error_;
}

/// Returns the error's size, in which one that is small only by luck counts as the median one.
double ImplicitStep::follow_median(double error) {
  constexpr double pace = 17.0 / 16;
  const double size = std::max(error, median_error_);
  if (error != 0) median_error_ *= error > median_error_ ? pace : 1 / pace;
  return size;
}

/// Past a corner there is no curvature, so this is that of iteratively reweighted least squares.
double ImplicitStep::chord_curvature(double error) {
  const double size = follow_median(error);
  return size > corner_ ? corner_ / size : 1;
}

/// One row has no curvature, but their mean loss has: the density of margins at their kinks. So a
/// row counts for less of it the further away it is, and its step stops at the kink.
RowEffect ImplicitStep::at_kink(Projection row, double target, double weight) {
  const KinkShape kink = family_->kink(target);
  const double distance = row.margin - kink.margin;
  const double size = std::abs(distance);
  const double slope = distance > 0 ? kink.right : distance < 0 ? kink.left : 0;
  double curvature = 0;
  double news = 0;
  if (identity_link_) {
    // A run of one target is soon fitted exactly, which says nothing of the others' errors.
    const bool repeated = std::exchange(last_target_, target) == target && size < median_error_;
    curvature = density(follow_median(repeated ? 0 : size));
    mean_square_ = -kink.left * kink.right;
    news = 2 * std::sqrt(mean_square_);  // Few rows fall beyond a far quantile.
  } else if (slope != 0 || size < 1) {
    curvature = 0.5 / std::max(1.0, size);  // Per unit of margin, among rows within 1 of the kink.
    news = 1;
  }
  weight = limit_leverage(weight, row.variance * curvature);
  const double rate = weight / (1 + leverage_);
  const bool passes = std::abs(weight * slope) * row.variance > size;
  return {.step = passes ? -distance / row.variance : -weight * slope,
          .information = weight * curvature,
          .rate = rate,
          .damping = rate * curvature,
          .news = news};
}

/// Newton's method on move + leverage × slope(z₀ + move) = 0, within a bracket.
RowEffect ImplicitStep::through_link(Projection row, double target, double weight) {
  constexpr double linear = 0.05;  // A move over which a link's curvature holds.
  constexpr int most_rounds = 100;
  weight = limit_leverage(weight, row.variance);
  const double limit = most_deviations * std::sqrt(std::max(1.0, mean_square_) / (1 + leverage_));

  Derivatives at = derivatives(spec_, row.margin, target);
  const double first_slope = at.slope;
  double move = 0;
  double near = 0;
  double far = -leverage_ * std::clamp(at.slope, -limit, limit);
  double slope = 0;
  for (int round = 0; round < most_rounds; ++round) {
    slope = std::clamp(at.slope, -limit, limit);
    const double curvature = slope == at.slope ? at.curvature : 0;
    const double excess = move + leverage_ * slope;
    const double change = -excess / (1 + leverage_ * curvature);
    if (std::abs(change) <= linear || std::abs(far - near) <= linear) {
      slope = round == 0 ? slope / (1 + leverage_ * curvature)
                         : -(move + std::clamp(change, -linear, linear)) / leverage_;
      break;
    }
    (excess * first_slope > 0 ? near : far) = move;
    const bool inside = (move + change - near) * (far - move - change) >= 0;
    move = inside && round < 8 ? move + change : (near + far) / 2;
    at = derivatives(spec_, row.margin + move, target);
  }

  // A row that was held back must not make the fit surer than it has made it right.
  const double curvature =
      std::abs(at.slope) <= limit
          ? at.curvature
          : std::min(at.curvature,
                     limit / std::max(1.0, std::abs(row.margin + move - family_->link(target, 1))));
  // A wild prediction says nothing about the size of the noise.
  note_error(std::min(slope * (1 + leverage_) * slope, std::max(1.0, target * target)), target);
  const double rate = weight / (1 + leverage_ * curvature);
  // Where the curvature has the target's units, only a target off the domain's edge is an event.
  const double news = has_units_ ? (family_->escape_direction(target) == 0 ? 1 : 0)
                                 : std::min(1.0, std::max(curvature, std::abs(slope)));
  return {.step = -weight * slope,
          .information = weight * curvature,
          .rate = rate,
          .damping = rate * curvature,
          .least_square = weight * weight * curvature,
          .news = news,
          .saturated = std::abs(row.margin) > saturation<double>};
}

void ImplicitStep::transfer(Archive& archive) {
  archive.field("step.leverage", leverage_);
  archive.field("step.errors", errors_seen_);
  archive.field("step.mean_square", mean_square_);
  archive.field("step.median", median_error_);
  archive.field("step.last_target", last_target_);
}

}  // namespace descent::detail
