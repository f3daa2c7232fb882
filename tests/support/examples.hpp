#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <descent/descent.hpp>
#include <vector>

#include "data/random.hpp"
#include "support/reference.hpp"

// Seeded problems, and the forms in which a caller may hand them over.

namespace descent::test {

using detail::Random;
using std::size_t;

template <class T>
std::vector<T> normals(Random& random, size_t count, double scale = 1) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(scale * random.normal());
  return values;
}

/// A noisy target in the loss's domain, for the margin z.
inline double draw_target(Random& random, const Loss& loss, double z) {
  const double noisy = z + random.normal();
  if (std::holds_alternative<Gamma>(loss)) return std::exp(z / 2 + random.normal() / 2);
  if (std::holds_alternative<Tweedie>(loss))
    return std::exp(z / 2) * std::max(0.0, 0.5 + random.normal());
  if (has_two_classes(loss)) return noisy > 0 ? 1 : 0;
  return std::holds_alternative<Poisson>(loss) ? std::floor(std::exp(0.5 * noisy) + 0.25) : noisy;
}

/// One in five is zero.
inline double draw_weight(Random& random) {
  return random.below(5) == 0 ? 0 : 0.25 + 2 * random.uniform();
}

/// Well-conditioned, with columns of unequal means and spreads.
template <class T = double>
Dataset<T> example(size_t rows, size_t columns, const Loss& loss = Squared{},
                   bool weighted = false) {
  Random random(rows, columns);
  const auto truth = normals<double>(random, columns, 1 / std::sqrt(columns + 1.0));
  Dataset<T> made{Matrix<T>(rows, columns)};
  for (size_t i = 0; i < rows; ++i) {
    double z = 0.5;
    for (size_t j = 0; j < columns; ++j) {
      const double standard = std::sqrt(12.0) * (random.uniform() - 0.5);
      made.features(i, j) = static_cast<T>(0.25 * (j % 3) + (j % 2 == 0 ? 0.5 : 1.25) * standard);
      z += truth[j] * standard;
    }
    made.targets.push_back(static_cast<T>(draw_target(random, loss, z)));
    if (weighted) made.weights.push_back(static_cast<T>(draw_weight(random)));
  }
  return made;
}

/// The same rows in either layout, with NaN between the rows if they are row-major.
template <class T>
class Arranged {
 public:
  Arranged(const Data<T>& source, Layout layout) : data_(source) {
    if (layout == Layout::column_major) return;
    const size_t stride = source.columns() + 1;
    values_.assign(source.rows() * stride, not_a_number<T>);
    for (size_t i = 0; i < source.rows(); ++i) {
      for (size_t j = 0; j < source.columns(); ++j) values_[i * stride + j] = source.features(i, j);
    }
    data_.features = row_major(values_.data(), source.rows(), source.columns(), stride);
  }
  Arranged(const Arranged&) = delete;
  Arranged& operator=(const Arranged&) = delete;

  [[nodiscard]] const Data<T>& data() const { return data_; }

 private:
  std::vector<T> values_;
  Data<T> data_;
};

inline constexpr Layout both_layouts[] = {Layout::column_major, Layout::row_major};

template <class T>
RowSource<T> in_chunks(const Data<T>& data, size_t rows_each) {
  return {data.columns(), [=](size_t chunk) -> std::optional<Data<T>> {
            const size_t first = chunk * rows_each;
            if (first >= data.rows()) return std::nullopt;
            return data.slice(first, std::min(rows_each, data.rows() - first));
          }};
}

/// The coefficients, then the intercept.
template <class AnyModel>
std::vector<double> theta_of(const AnyModel& model) {
  std::vector<double> theta(model.coefficients.begin(), model.coefficients.end());
  theta.push_back(model.intercept);
  return theta;
}

/// J by its definition.
template <class T, class Theta>
Exact objective_at(const Data<T>& data, const Options& options, const Theta& theta) {
  Exact loss = 0;
  Exact weight = 0;
  for (size_t i = 0; i < data.rows(); ++i) {
    Exact z = theta.back();
    for (size_t j = 0; j < data.columns(); ++j) z += Exact{theta[j]} * data.features(i, j);
    const Exact s = data.weights.empty() ? 1 : data.weights[i];
    loss += s * loss_terms(options.loss, z, data.targets[i]).value;
    weight += s;
  }
  Exact penalty = 0;
  for (size_t j = 0; j < data.columns(); ++j) {
    penalty += options.l1 * std::abs(Exact{theta[j]}) + options.l2 * Exact{theta[j]} * theta[j] / 2;
  }
  return loss / weight + penalty;
}

/// A column's weighted mean and population deviation, by two passes.
template <class T>
std::pair<Exact, Exact> moments_of(const Data<T>& data, size_t column) {
  const auto mean_of = [&](auto term) {
    Exact sum = 0;
    Exact weight = 0;
    for (size_t i = 0; i < data.rows(); ++i) {
      const Exact s = data.weights.empty() ? 1 : data.weights[i];
      sum += s * term(Exact{data.features(i, column)});
      weight += s;
    }
    return sum / weight;
  };
  const Exact mean = mean_of([](Exact x) { return x; });
  return {mean, std::sqrt(mean_of([&](Exact x) { return (x - mean) * (x - mean); }))};
}

/// Options that run a rule for exactly so many epochs.
inline Options epochs_of(size_t epochs, const Rule& rule, size_t batch_size,
                         std::optional<double> rate = {}) {
  return {.optimizer = optimizer_of(rule),
          .learning_rate = rate,
          .batch_size = batch_size,
          .max_epochs = epochs,
          .tolerance = 0};
}

}  // namespace descent::test
