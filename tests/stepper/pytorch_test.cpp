// Stepper against trajectories that record_pytorch.py took from PyTorch.

#include <array>
#include <cmath>
#include <descent/stepper.hpp>
#include <fstream>
#include <iterator>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace {

constexpr std::array start{1.5, -0.5, 0.25};
constexpr std::array scales{1.0, 10.0, 1e-4};
constexpr double rate = 0.05;
constexpr std::size_t steps = 24;

struct Recording {
  std::string name;
  descent::Rule rule;
  double weight_decay = 0;
};

std::vector<double> trajectory(const std::string& name) {
  std::ifstream file(DESCENT_SOURCE_DIR "/tests/stepper/pytorch_trajectories.txt");
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(name + ' ')) continue;
    std::istringstream numbers(line.substr(name.size()));
    return {std::istream_iterator<double>(numbers), {}};
  }
  return {};
}

}  // namespace

TEMPLATE_TEST_CASE("Stepper follows PyTorch's optimizers", "[stepper]", float, double) {
  const Recording recording = GENERATE(values<Recording>({
      {"sgd", descent::Sgd{}},
      {"momentum", descent::Momentum{.beta = 0.8}},
      {"nesterov", descent::Momentum{.beta = 0.8, .nesterov = true}},
      {"adagrad", descent::AdaGrad{}},
      {"rmsprop", descent::RmsProp{}},
      {"adam", descent::Adam{}},
      {"adam_constants", descent::Adam{.beta1 = 0.7, .beta2 = 0.95, .epsilon = 1e-3}},
      {"adamw", descent::Adam{}, 0.1},
  }));
  const std::vector<double> expected = trajectory(recording.name);
  REQUIRE(expected.size() == steps * start.size());

  // Copies of the recorded parameters fill whole vectors and a tail.
  constexpr std::size_t count = 37;
  std::vector<TestType> theta(count);
  std::vector<TestType> gradient(count);
  for (std::size_t i = 0; i < count; ++i) theta[i] = static_cast<TestType>(start[i % start.size()]);
  descent::Stepper<TestType> stepper(recording.rule, count, 1, recording.weight_decay);

  for (std::size_t step = 0; step < steps; ++step) {
    for (std::size_t i = 0; i < count; ++i) {
      const double slope = theta[i] + std::cos(theta[i] + static_cast<double>(step)) / 2;
      gradient[i] = static_cast<TestType>(scales[i % scales.size()] * slope);
    }
    stepper.step(theta, gradient, rate);

    // Each step may add a few roundings of a parameter, and those are below 2.
    const double tolerance = 4.0 * (step + 1) * std::numeric_limits<TestType>::epsilon();
    for (std::size_t i = 0; i < count; ++i) {
      CAPTURE(recording.name, step, i);
      REQUIRE_THAT(theta[i],
                   WithinAbs(expected[step * start.size() + i % start.size()], tolerance));
    }
  }
}
