#pragma once

#include <algorithm>
#include <cmath>
#include <descent/descent.hpp>
#include <vector>

#include "data/random.hpp"
#include "support/reference.hpp"

namespace descent::test {

using detail::Random;
using std::size_t;

/// What kind of problem to draw.
struct Design {
  std::size_t rows = 200;
  std::size_t columns = 5;
  Loss loss = Squared{};
  double correlation = 0;   ///< Between every two columns.
  double decades = 0;       ///< Column scales run from 10^−decades to 10^decades.
  double offset = 0;        ///< Column means, in deviations.
  double noise = 0.5;       ///< Beside a signal of about 1.
  double target_scale = 1;  ///< For the losses whose targets have units.
  bool weighted = false;
};

inline double draw_target(const Design& design, double signal, Random& random) {
  if (std::holds_alternative<Gamma>(design.loss))
    return design.target_scale * std::exp(signal / 2) * -std::log(random.uniform());
  if (std::holds_alternative<Tweedie>(design.loss))
    return design.target_scale * std::exp(signal / 2) * std::max(0.0, 0.5 + random.normal());
  if (has_two_classes(design.loss)) {
    return random.uniform() < 1 / (1 + std::exp(-signal)) ? 1 : 0;
  }
  if (std::holds_alternative<Poisson>(design.loss)) {
    double count = 0;
    for (double time = -std::log(random.uniform()); time < std::exp(1 + signal / 2); ++count) {
      time -= std::log(random.uniform());
    }
    return count;
  }
  const bool outlier = std::holds_alternative<Huber>(design.loss) && random.uniform() < 0.1;
  return design.target_scale * (1 + signal + design.noise * random.normal() * (outlier ? 10 : 1));
}

template <Real T>
Dataset<T> draw_dataset(const Design& design, Random& random) {
  Dataset<T> set{Matrix<T>(design.rows, design.columns), std::vector<T>(design.rows)};
  std::vector<double> scales(design.columns);
  std::vector<double> effects(design.columns);
  for (std::size_t j = 0; j < design.columns; ++j) {
    scales[j] = std::pow(10, design.decades * (2 * random.uniform() - 1));
    effects[j] = random.normal() / std::sqrt(static_cast<double>(design.columns));
  }
  for (std::size_t i = 0; i < design.rows; ++i) {
    const double shared = std::sqrt(design.correlation) * random.normal();
    double signal = 0;
    for (std::size_t j = 0; j < design.columns; ++j) {
      const double value = shared + std::sqrt(1 - design.correlation) * random.normal();
      set.features(i, j) = static_cast<T>(scales[j] * (value + design.offset));
      signal += effects[j] * value;
    }
    set.targets[i] = static_cast<T>(draw_target(design, signal, random));
    if (design.weighted)
      set.weights.push_back(i % 7 == 3 ? 0 : static_cast<T>(std::exp(random.normal())));
  }
  return set;
}

template <class Value>
Value pick(Random& random, std::initializer_list<Value> values) {
  return values.begin()[random.below(values.size())];
}

/// From 1 to `most`, evenly in the logarithm.
inline std::size_t draw_size(Random& random, double most) {
  return static_cast<std::size_t>(std::pow(most + 1, random.uniform()));
}

inline Loss draw_loss(Random& random, double target_scale, std::initializer_list<double> deltas) {
  return pick<Loss>(random,
                    {Squared{}, Huber{target_scale * pick(random, deltas)}, Logistic{}, Poisson{}});
}

inline Options draw_objective(Random& random, const Loss& loss) {
  return {.loss = loss,
          .l1 = pick(random, {0.0, 0.0, 1e-4, 0.05}),
          .l2 = pick(random, {0.0, 0.0, 1e-6, 0.1}),
          .intercept = random.below(5) != 0,
          .threads = 1};
}

}  // namespace descent::test
