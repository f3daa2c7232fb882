#include "solve/reference.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>

#include "support/checks.hpp"

namespace descent::test {
namespace {

using ExactVector = Eigen::Matrix<Exact, Eigen::Dynamic, 1>;
using ExactMatrix = Eigen::Matrix<Exact, Eigen::Dynamic, Eigen::Dynamic>;

struct Terms {
  Exact value;
  Exact slope;
  Exact curvature;
};

Terms terms_of(const Loss& loss, Exact z, Exact y) {
  const Exact r = z - y;
  if (const auto* huber = std::get_if<Huber>(&loss);
      huber != nullptr && std::abs(r) > huber->delta) {
    const Exact delta = huber->delta;
    return {delta * (std::abs(r) - delta / 2), std::copysign(delta, r),
            1e-4L * delta / std::abs(r)};
  }
  if (std::holds_alternative<Logistic>(loss)) {
    const Exact p = 1 / (1 + std::exp(-z));
    return {std::log1p(std::exp(y == 1 ? -z : z)), p - y, p * (1 - p)};
  }
  if (std::holds_alternative<Poisson>(loss)) {
    const Exact mean = std::exp(z);
    return {mean - y - (y > 0 ? y * (z - std::log(y)) : 0), mean - y, mean};
  }
  return {r * r / 2, r, 1};
}

/// The objective over centred columns and a last one for the intercept.
struct ExactProblem {
  const Options& options;
  ExactMatrix x;
  ExactVector y;
  ExactVector shares;

  [[nodiscard]] Exact value(const ExactVector& theta) const {
    const ExactVector z = x.lazyProduct(theta);
    const auto w = theta.head(theta.size() - 1);
    Exact total = options.l1 * w.cwiseAbs().sum() + options.l2 * w.squaredNorm() / 2;
    for (Eigen::Index i = 0; i < z.size(); ++i) {
      if (shares[i] > 0) total += shares[i] * terms_of(options.loss, z[i], y[i]).value;
    }
    return total;
  }

  /// Newton's step for the parameters that are not held at zero, with their signs fixed.
  [[nodiscard]] ExactVector step(const ExactVector& theta) const {
    const Eigen::Index size = theta.size();
    const ExactVector z = x.lazyProduct(theta);
    ExactVector slopes(z.size());
    ExactVector roots(z.size());
    for (Eigen::Index i = 0; i < z.size(); ++i) {
      const Terms terms = shares[i] > 0 ? terms_of(options.loss, z[i], y[i]) : Terms{};
      slopes[i] = shares[i] * terms.slope;
      roots[i] = std::sqrt(shares[i] * terms.curvature);
    }
    const ExactMatrix weighted = roots.asDiagonal() * x;
    ExactMatrix hessian = weighted.transpose().lazyProduct(weighted);
    ExactVector gradient = x.transpose().lazyProduct(slopes);

    ExactVector units = ExactVector::Zero(size);
    for (Eigen::Index j = 0; j < size; ++j) {
      const bool penalised = j + 1 < size;
      if (penalised) {
        hessian(j, j) += options.l2;
        gradient[j] += options.l2 * theta[j];
        if (theta[j] == 0 && std::abs(gradient[j]) <= options.l1) continue;
        gradient[j] += std::copysign(Exact{options.l1}, theta[j] == 0 ? -gradient[j] : theta[j]);
      }
      if (hessian(j, j) > 0) units[j] = 1 / std::sqrt(hessian(j, j));
    }
    ExactMatrix scaled = units.asDiagonal() * hessian * units.asDiagonal();
    scaled.diagonal().array() += 1e-17L;
    return -units.cwiseProduct(scaled.ldlt().solve(units.cwiseProduct(gradient)));
  }

  [[nodiscard]] Exact minimum(ExactVector theta) const {
    Exact least = value(theta);
    for (int iteration = 0; iteration < 20; ++iteration) {
      const ExactVector direction = step(theta);
      const Exact before = least;
      for (int halvings = 0; halvings < 30 && least == before; halvings += 1 + halvings / 2) {
        ExactVector trial = theta + std::ldexp(Exact{1}, -halvings) * direction;
        for (Eigen::Index j = 0; options.l1 > 0 && j + 1 < trial.size(); ++j) {
          if (trial[j] * theta[j] < 0) trial[j] = 0;
        }
        if (const Exact reached = value(trial); reached < least) {
          least = reached;
          theta = trial;
        }
      }
      if (least >= before * (1 - 1e-15L)) break;
    }
    return least;
  }
};

}  // namespace

template <Real T>
Standing assess(const Data<T>& data, const Options& options, const Model<T>& model) {
  const auto rows = static_cast<Eigen::Index>(data.rows());
  const auto columns = static_cast<Eigen::Index>(data.columns());
  ExactProblem problem{options, ExactMatrix(rows, columns + 1), ExactVector(rows),
                       ExactVector(rows)};
  ExactVector theta(columns + 1);
  ExactVector sizes = ExactVector::Constant(rows, std::abs(model.intercept));
  for (Eigen::Index i = 0; i < rows; ++i) {
    problem.y[i] = data.targets[i];
    problem.shares[i] = data.weights.empty() ? 1 : data.weights[i];
    problem.x(i, columns) = options.intercept ? 1 : 0;
  }
  problem.shares /= problem.shares.sum();

  theta[columns] = model.intercept;
  for (Eigen::Index j = 0; j < columns; ++j) {
    for (Eigen::Index i = 0; i < rows; ++i) problem.x(i, j) = data.features(i, j);
    theta[j] = model.coefficients[j];
    sizes += (problem.x.col(j) * theta[j]).cwiseAbs();
    // The median, since a far value's share of the mean would swamp the others.
    ExactVector sorted = problem.x.col(j);
    std::nth_element(sorted.begin(), sorted.begin() + rows / 2, sorted.end());
    const Exact centre = options.intercept ? sorted[rows / 2] : 0;
    problem.x.col(j).array() -= centre;
    theta[columns] += centre * theta[j];
  }

  const ExactVector z = problem.x.lazyProduct(theta);
  // Poisson's perfect fit may lie at infinity, and its terms cancel even in long double.
  Exact rounding = std::max(1e-17, std::pow(16 * std::numeric_limits<T>::epsilon(), 2)) *
                   problem.shares.dot(problem.y.cwiseAbs2()) *
                   std::holds_alternative<Poisson>(options.loss);
  for (Eigen::Index i = 0; i < rows; ++i) {
    const Exact error = 2 * std::numeric_limits<T>::epsilon() * sizes[i];
    const Terms terms = terms_of(options.loss, z[i], problem.y[i]);
    const Terms moved = terms_of(options.loss, z[i] + error, problem.y[i]);
    const Terms back = terms_of(options.loss, z[i] - error, problem.y[i]);
    const Exact steepest = std::max(moved.slope - terms.slope, terms.slope - back.slope);
    if (problem.shares[i] > 0) rounding += problem.shares[i] * steepest * error;
  }
  return {static_cast<double>(problem.value(theta)), static_cast<double>(problem.minimum(theta)),
          static_cast<double>(rounding)};
}

template Standing assess(const Data<float>&, const Options&, const Model<float>&);
template Standing assess(const Data<double>&, const Options&, const Model<double>&);

}  // namespace descent::test
