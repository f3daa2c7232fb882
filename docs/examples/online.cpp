// Learns from a stream of raw readings, one at a time, and follows it when it changes.

#include <array>
#include <cmath>
#include <descent/descent.hpp>
#include <iostream>
#include <limits>
#include <random>

int main() {
  descent::Online<double> learner(2);
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;

  // A pump's power draw, from a pressure near 100,000 Pa and a flow near 0.002 m³/s.
  // Returns the root mean squared error of the last 1,000 predictions, each made before its update.
  const auto follow = [&](double watts_per_pascal) {
    constexpr int readings = 200'000;
    constexpr int scored = 1000;
    double squared_error = 0;
    for (int i = 0; i < readings; ++i) {
      const std::array row{1e5 + 2e3 * normal(random), 2e-3 + 1e-4 * normal(random)};
      const double power = watts_per_pascal * row[0] + 1e5 * row[1] + normal(random);
      if (i >= readings - scored) squared_error += std::pow(learner.predict(row) - power, 2);
      learner.update(row, power);
    }
    return std::sqrt(squared_error / scored);
  };

  const double when_new = follow(0.005);
  const double when_worn = follow(0.007);
  std::cout << "error " << when_new << " W, then " << when_worn << " W; the noise is 1 W\n";

  // A bad reading is refused, and changes nothing.
  const std::array broken{std::numeric_limits<double>::quiet_NaN(), 2e-3};
  const descent::Update outcome = learner.update(broken, 700);
  std::cout << "a broken sensor: " << descent::name(outcome) << '\n';

  // Another thread would be given a snapshot. One that has room already does not allocate.
  descent::Model<double> snapshot;
  learner.snapshot(snapshot);
  std::cout << snapshot.coefficients[0] << " W per Pa\n";

  const bool followed = when_new < 1.2 && when_worn < 1.2;
  const bool learnt = std::abs(snapshot.coefficients[0] - 0.007) < 2e-4;
  return followed && learnt && outcome == descent::Update::not_finite ? 0 : 1;
}
