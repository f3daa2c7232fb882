#pragma once

#include <cstddef>
#include <descent/matrix.hpp>
#include <span>

#include "runtime/archive.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

/// A linear model with the inverse of its curvature, both kept up to date row by row, in double.
///
/// The curvature is about the rows' running means, so the intercept's part is one number. The rest
/// is U D Uᵀ with U unit upper triangular, or only the diagonal D. A column whose D is 0 is fixed.
class RecursiveFit {
 public:
  RecursiveFit(std::size_t columns, bool diagonal);

  [[nodiscard]] std::size_t columns() const { return state_.columns; }
  [[nodiscard]] bool diagonal() const { return state_.triangle == nullptr; }
  [[nodiscard]] double coefficient(std::size_t j) const { return coefficients_[j]; }
  [[nodiscard]] std::span<double> coefficients() { return coefficients_; }
  [[nodiscard]] std::span<double> means() { return means_; }
  [[nodiscard]] std::span<double> variances() { return variances_; }  ///< D.
  [[nodiscard]] std::span<double> ceilings() { return ceilings_; }    ///< On D.

  /// Column j of U, down to the diagonal.
  [[nodiscard]] std::span<double> triangle_column(std::size_t j);

  /// Makes a column independent of the others, and gives it this D.
  void reset_column(std::size_t j, double variance);

  template <Real T>
  [[nodiscard]] double margin(const T* row) const {
    return kernels_of<T>(table_).widened_dot(row, coefficients_.data(), columns()) + intercept;
  }

  /// Finds a row's margin and xᵀPx, and keeps what `correct` needs. The fit does not change.
  template <Real T>
  Projection project(const T* row) {
    const Projection found = kernels_of<T>(table_).project(state_, row);
    return {found.margin + intercept, found.variance + intercept_variance};
  }

  /// After project, in the diagonal form: how the row's margin would differ had every step been
  /// longer.
  [[nodiscard]] double trend() const {
    return table_.for_double.widened_dot(centred_.data(), trends_.data(), columns()) +
           intercept_trend_;
  }

  /// After project: what the columns before j leave unexplained of the row's value in it.
  [[nodiscard]] double unexplained(std::size_t j) const { return whitened_[j]; }

  /// After project: θ += step × P x, and the curvature gains information × x xᵀ. P is then
  /// multiplied by `growth`.
  void correct(double step, double information, double growth) {
    apply({.step = step, .information = information, .growth = growth});
  }

  /// The same for the diagonal form, whose trends take a step of their own.
  void correct_diagonal(double step, double trend_step, double information, double growth,
                        const Shrinkage* shrinkage) {
    intercept_trend_ += trend_step * intercept_variance;
    apply({.step = step,
           .trend_step = trend_step,
           .information = information,
           .growth = growth,
           .shrinkage = shrinkage});
  }

  /// Adds weight × θ[j]² / 2 to the objective. With `moves` false, only the curvature learns of it.
  void penalise(std::size_t j, double weight, bool moves);

  /// Writes the coefficients, and returns the intercept.
  template <Real T>
  [[nodiscard]] T snapshot(std::span<T> coefficients) const;

  void transfer_model(Archive& archive);
  void transfer_curvature(Archive& archive);

  double intercept = 0;
  double intercept_variance = 0;  ///< At the means.

 private:
  void apply(Correction by) {
    by.base = 1 + by.information * intercept_variance;
    by.base_inverse = 1 / by.base;
    by.mean_share = by.information * intercept_variance * by.base_inverse;
    intercept += by.step * intercept_variance - table_.correct(state_, by);
    intercept_variance *= by.growth * by.base_inverse;
  }

  const KernelTable& table_ = active_table();
  Buffer<double> coefficients_;
  Buffer<double> means_;
  Buffer<double> variances_;
  Buffer<double> ceilings_;
  Buffer<double> triangle_;
  Buffer<double> centred_;
  Buffer<double> whitened_;
  Buffer<double> multipliers_;
  Buffer<double> trends_;
  double intercept_trend_ = 0;
  Recursion state_;
};

}  // namespace descent::detail
