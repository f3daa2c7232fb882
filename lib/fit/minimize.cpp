#include <algorithm>
#include <cmath>
#include <descent/error.hpp>
#include <descent/kernels.hpp>
#include <descent/minimize.hpp>
#include <descent/stepper.hpp>
#include <limits>

#include "fit/refuse_saga.hpp"
#include "fit/stopping.hpp"
#include "fit/stopwatch.hpp"
#include "solvers/stochastic/rates.hpp"
#include "solvers/stochastic/rule_traits.hpp"

namespace descent {
namespace {

/// Decides when a function of which only gradients are known is at its minimum.
template <Real T>
class Arrival {
 public:
  Arrival(std::span<const T> start, std::span<const T> gradient, double tolerance)
      : start_(start.begin(), start.end()),
        last_(start_),
        last_gradient_(gradient.begin(), gradient.end()),
        steepest_(last_gradient_),
        tolerance_(tolerance),
        first_slope_(norm(gradient)) {}

  bool observe(std::span<const T> parameters, std::span<const T> gradient) {
    // After a steep start a gradient can be small by comparison, and the minimum still far. The
    // last step's curvature says how far.
    const double slope = norm(gradient);
    const bool arrived = each_is_level(gradient) && slope <= tolerance_ * first_slope_ &&
                         slope * distance(parameters, last_) <=
                             std::sqrt(tolerance_) * distance(parameters, start_) *
                                 distance(gradient, last_gradient_);
    std::ranges::copy(parameters, last_.begin());
    std::ranges::copy(gradient, last_gradient_.begin());
    return arrived;
  }

 private:
  /// In a norm, a steep parameter would hide a gentle one that is still sliding.
  bool each_is_level(std::span<const T> gradient) {
    const double rounding = std::numeric_limits<T>::epsilon() * first_slope_;
    const double level = std::sqrt(tolerance_);
    bool all = true;
    for (std::size_t j = 0; j < gradient.size(); ++j) {
      const T slope = std::abs(gradient[j]);
      steepest_[j] = std::max(std::abs(steepest_[j]), slope);
      all &= slope <= std::max(level * steepest_[j], rounding);
    }
    return all;
  }

  static double norm(std::span<const T> v) { return std::sqrt(kernels::dot(v, v)); }

  static double distance(std::span<const T> a, std::span<const T> b) {
    std::vector<T> difference(a.begin(), a.end());
    kernels::axpy(T{-1}, b, difference);
    return norm(difference);
  }

  std::vector<T> start_;
  std::vector<T> last_;
  std::vector<T> last_gradient_;
  std::vector<T> steepest_;
  double tolerance_;
  double first_slope_;
};

}  // namespace

template <Real T>
Minimum minimize(const std::type_identity_t<Differentiable<T>>& objective, std::span<T> parameters,
                 const Options& options, const std::function<bool(const Epoch&)>& on_epoch) {
  validate(options);
  detail::refuse_saga(options, "minimize");
  if (!objective) throw Error("the objective is an empty function");
  if (options.average) throw Error("average is set; minimize returns only its last parameters");
  if (!options.lower.empty() || !options.upper.empty() || !options.penalty_factors.empty())
    throw Error("bounds or penalty_factors are set; minimize applies no bounds and no penalty");
  const detail::Stopwatch clock;
  const Rule rule = detail::named_rule(options.optimizer).value_or(Adam{});
  Stepper<T> stepper(rule, parameters.size(), options.threads);
  const detail::Rates rates{options.schedule.value_or(Constant{}),
                            options.learning_rate.value_or(0.01)};
  PlateauTracker plateau;
  std::vector<T> gradient(parameters.size());

  Minimum result{.objective = objective(parameters, gradient)};
  Arrival<T> arrival(parameters, gradient,
                     options.tolerance.value_or(sizeof(T) == 4 ? 1e-4 : 1e-6));
  const bool bounded = detail::traits_of(rule).adaptive();
  using Risk = detail::LossWatch::Risk;
  detail::LossWatch losses(options, bounded ? Risk::overflow : Risk::growth);
  losses.start(std::abs(result.objective));

  std::optional<detail::Ending> ending = losses.observe(result.objective);
  while (!ending && stepper.steps() < options.max_epochs) {
    const double rate = rates.at(stepper.steps()) * plateau.factor;
    stepper.step(parameters, gradient, rate);
    result.objective = objective(parameters, gradient);
    if (const auto* settings = std::get_if<Plateau>(&rates.schedule))
      plateau.observe(*settings, result.objective);

    ending = losses.observe(result.objective);
    if (options.tolerance != 0.0 && std::isfinite(result.objective) &&
        arrival.observe(parameters, gradient)) {
      ending = {Status::converged, "the gradient's norm fell to the tolerance"};
    }
    result.history.push_back(
        {stepper.steps(), stepper.steps(), result.objective, rate, clock.seconds()});
    if (on_epoch && !on_epoch(result.history.back()) && !ending)
      ending = detail::ending_for(Status::stopped);
  }
  auto [status, reason] = ending.value_or(detail::ending_for(Status::max_epochs));
  result.status = status;
  result.reason = std::move(reason);
  return result;
}

template Minimum minimize<float>(const Differentiable<float>&, std::span<float>, const Options&,
                                 const std::function<bool(const Epoch&)>&);
template Minimum minimize<double>(const Differentiable<double>&, std::span<double>, const Options&,
                                  const std::function<bool(const Epoch&)>&);

}  // namespace descent
