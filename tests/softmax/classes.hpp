#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "support/checks.hpp"
#include "support/sparse.hpp"

// Seeded problems with many classes, and softmax loss by its definition.

namespace descent::test {

/// Labels drawn from a softmax model. The first rows have each class in turn, and weight.
template <class T = double>
Dataset<T> class_example(size_t rows, size_t columns, size_t classes, bool weighted = false,
                         double density = 1) {
  Dataset<T> set = thin_example<T>(rows, columns, density, Squared{}, weighted);
  Random random(classes, rows + columns);
  const auto truth = normals<double>(random, classes * columns, 1 / std::sqrt(columns * density));
  for (size_t i = 0; i < rows; ++i) {
    std::vector<double> scores(classes);
    for (size_t k = 0; k < classes; ++k) {
      scores[k] = -std::log(-std::log(random.uniform()));
      for (size_t j = 0; j < columns; ++j) scores[k] += truth[k * columns + j] * set.features(i, j);
    }
    const auto best = static_cast<size_t>(std::ranges::max_element(scores) - scores.begin());
    set.targets[i] = static_cast<T>(i < classes ? i : best);
    if (weighted && i < classes) set.weights[i] = 1;
  }
  return set;
}

struct RowTerms {
  Exact loss;
  std::vector<Exact> slopes;
};

inline RowTerms softmax_terms(std::vector<Exact> z, size_t label) {
  const Exact top = std::ranges::max(z);
  const Exact shortfall = top - z[label];
  Exact others = 0;
  for (size_t k = 0; k < z.size(); ++k) {
    z[k] = std::exp(z[k] - top);
    others += k == label ? 0 : z[k];
  }
  const Exact total = others + z[label];
  const Exact loss = shortfall == 0 ? std::log1p(others) : shortfall + std::log(total);
  z[label] = -others;
  for (Exact& slope : z) slope /= total;
  return {loss, z};
}

template <class T, class Number>
std::vector<Exact> margins_of(const Model<Number>& model, const MatrixView<T>& x, size_t row) {
  std::vector<Exact> z(model.intercepts.begin(), model.intercepts.end());
  for (size_t k = 0; k < z.size(); ++k) {
    for (size_t j = 0; j < x.columns; ++j)
      z[k] += Exact{model.coefficients[k * x.columns + j]} * x(row, j);
  }
  return z;
}

/// The mean loss, and its gradient class after class, each with its intercept last.
template <class T, class Number>
RowTerms mean_terms(const Model<Number>& model, const Data<T>& data) {
  const size_t width = data.columns() + 1;
  RowTerms mean{0, std::vector<Exact>(model.outputs() * width)};
  Exact weight = 0;
  for (size_t i = 0; i < data.rows(); ++i) {
    const Exact s = data.weights.empty() ? 1 : data.weights[i];
    const RowTerms own =
        softmax_terms(margins_of(model, data.features, i), static_cast<size_t>(data.targets[i]));
    weight += s;
    mean.loss += s * own.loss;
    for (size_t at = 0; at < mean.slopes.size(); ++at) {
      const Exact x = at % width == data.columns() ? 1 : data.features(i, at % width);
      mean.slopes[at] += s * own.slopes[at / width] * x;
    }
  }
  mean.loss /= weight;
  for (Exact& slope : mean.slopes) slope /= weight;
  return mean;
}

template <class T>
Model<T> random_model(size_t columns, size_t classes) {
  Random random(columns, classes);
  return {.coefficients = normals<T>(random, classes * columns, 1 / std::sqrt(columns + 1.0)),
          .loss = Softmax{classes},
          .intercepts = normals<T>(random, classes)};
}

}  // namespace descent::test
