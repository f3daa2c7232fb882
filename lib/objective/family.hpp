#pragma once

#include <concepts>
#include <cstddef>
#include <descent/loss.hpp>
#include <descent/matrix.hpp>
#include <memory>
#include <optional>

#include "data/target_domain.hpp"
#include "kernels/table.hpp"
#include "runtime/constant.hpp"

namespace descent::detail {

inline constexpr std::size_t most_classes = std::size_t{1} << 16;

/// The targets at a glance.
struct TargetSummary {
  double mean = 0;
  double variance = 0;
  double rounded_mean = 0;  ///< To the data's type.
  double typical = 0;       ///< One of them, unlikely to be an outlier.
  double perfect_loss = 0;
};

/// Yes-or-no facts about a loss. Code outside its family asks for these, never for its name.
struct LossProperties {
  bool quadratic = false;       ///< Its curvature is 1 everywhere.
  bool identity_link = false;   ///< A margin is the prediction, and the loss sees only z − y.
  bool classifies = false;      ///< Its targets are labels.
  bool has_deviance = false;    ///< Twice the loss above the perfect one is worth reporting.
  bool transcendental = false;  ///< A row costs an exponential or a logarithm.
  bool many_classes = false;    ///< It has a margin for each class.
  bool canonical = false;       ///< Its slope is the prediction's error, at least near the target.
  bool piecewise = false;       ///< A row's curvature jumps, so that any step may change it.
  bool kinked = false;          ///< A row's slope jumps. It has no curvature until that is rounded.
  bool robust = false;          ///< A target may be any distance away without moving the minimiser.
};

/// Where a row's two straight lines meet, and their slopes.
struct KinkShape {
  double margin = 0;
  double left = 0;
  double right = 0;
};

/// All that the library knows of a loss, but for its vector kernel. Losses here are means over the
/// rows, above the loss of perfect predictions.
class Family : public TargetDomain {
 public:
  Family() = default;
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  ~Family() override = default;

  [[nodiscard]] virtual LossProperties properties() const = 0;

  [[nodiscard]] bool shifts_with_target() const final { return properties().identity_link; }

  /// The margins that a row has.
  [[nodiscard]] virtual std::size_t outputs() const { return 1; }

  /// For a loss that turns linear or flat, the width of its curved part.
  [[nodiscard]] virtual std::optional<double> corner() const { return std::nullopt; }

  /// Makes a kinked loss one with a corner of this width, and so many times as large.
  virtual void round_kink(double /*width*/) {}
  /// For such a loss, or the square of one.
  [[nodiscard]] virtual KinkShape kink(double /*target*/) const { return {}; }

  /// One row's loss at the residual y − z. Only a robust loss is asked.
  [[nodiscard]] virtual double residual_loss(double residual) const {
    return residual * residual / 2;
  }

  /// The margin that predicts `mean`. A mean at the domain's edge is moved in by `least`.
  [[nodiscard]] virtual double link(double mean, double least) const = 0;

  /// What to subtract from the targets so that their offset costs no digits; 0 if nothing may be.
  [[nodiscard]] virtual double target_centre(const TargetSummary& targets) const = 0;

  /// Roughly the loss with no coefficients, and no less than it. The intercept is at its best if
  /// `centred`, and otherwise 0.
  [[nodiscard]] virtual double null_loss(const TargetSummary& targets, bool centred) const = 0;

  /// How far a margin typically is from where it should be, given the loss and the mean prediction.
  [[nodiscard]] virtual double margin_spread(double loss, double mean) const = 0;

  /// The typical second derivative in z, given that spread and the mean prediction.
  [[nodiscard]] virtual double curvature(double spread, double mean) const = 0;

  /// What the most curved rows add to that, which limits a safe step.
  [[nodiscard]] virtual double excess_curvature(const TargetSummary& /*targets*/) const {
    return 0;
  }

  /// What an error of this size in every margin adds to the loss.
  [[nodiscard]] virtual double loss_from_error(double error, double loss, double mean) const = 0;

  /// The way, 1 or −1, in which a margin must run to infinity to fit this target; 0 if a finite one
  /// fits it.
  [[nodiscard]] virtual int escape_direction(double /*target*/) const { return 0; }
  /// Such a row's loss falls by a factor of e over this much margin.
  [[nodiscard]] virtual double escape_length() const { return 1; }
};

/// Each loss specialises this in a file of its own: a Family with a static `name` and, if its
/// struct has members, a static `for_each_constant`. The kernel gets the first.
template <std::convertible_to<Loss> PublicLoss>
class FamilyOf;

std::unique_ptr<Family> make_family(const Loss& loss);

/// These three do not allocate.
LossProperties properties_of(const Loss& loss);
void for_each_constant(Loss& loss, VisitConstant visit);

/// The loss on targets and weights as they are.
template <Real T>
LossSpec<T> to_spec(const Loss& loss);

}  // namespace descent::detail
