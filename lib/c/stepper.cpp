#include <descent/stepper.hpp>

#include "c/boundary.hpp"
#include "fit/refuse_saga.hpp"
#include "solvers/stochastic/rule_traits.hpp"

struct descent_stepper {
  descent::c::Either<descent::Stepper> object;
};

namespace descent::c {
namespace {

template <Real T>
descent_code create_stepper(std::size_t count, const descent_options* options, double weight_decay,
                            descent_stepper** stepper) {
  return guard([&] {
    descent_stepper*& made = output(stepper, "stepper");
    const Options& settings = or_defaults(options);
    detail::refuse_saga(settings, "a stepper");
    const Rule rule = detail::named_rule(settings.optimizer).value_or(Adam{});
    made = new descent_stepper{Stepper<T>(rule, count, settings.threads, weight_decay)};
  });
}

template <Real T>
descent_code take_step(descent_stepper* stepper, T* parameters, const T* gradient,
                       std::size_t count, double rate) {
  return guard([&] {
    held<T>(stepper, "stepper")
        .step(array(parameters, count, "parameters"), array(gradient, count, "gradient"), rate);
  });
}

}  // namespace
}  // namespace descent::c

namespace c = descent::c;

descent_code descent_stepper_create_f32(size_t count, const descent_options* options,
                                        double weight_decay, descent_stepper** stepper) {
  return c::create_stepper<float>(count, options, weight_decay, stepper);
}

descent_code descent_stepper_create_f64(size_t count, const descent_options* options,
                                        double weight_decay, descent_stepper** stepper) {
  return c::create_stepper<double>(count, options, weight_decay, stepper);
}

void descent_stepper_free(descent_stepper* stepper) { delete stepper; }

descent_code descent_step_f32(descent_stepper* stepper, float* parameters, const float* gradient,
                              size_t count, double rate) {
  return c::take_step(stepper, parameters, gradient, count, rate);
}

descent_code descent_step_f64(descent_stepper* stepper, double* parameters, const double* gradient,
                              size_t count, double rate) {
  return c::take_step(stepper, parameters, gradient, count, rate);
}
