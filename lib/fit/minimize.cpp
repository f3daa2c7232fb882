#include <cmath>
#include <descent/kernels.hpp>
#include <descent/minimize.hpp>
#include <descent/stepper.hpp>

#include "fit/monitor.hpp"
#include "fit/stopwatch.hpp"
#include "train/rates.hpp"
#include "train/rule.hpp"

namespace descent {

template <Real T>
Minimum minimize(const std::type_identity_t<Differentiable<T>>& objective, std::span<T> parameters,
                 const Options& options, const std::function<bool(const Epoch&)>& on_epoch) {
  validate(options);
  const detail::Stopwatch clock;
  const Rule rule = detail::named_rule(options.optimizer).value_or(Adam{});
  Stepper<T> stepper(rule, parameters.size(), options.threads);
  const detail::Rates rates{options.schedule.value_or(Constant{}),
                            options.learning_rate.value_or(0.01)};
  PlateauTracker plateau;
  std::vector<T> gradient(parameters.size());

  Minimum result{.objective = objective(parameters, gradient)};
  const auto gradient_norm = [&] { return std::sqrt(kernels::dot(gradient, gradient)); };
  const double small_norm = options.tolerance.value_or(1e-6) * gradient_norm();
  const bool bounded =
      !std::holds_alternative<Sgd>(rule) && !std::holds_alternative<Momentum>(rule);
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
        gradient_norm() <= small_norm) {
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
