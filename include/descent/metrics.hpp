#pragma once

#include <cstddef>
#include <descent/cluster.hpp>
#include <descent/data.hpp>
#include <descent/model.hpp>
#include <optional>
#include <vector>

namespace descent {

/// How well a model predicts. Every mean is weighted.
struct Metrics {
  std::size_t rows = 0;
  double loss = 0;                ///< The mean of the model's own loss, without penalties.
  double mean_squared_error = 0;  ///< For Softmax, summed over the probabilities: Brier's score.
  std::optional<double> r_squared{};  ///< Unset when the target is constant, and for Softmax.
  std::optional<double> accuracy{};   ///< For a classifier.
  std::optional<double> log_loss{};   ///< For a classifier that predicts probabilities.
  std::optional<double> deviance{};   ///< The mean deviance, for a likelihood.
  /// For a classifier: confusion[a][b] is the weight of the rows of class a that it put in class b.
  /// A proportion is so much of a row of each class. It is empty past 1,024 classes.
  std::vector<std::vector<double>> confusion{};
};

/// Gathers Metrics over chunks, in memory that does not grow.
template <Real T>
class Scorer {
 public:
  /// `threads` is as in Options.
  explicit Scorer(Model<T> model, std::size_t threads = 0);

  /// Reads the chunk once. Throws Error on bad data, with a row counted within the chunk.
  void add(const Data<T>& chunk);

  /// Over all chunks, and all ranks of `cluster` if given. Throws Error if no row had weight.
  [[nodiscard]] Metrics metrics(Cluster* cluster = nullptr) const;

 private:
  Model<T> model_;
  std::size_t threads_;
  std::size_t rows_ = 0;
  double pivot_ = 0;
  std::vector<double> sums_;
};

/// Scores a model in one pass. Throws Error on bad data.
template <Real T>
[[nodiscard]] Metrics evaluate(const Model<T>& model, const Data<T>& data,
                               std::size_t threads = 0) {
  Scorer<T> scorer(model, threads);
  scorer.add(data);
  return scorer.metrics();
}

}  // namespace descent
