#pragma once

#include <descent/options.hpp>
#include <optional>

#include "solvers/online/beliefs.hpp"
#include "solvers/online/early_centres.hpp"
#include "solvers/online/implicit_step.hpp"
#include "solvers/online/sparse_learner.hpp"
#include "solvers/stochastic/rates.hpp"

namespace descent::detail {

/// The learner for wide sparse rows when no rate is given: assumed-density filtering with an
/// independent normal belief in each coefficient, as in AdPredictor (Graepel et al., 2010). That is
/// a Kalman filter which drops its covariances after each row.
template <Real T>
class SparseFilter final : public SparseLearner<T> {
 public:
  using SparseLearner<T>::learn;
  using SparseLearner<T>::margin;

  /// The options must outlive it.
  SparseFilter(std::size_t columns, const Options& options);

  void learn(const Data<T>& chunk, std::uint64_t index) override;
  void take_curvature(const Data<T>& rows) override;
  [[nodiscard]] bool diverged() const override { return false; }
  [[nodiscard]] T margin(const MatrixView<T>& one_row) const override;
  void snapshot(std::span<T> coefficients, std::span<T> intercepts) const override;
  void transfer(Archive& archive) override;
  void resume(std::uint64_t /*rows*/) override { centres_.resume(); }

 private:
  using Row = std::span<const Entry>;

  /// At the centres. It has no penalty, and its scale is known.
  struct Intercept {
    double value = 0;
    double curvature = 0;  ///< This and the prior are for rows of weight 1 until the first comes.
    double prior = 0;
  };

  [[nodiscard]] double coefficient(std::size_t column) const;
  [[nodiscard]] double margin_of(Row row) const;
  void learn_row(const Data<T>& chunk, std::size_t i, double share);
  Row centred(std::span<Entry> row);
  void sight(Row row, double weight);
  [[nodiscard]] double kept_since(double last_step, std::size_t entries) const;
  Projection project(Row row, double weight);
  void correct(Row row, const RowEffect& effect, double row_variance, double share);
  [[nodiscard]] double intercept_variance() const;

  const Options& options_;
  double intercept_prior_variance_;
  std::optional<Rates> schedule_;
  Buffer<Entry> entries_;     ///< Of the row at hand.
  Buffer<double> variances_;  ///< What each of them adds to its margin's.
  bool holding_ = false;      ///< Whether only the curvature is being learnt.

  ImplicitStep step_;
  EarlyCentres centres_;
  Beliefs beliefs_;
  Intercept intercept_;
  double trusted_rows_ = 0;  ///< What the starting model is worth.
  double steps_ = 0;
  double news_ = 0;  ///< The last row's.
};

}  // namespace descent::detail
