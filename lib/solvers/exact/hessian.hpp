#pragma once

#include <optional>
#include <vector>

#include "linalg/basis.hpp"
#include "linalg/cholesky.hpp"
#include "objective/problem.hpp"

namespace descent::detail {

/// Pivots, as fractions of their diagonal entries.
template <Real T>
struct Pivot {
  /// Too few digits are left to use it as it is.
  static constexpr double weak = std::same_as<T, float> ? 2e-4 : 1e-7;

  /// A bound on its rounding.
  static constexpr double noise =
      (std::same_as<T, float> ? 4 : 64) * double{std::numeric_limits<T>::epsilon()};

  /// Too little above the rounding to steer by.
  static constexpr double lost = 64 * noise;
};

/// The objective's second derivatives as a dense matrix, factored in a basis that keeps its digits.
template <Real T>
class Hessian {
 public:
  /// Starts from XᵀX times `curvature`. That takes a pass unless the statistics have it, and a few
  /// more if columns are nearly dependent. `data_noise` is as in Goal.
  Hessian(Problem<T>& problem, double curvature, double data_noise);

  /// False if float has lost too many digits. Nothing else may then be called.
  [[nodiscard]] bool sound() const { return sound_; }

  /// Whether the columns themselves keep their digits, with no change of basis.
  [[nodiscard]] bool plain() const { return basis_.combinations().empty(); }

  /// Columns that those before them explain to within the data's rounding. No step moves them.
  [[nodiscard]] const std::vector<bool>& redundant() const { return redundant_; }
  [[nodiscard]] const Vector& diagonal() const { return diagonal_; }

  /// From XᵀX, the gradient where every row's prediction is `mean`, with any corner ignored.
  /// Returns false if that is not accurate enough.
  bool estimate_gradient(double mean, Span gradient) const;

  /// The objective at the least-squares solution that XᵀX gave, if both are so well determined
  /// that real residuals would not improve them.
  [[nodiscard]] std::optional<double> trusted_minimum(ConstSpan solution) const;

  /// As Problem::loss, and in the same pass measures the Hessian at θ. It must then be factored.
  double measure(ConstSpan theta, Span gradient);

  /// Moves the columns' centres if those cost the measurement digits. It must then be repeated.
  bool recentre(Span theta);

  void factor();

  /// Whether the last factor kept a weak pivot, which may be only the rounding of a zero.
  [[nodiscard]] bool doubtful() const { return weak_.size() > left_out_.size(); }

  /// In the last factor: the most curvature that a column has over the least that one has left.
  [[nodiscard]] double conditioning() const { return conditioning_; }

  /// Whether some direction had next to no curvature in the last factor.
  [[nodiscard]] bool faint() const;

  /// Replaces the columns whose pivots in the last factor were weak. It must then be measured
  /// again.
  void rebase();

  /// The directions that the last factor left out, since the rows that they move have no curvature.
  [[nodiscard]] std::vector<Vector> null_space() const;

  /// x = H⁻¹ x, with 0 for the columns left out. Not if the penalty has corners.
  void solve(Span x) const;

  /// If it has: a lower triangle A with H = A Aᵀ.
  [[nodiscard]] const Square& root() const { return root_; }

 private:
  void load_gram(double curvature);
  void find_dependent_columns(double curvature, double data_noise);
  [[nodiscard]] Vector column_noise(double data_noise);
  [[nodiscard]] Combination<double> remainder_of(std::size_t column) const;
  [[nodiscard]] double rounding_in_remainder(std::size_t column, ConstSpan noise) const;
  [[nodiscard]] bool relieves_others(std::size_t column, bool counting_l2) const;
  [[nodiscard]] bool rank_exhausted(std::size_t pivots) const;
  [[nodiscard]] Vector products_with_ones();
  void note_diagonal();
  [[nodiscard]] double inverse_norm() const;

  Problem<T>& problem_;
  Cholesky cholesky_;
  Basis basis_;
  bool sound_ = true;
  double conditioning_ = 1;
  bool centred_ = true;  ///< On the means, so that the intercept is no combination of the columns.
  std::vector<bool> redundant_;
  std::vector<std::size_t> weak_;      ///< The columns whose pivots in the last factor were weak,
  std::vector<std::size_t> left_out_;  ///< and those of them that it left out.
  Vector diagonal_;                    ///< In θ's coordinates.
  Square root_;

  double target_square_ = 0;
  Vector target_products_;
  Vector intercept_products_;
};

}  // namespace descent::detail
