#pragma once

#include <algorithm>
#include <descent/descent.hpp>
#include <vector>

#include "support/sparse.hpp"

// Any loss with offsets, bounds and penalty factors, and the manual's equations for them.

namespace descent::test {

inline std::vector<Loss> losses_and_softmax() {
  std::vector<Loss> all = every_scalar_loss();
  all.emplace_back(Softmax{3});
  return all;
}

inline size_t outputs_of(const Loss& loss) {
  const auto* softmax = std::get_if<Softmax>(&loss);
  return softmax == nullptr ? 1 : softmax->classes;
}

/// A weighted example with offsets, or for softmax without. Logistic targets are proportions.
template <class T = double>
Dataset<T> full_example(size_t rows, size_t columns, const Loss& loss, double density = 1) {
  const size_t outputs = outputs_of(loss);
  Dataset<T> set = thin_example<T>(rows, columns, density, outputs == 1 ? loss : Squared{}, true);
  Random random(rows);
  for (size_t i = 0; i < rows; ++i) {
    T& y = set.targets[i];
    if (outputs == 1) set.offsets.push_back(static_cast<T>(0.5 * random.normal()));
    if (std::holds_alternative<Logistic>(loss) && i % 2 == 0) y = y / 2 + T{0.125};
    if (outputs == 1) continue;
    const auto classes = static_cast<T>(outputs);
    y = i < outputs ? static_cast<T>(i)
                    : std::clamp<T>(std::floor(y * classes / 4 + classes / 3), 0, classes - 1);
    if (i < outputs) set.weights[i] = 1;
  }
  return set;
}

/// Bounds of every kind, one of which excludes zero.
inline void add_bounds(Options& options, size_t columns) {
  constexpr std::array lower{0.0, -HUGE_VAL, 0.03125, -0.01, -HUGE_VAL};
  constexpr std::array upper{HUGE_VAL, 0.0, 0.1, 0.02, HUGE_VAL};
  for (size_t j = 0; j < columns; ++j) {
    options.lower.push_back(lower[j % lower.size()]);
    options.upper.push_back(upper[j % upper.size()]);
  }
}

/// Both penalties, with so many different factors.
inline void add_factors(Options& options, size_t columns, size_t kinds) {
  options.l1 = 0.01;
  options.l2 = 0.1;
  for (size_t j = 0; j < columns; ++j) options.penalty_factors.push_back(2.0 * (j % kinds) / kinds);
}

/// Each output's coefficients, then its intercept.
template <class T>
std::vector<double> parameters_of(const Model<T>& model) {
  std::vector<double> all;
  for (size_t k = 0; k < model.outputs(); ++k) {
    all.append_range(std::span(model.coefficients).subspan(k * model.columns(), model.columns()));
    all.push_back(model.intercepts.empty() ? model.intercept : model.intercepts[k]);
  }
  return all;
}

/// The same less class 0's if there are several, since no probability depends on what they share.
template <class Number>
std::vector<Number> contrasts(std::vector<Number> all, size_t outputs) {
  const size_t width = all.size() / outputs;
  for (size_t at = all.size(); outputs != 1 && at-- != 0;) all[at] -= all[at % width];
  return all;
}

template <class T>
std::vector<double> contrasts(const Model<T>& model) {
  return contrasts(parameters_of(model), model.outputs());
}

/// The slopes of a row's loss in its margins.
inline std::vector<Exact> slopes_of(const Loss& loss, std::vector<Exact> z, Exact y) {
  if (z.size() == 1) return {loss_terms(loss, z[0], y).slope};
  Exact total = 0;
  for (Exact& odds : z) total += odds = std::exp(odds);
  for (size_t k = 0; k < z.size(); ++k) z[k] = z[k] / total - (k == y ? 1 : 0);
  return z;
}

/// Sequential epochs from zero, at a given rate and with no standardising. Returns the contrasts.
template <class T>
std::vector<Exact> plain_loop(const Dataset<T>& set, const Rule& rule, const Options& options) {
  const size_t rows = set.targets.size();
  const size_t width = set.features.columns() + 1;
  const size_t outputs = outputs_of(options.loss);
  ReferenceRule state(rule, std::vector<Exact>(width * outputs));
  const auto each_coefficient = [&](auto visit) {
    for (size_t at = 0; at < state.theta.size(); ++at) {
      if (at % width != width - 1) visit(at, at % width);
    }
  };
  const auto project = [&](size_t at, size_t j) {
    if (!options.lower.empty())
      state.theta[at] = std::clamp<Exact>(state.theta[at], options.lower[j], options.upper[j]);
  };
  each_coefficient([&](size_t at, size_t j) {
    const Exact factor = options.penalty_factors.empty() ? 1 : options.penalty_factors[j];
    state.l1[at] = factor * options.l1;
    state.l2[at] = factor * options.l2;
  });
  each_coefficient(project);

  const auto x = [&](size_t i, size_t at) -> Exact {
    return at % width == width - 1 ? 1 : set.features(i, at % width);
  };
  const Exact mean_weight = std::ranges::fold_left(set.weights, 0.0L, std::plus{}) / rows;
  const size_t batch = std::min(options.batch_size.value_or(1), rows);
  const bool saga = std::holds_alternative<Saga>(options.optimizer) && batch < rows;
  std::vector<Exact> last(rows * outputs);
  std::vector<Exact> mean(state.theta.size());
  for (size_t epoch = 0; epoch < options.max_epochs; ++epoch) {
    for (size_t first = 0; first < rows; first += batch) {
      const size_t count = std::min(batch, rows - first);
      std::vector<Exact> gradient = mean;
      for (size_t i = first; i < first + count; ++i) {
        std::vector<Exact> z(outputs, set.offsets.empty() ? 0 : set.offsets[i]);
        for (size_t at = 0; at < mean.size(); ++at) z[at / width] += x(i, at) * state.theta[at];
        z = slopes_of(options.loss, z, set.targets[i]);
        for (size_t k = 0; k < outputs; ++k) {
          if (!set.weights.empty()) z[k] *= set.weights[i] / mean_weight;
          if (saga) z[k] -= std::exchange(last[i * outputs + k], z[k]);
        }
        for (size_t at = 0; at < mean.size(); ++at) {
          gradient[at] += z[at / width] * x(i, at) / count;
          if (saga) mean[at] += z[at / width] * x(i, at) / rows;
        }
      }
      state.step(gradient, rate_at(options.schedule.value_or(Constant{}),
                                   options.learning_rate.value_or(0), state.updates));
      each_coefficient(project);
    }
  }
  return contrasts(state.theta, outputs);
}

/// Options under which `fit` is to take the steps of plain_loop.
inline Options plain_options(const Rule& rule, const Loss& loss, size_t batch_size,
                             size_t epochs = 2) {
  Options options = epochs_of(epochs, rule, batch_size, 0.02);
  options.loss = loss;
  options.sampling = Sampling::sequential;
  options.standardize = false;
  return options;
}

/// For plain_loop to start where `fit` does, whatever the bounds.
inline void start_at_zero(Options& options, size_t columns) {
  options.initial = Parameters{std::vector<double>(columns * outputs_of(options.loss))};
}

}  // namespace descent::test
