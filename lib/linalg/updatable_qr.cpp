#include "linalg/updatable_qr.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace descent::detail {
namespace {

/// A Givens rotation.
struct Rotation {
  double cosine;
  double sine;

  void apply(double& a, double& b) const {
    const double first = cosine * a + sine * b;
    b = cosine * b - sine * a;
    a = first;
  }
};

}  // namespace

// By Gram and Schmidt's method, repeated while it cancels most of the column.
void UpdatableQr::append(ConstSpan column) {
  Vector rest(height_);
  std::ranges::copy(column, rest.begin());
  Vector shares(q_.size() + 1);
  double norm = std::sqrt(dot(rest, rest));
  const double least = std::max(norm * std::numeric_limits<double>::epsilon(), 1e-150);
  for (double before = HUGE_VAL; norm < before / 16 && norm > least;) {
    for (std::size_t k = 0; k < q_.size(); ++k) {
      const double share = dot(q_[k], rest);
      axpy(-share, q_[k], rest);
      shares[k] += share;
    }
    before = std::exchange(norm, std::sqrt(dot(rest, rest)));
  }
  shares.back() = std::max(norm, least);
  const double factor = norm > least ? 1 / norm : 0;
  for (double& value : rest) value *= factor;
  q_.push_back(std::move(rest));
  r_.push_back(std::move(shares));
}

void UpdatableQr::erase(std::size_t index) {
  r_.erase(r_.begin() + static_cast<std::ptrdiff_t>(index));
  for (std::size_t k = index; k < r_.size(); ++k) {
    const double norm = std::hypot(r_[k][k], r_[k][k + 1]);
    const Rotation rotation{r_[k][k] / norm, r_[k][k + 1] / norm};
    for (std::size_t j = k; j < r_.size(); ++j) rotation.apply(r_[j][k], r_[j][k + 1]);
    for (std::size_t i = 0; i < height_; ++i) rotation.apply(q_[k][i], q_[k + 1][i]);
    r_[k].pop_back();
  }
  q_.pop_back();
}

void UpdatableQr::solve(Span x) const {
  for (std::size_t k = r_.size(); k-- != 0;) {
    x[k] /= r_[k][k];
    axpy(-x[k], std::span(r_[k]).first(k), x);
  }
}

void UpdatableQr::solve_transposed(Span x) const {
  for (std::size_t k = 0; k < r_.size(); ++k)
    x[k] = (x[k] - dot(std::span(r_[k]).first(k), x)) / r_[k][k];
}

void UpdatableQr::add_product(double factor, ConstSpan x, Span y) const {
  for (std::size_t k = 0; k < q_.size(); ++k) axpy(factor * x[k], q_[k], y);
}

}  // namespace descent::detail
