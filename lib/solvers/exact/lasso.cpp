#include "solvers/exact/lasso.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "linalg/updatable_qr.hpp"

// Coordinate descent finds which parameters rest at a corner, but crawls along correlated columns.
// An active-set method then finishes exactly, in a finite number of steps.

namespace descent::detail {
namespace {

class LassoSolver {
 public:
  LassoSolver(const LassoModel& model, ConstSpan theta, ConstSpan gradient,
              FunctionRef<void()> poll)
      : model_(model),
        l1_(model.penalty.l1()),
        gradient_(gradient),
        poll_(poll),
        point_(theta.begin(), theta.end()),
        residual_(theta.size()),
        curvatures_(theta.size()) {
    for (std::size_t j = 0; j < theta.size(); ++j) curvatures_[j] = dot(column(j), column(j));
  }

  [[nodiscard]] const Vector& point() const { return point_; }
  [[nodiscard]] const Vector& residual() const { return residual_; }

  /// Returns whether it converged, in less time than the active-set method would take to start.
  bool descend_by_coordinates() {
    constexpr std::size_t window = 8;  // Sweeps over which the pace is measured.
    double earlier = 0;
    bool settled = false;
    for (std::size_t sweeps = 0;; ++sweeps) {
      poll_();
      // Those at corners seldom move after the first sweeps, so they are visited only now and then,
      // and last.
      const bool all = sweeps < 2 || sweeps % window == 0 || settled;
      const auto [change, rounding] = sweep(all);
      settled = change <= rounding;
      if (settled && all) return true;
      if (settled) continue;
      if (sweeps % window != 0) continue;
      double support = 0;
      for (std::size_t j = 0; j < point_.size(); ++j) support += at_corner(j) ? 0 : 1;
      const double left = window * std::log(change / rounding) / std::log(earlier / change);
      if (sweeps != 0 &&
          !(left > 0 && left < 2 * support && static_cast<double>(sweeps) < 4 * support))
        return false;
      earlier = change;
    }
  }

  /// Takes Newton's step on the free parameters as far as the first that reaches a corner, and at
  /// their minimum frees the parameter that would gain most.
  void finish_by_active_set() {
    UpdatableQr qr(point_.size());
    std::vector<bool> barred = model_.held;
    for (std::size_t j = 0; j < point_.size(); ++j) {
      if (!barred[j] && !at_corner(j)) activate(j, 0, qr);
    }
    // The method ends by itself in exact arithmetic, typically within twice the size.
    for (std::size_t rounds = 0; rounds < 100 + 20 * point_.size(); ++rounds) {
      poll_();
      const auto [blocker, length] = newton_step(qr);
      if (blocker < active_.size()) {
        // One that cannot leave its corner was freed by rounding, and would be freed again.
        if (length == 0) barred[active_[blocker].index] = true;
        active_.erase(active_.begin() + static_cast<std::ptrdiff_t>(blocker));
        qr.erase(blocker);
        continue;
      }
      const std::size_t worst = most_violated(barred);
      if (worst == point_.size()) return;
      activate(worst, -slope(worst), qr);
    }
  }

 private:
  /// A free parameter, and the corners between which its penalty is a straight line.
  struct Active {
    std::size_t index;
    double sign;
    double least;
    double most;
  };

  [[nodiscard]] bool at_corner(std::size_t j) const {
    return model_.penalty.at_corner(j, point_[j]);
  }

  [[nodiscard]] ConstSpan column(std::size_t j) const { return {model_.root[j], j + 1}; }
  [[nodiscard]] double slope(std::size_t j) const {
    return gradient_[j] + dot(column(j), residual_);
  }

  /// Returns the sum of its moves' squared effects, and what rounding would make that.
  std::pair<double, double> sweep(bool with_corners) {
    constexpr double rounding = 16 * std::numeric_limits<double>::epsilon();
    double change = 0;
    double size = 0;
    for (std::size_t j = 0; j < point_.size(); ++j) {
      if (model_.held[j] || (!with_corners && at_corner(j))) continue;
      const double next =
          model_.penalty.proximal(j, curvatures_[j] * point_[j] - slope(j), curvatures_[j]);
      const double move = next - std::exchange(point_[j], next);
      if (move != 0) axpy(move, column(j), residual_);
      change += move * curvatures_[j] * move;
      size += next * curvatures_[j] * next;
    }
    return {change, rounding * rounding * size};
  }

  void activate(std::size_t j, double direction, UpdatableQr& qr) {
    poll_();
    Active active{j, std::copysign(1, point_[j] != 0 ? point_[j] : direction),
                  model_.penalty.lower(j), model_.penalty.upper(j)};
    if (l1_[j] > 0 && active.sign > 0) active.least = std::max(active.least, 0.0);
    if (l1_[j] > 0 && active.sign < 0) active.most = std::min(active.most, 0.0);
    active_.push_back(active);
    qr.append(column(j));
  }

  /// Returns the place in the active set of the parameter that stopped it, if any, and its length.
  std::pair<std::size_t, double> newton_step(const UpdatableQr& qr) {
    Vector effect(active_.size());
    for (std::size_t a = 0; a < active_.size(); ++a) {
      effect[a] = -slope(active_[a].index) - l1_[active_[a].index] * active_[a].sign;
    }
    qr.solve_transposed(effect);
    Vector step = effect;
    qr.solve(step);

    std::size_t blocker = active_.size();
    double length = 1;
    const auto corner = [&](std::size_t a) {
      return step[a] < 0 ? active_[a].least : active_[a].most;
    };
    for (std::size_t a = 0; a < active_.size(); ++a) {
      const double reach = std::abs((corner(a) - point_[active_[a].index]) / step[a]);
      if (!(reach <= length)) continue;
      blocker = a;
      length = reach;
    }
    for (std::size_t a = 0; a < active_.size(); ++a) {
      double& value = point_[active_[a].index];
      value = a == blocker
                  ? corner(a)
                  : std::clamp(value + length * step[a], active_[a].least, active_[a].most);
    }
    // Through Q, since the columns' own sum would cancel its digits.
    qr.add_product(length, effect, residual_);
    return {blocker, length};
  }

  /// The size if there is none.
  [[nodiscard]] std::size_t most_violated(std::vector<bool> skipped) const {
    for (const Active& active : active_) skipped[active.index] = true;
    std::size_t worst = point_.size();
    double most = 0;
    for (std::size_t j = 0; j < point_.size(); ++j) {
      if (skipped[j]) continue;
      const double curvature = curvatures_[j];
      const double next = model_.penalty.proximal(j, curvature * point_[j] - slope(j), curvature);
      const double effect = std::abs(next - point_[j]) * std::sqrt(curvature);
      if (effect > most) worst = j;
      most = std::max(most, effect);
    }
    return worst;
  }

  const LassoModel& model_;
  ConstSpan l1_;
  ConstSpan gradient_;
  FunctionRef<void()> poll_;
  Vector point_;
  Vector residual_;  ///< Aᵀ d.
  Vector curvatures_;
  std::vector<Active> active_;
};

}  // namespace

double lasso_step(const LassoModel& model, ConstSpan theta, ConstSpan gradient, Span step,
                  FunctionRef<void()> poll) {
  LassoSolver solver(model, theta, gradient, poll);
  if (!solver.descend_by_coordinates() || !model.well_scaled) solver.finish_by_active_set();

  const double curved = dot(solver.residual(), solver.residual()) / 2;
  double fall = -curved;
  for (std::size_t j = 0; j < step.size(); ++j) {
    step[j] = solver.point()[j] - theta[j];
    fall -= gradient[j] * step[j] + model.penalty.l1_change(j, theta[j], solver.point()[j]);
  }
  return std::max(fall, curved);  // It is never less in exact arithmetic.
}

}  // namespace descent::detail
