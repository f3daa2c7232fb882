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

/// The targets at a glance.
struct TargetSummary {
  double mean = 0;
  double variance = 0;
  double rounded_mean = 0;  ///< To the data's type.
  double typical = 0;       ///< One of them, unlikely to be an outlier.
};

/// Yes-or-no facts about a loss. Code outside its family asks for these, never for its name.
struct LossProperties {
  bool quadratic = false;       ///< Its curvature is 1 everywhere.
  bool identity_link = false;   ///< A margin is the prediction, and the loss sees only z − y.
  bool classifies = false;      ///< Its targets are labels.
  bool has_deviance = false;    ///< Twice the loss above the perfect one is worth reporting.
  bool transcendental = false;  ///< A row costs an exponential or a logarithm.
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

  /// The margins that a row has.
  [[nodiscard]] virtual std::size_t outputs() const { return 1; }

  /// For a loss that turns linear, the residual at which it does. Its kernel's constant is that.
  [[nodiscard]] virtual std::optional<double> corner() const { return std::nullopt; }

  /// One row's loss at this residual. Only a loss with a corner is asked.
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
  [[nodiscard]] virtual int escape_direction(double target) const = 0;
};

/// Each loss specialises this in a file of its own: a Family with a static `name` and, if its
/// struct has members, a static `for_each_constant`. The kernel gets the first, which is a double.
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
