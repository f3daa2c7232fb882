// Trains a network with one hidden layer to draw a sine. The program works out the gradient;
// descent supplies Adam and the schedule.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <descent/descent.hpp>
#include <iostream>
#include <numbers>
#include <random>

namespace {

// One flat array, so that one fused step updates every layer.
constexpr std::size_t hidden = 16;
constexpr std::size_t input_weights = 0;
constexpr std::size_t input_biases = hidden;
constexpr std::size_t output_weights = 2 * hidden;
constexpr std::size_t output_bias = 3 * hidden;
using Network = std::array<float, output_bias + 1>;

/// Returns the mean squared error over one period, and writes its gradient.
float loss_and_gradient(const Network& network, Network& gradient) {
  constexpr int points = 64;
  gradient.fill(0);
  float loss = 0;
  for (int i = 0; i < points; ++i) {
    const float x = std::numbers::pi_v<float> * (2 * static_cast<float>(i) / (points - 1) - 1);

    std::array<float, hidden> activations{};
    float output = network[output_bias];
    for (std::size_t j = 0; j < hidden; ++j) {
      activations[j] = std::tanh(network[input_weights + j] * x + network[input_biases + j]);
      output += network[output_weights + j] * activations[j];
    }
    const float error = output - std::sin(x);
    loss += error * error / points;

    const float at_output = 2 * error / points;
    gradient[output_bias] += at_output;
    for (std::size_t j = 0; j < hidden; ++j) {
      const float at_unit =
          at_output * network[output_weights + j] * (1 - activations[j] * activations[j]);
      gradient[output_weights + j] += at_output * activations[j];
      gradient[input_weights + j] += at_unit * x;
      gradient[input_biases + j] += at_unit;
    }
  }
  return loss;
}

}  // namespace

int main() {
  Network network{};
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  for (float& parameter : network) parameter = uniform(random);

  constexpr std::uint64_t steps = 2000;
  const descent::Schedule schedule = descent::Cosine{.period = steps, .warmup = 50};
  descent::Stepper<float> adam(descent::Adam{}, network.size());

  Network gradient{};
  for (std::uint64_t step = 0; step < steps; ++step) {
    const float loss = loss_and_gradient(network, gradient);
    if (step % 400 == 0) std::cout << "step " << step << ": loss " << loss << '\n';
    adam.step(network, gradient, descent::rate_at(schedule, 0.03, step));
  }

  // The best straight line leaves about 0.2.
  const float loss = loss_and_gradient(network, gradient);
  std::cout << "final loss " << loss << '\n';
  return loss < 1e-3 ? 0 : 1;
}
