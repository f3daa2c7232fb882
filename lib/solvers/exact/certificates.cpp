#include "solvers/exact/certificates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "runtime/threads.hpp"

namespace descent::detail {
namespace {

/// What a scan gathers: two maxima, which start at 0, and a sum.
struct ScanTotals {
  std::array<double, 2> most{};
  double sum = 0;

  void raise(std::size_t which, double value) {
    if (!(value <= most[which])) most[which] = std::isnan(value) ? HUGE_VAL : value;
  }
};

/// What a scan knows of a row beside its margins.
struct ScannedRow {
  double target;
  double offset;
  double share;  ///< Of all the weight.
};

/// Calls visit(margins, row, totals) for each row with weight, where the margins are those of each
/// of `points`, with no offset. One pass.
template <Real T, std::size_t N, class Visit>
ScanTotals scan_margins(Problem<T>& problem, const std::array<ConstSpan, N>& points, Visit visit) {
  problem.poll();
  std::array<std::vector<T>, N> slopes;
  std::array<LinearPredictor<T>, N> predictors;
  for (std::size_t k = 0; k < N; ++k) {
    predictors[k] = problem.predictors(points[k]).front();
    slopes[k].assign(predictors[k].slopes, predictors[k].slopes + problem.size());
    predictors[k].slopes = slopes[k].data();
  }

  constexpr std::size_t height = 1024;  // Rows whose margins stay in the first cache.
  const double share = problem.statistics().weight_scale / problem.statistics().total_weight;
  std::vector<ScanTotals> parts(most_slices);
  Rows<T>& rows = problem.data().rows();
  rows.for_each([&](const RowBlock<T>& block, auto) {
    const Slices slices(block.rows(), N * block.x->row_bytes() + 32 * sizeof(T));
    parallel_for(slices.tasks(), problem.data().threads(), [&](std::size_t slice, auto) {
      std::array<T, N * height> z;
      ScanTotals own = parts[slice];
      for (std::size_t done = 0; done < slices.size(slice); done += height) {
        const RowBlock<T> tile =
            block.slice(slices.first(slice) + done, std::min(height, slices.size(slice) - done));
        tile.x->margins(tile.range, predictors, z.data(), height);
        for (std::size_t i = 0; i < tile.rows(); ++i) {
          const double weight = tile.weights.empty() ? 1 : tile.weights[i];
          if (weight == 0) continue;
          std::array<double, N> margins{};
          for (std::size_t k = 0; k < N; ++k) margins[k] = z[k * height + i];
          visit(margins,
                ScannedRow{tile.targets[i], tile.offsets.empty() ? 0 : tile.offsets[i],
                           weight * share},
                own);
        }
      }
      parts[slice] = own;
    });
  });

  ScanTotals all;
  for (const ScanTotals& part : parts) {
    all.raise(0, part.most[0]);
    all.raise(1, part.most[1]);
    all.sum += part.sum;
  }
  rows.max_over_ranks(all.most);
  rows.sum_over_ranks({&all.sum, 1});
  return all;
}

}  // namespace

Vector projection(ConstSpan x, std::vector<Vector> vectors) {
  Vector part(x.size());
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    Vector& unit = vectors[k];
    for (std::size_t i = 0; i < k; ++i) axpy(-dot(vectors[i], unit), vectors[i], unit);
    const double length = std::sqrt(dot(unit, unit));
    for (double& value : unit) value /= length;
    axpy(dot(unit, x), unit, part);
  }
  return part;
}

// No square in a column exceeds the sum of them all.
template <Real T>
double margin_bound(const Problem<T>& problem, ConstSpan theta) {
  if (problem.statistics().weighted) return HUGE_VAL;
  double total = 0;
  for (std::size_t j = 0; j < theta.size(); ++j) {
    total += std::abs(theta[j]) * std::sqrt(problem.mean_squares()[j]);
  }
  return total * std::sqrt(static_cast<double>(problem.statistics().rows));
}

template <Real T>
double gradient_noise(const Problem<T>& problem, double value) {
  return std::numeric_limits<T>::epsilon() * problem.margin_spread(value) *
         problem.curvature(value);
}

// The dual point is the rows' own slopes times s. The loss's part of the gap is then at most
// (1 − s) times the loss, by convexity, and the penalty's part is a sum over the parameters.
template <Real T>
double duality_gap(const Problem<T>& problem, ConstSpan theta, ConstSpan gradient, double value,
                   double gradient_noise) {
  const Penalty& penalty = problem.penalty();
  if (!penalty.any()) return value;
  const double loss = std::max(0.0, value - penalty.value(theta));
  // Levelling the intercept's slope shifts each other slope by at most this, in a column's units.
  // A quadratic loss can level it by one change to every row's slope, which only a mean feels.
  const ParameterShape shape = problem.shape();
  double shift = 0;
  for (std::size_t k = 0; k < shape.outputs; ++k) shift += std::abs(gradient[shape.intercept(k)]);
  shift += gradient_noise;
  const bool even = problem.properties().quadratic;
  const auto error = [&](std::size_t column) {
    return (even ? gradient_noise : shift) * std::sqrt(problem.mean_squares()[column]) +
           (even ? shift * std::abs(problem.scaled_mean(column)) : 0);
  };
  const auto loss_slope = [&](std::size_t j) { return gradient[j] - penalty.l2()[j] * theta[j]; };
  const auto gap_with = [&](double s) {
    double gap =
        loss * (even ? (1 - s) * (1 - s) : 1 - s) + shift * shift / problem.curvature(loss);
    for (std::size_t column = 0; column < shape.features && !(gap > value); ++column) {
      const double slack = error(column);
      for (std::size_t j = column; j < theta.size(); j += shape.per_output()) {
        const auto share = [&](double sign) {
          return penalty.fenchel_gap(j, theta[j], s * (loss_slope(j) + sign * slack));
        };
        // With no corner, the worse end is the one farther from a level gradient.
        gap += penalty.has_corners() ? std::max(share(-1), share(1))
                                     : share(std::copysign(1, gradient[j]));
      }
    }
    return gap;
  };
  const double gap =
      penalty.has_l2() || penalty.has_bounds() ? std::min(value, gap_with(1)) : value;
  if (!penalty.has_l1()) return gap;
  double s = 1;
  for (std::size_t column = 0; column < shape.features; ++column) {
    for (std::size_t j = column; j < theta.size(); j += shape.per_output()) {
      // Only a pull towards an open end must be held within the penalty.
      const double size = std::max(std::isinf(penalty.lower(j)) ? loss_slope(j) : -HUGE_VAL,
                                   std::isinf(penalty.upper(j)) ? -loss_slope(j) : -HUGE_VAL) +
                          error(column);
      if (size > 0) s = std::min(s, penalty.l1()[j] / size);
    }
  }
  return std::min(gap, gap_with(s * (1 - 4 * std::numeric_limits<double>::epsilon())));
}

// A row's curvature changes by at most the exponential of its margin's change. If no margin moves
// by more than a half, the slopes that the step predicts are a feasible dual point.
template <Real T>
bool decrement_proves(Problem<T>& problem, const NewtonStep& newton, double allowed) {
  const auto proves = [&](double drift, double move) {
    return std::exp(drift) * newton.decrement <= allowed && std::exp(drift) * move <= 0.5;
  };
  if (!proves(0, 0)) return false;

  if (!problem.properties().transcendental) return true;

  Vector drift(newton.theta.begin(), newton.theta.end());
  axpy(-1, newton.measured_at, drift);
  // The gradient's rounding can hide that a row is still running away. In one row's margin it is
  // magnified by √rows, and by the Hessian's conditioning, until at 1,000 a centre is moved.
  const double epsilon = may_run_away(problem) ? std::numeric_limits<T>::epsilon() : 0;
  const double unseen = std::min(newton.conditioning, 1000.0) * epsilon *
                        std::sqrt(static_cast<double>(problem.statistics().rows));
  if (proves(margin_bound(problem, drift), margin_bound(problem, newton.step) + unseen))
    return true;

  // Otherwise a row whose slope is near that rounding needs a Hessian from nearby.
  const double hidden = epsilon > 0 ? -0.75 * std::log(epsilon) : HUGE_VAL;
  const double length = problem.family().escape_length();
  const auto visit = [&](const auto& z, const ScannedRow& row, ScanTotals& totals) {
    const auto has_run = [&](double margin, double limit) {
      return std::abs(margin) > limit * length &&
             problem.family().escape_direction(row.target) * margin > 0;
    };
    // A saturated row gave the Hessian nothing to lose.
    if (has_run(z[0] + row.offset, saturation<T>)) return;
    const bool lost = std::abs(z[1]) > 1 && has_run(z[0] + z[1] + row.offset, hidden);
    totals.raise(0, lost ? HUGE_VAL : std::abs(z[1]));
    totals.raise(1, std::abs(z[2]));
  };
  const ScanTotals found = scan_margins(
      problem, std::array<ConstSpan, 3>{newton.measured_at, drift, newton.step}, visit);
  return proves(found.most[0], found.most[1]);
}

bool is_separable(const Family& family, double share) {
  return family.properties().classifies && share >= 0.5 - 1e-9;  // Weights are rounded.
}

// The rounded loss's slopes are a point of the true loss's dual problem. Each row then adds its
// loss, less its slope times its distance from the kink, which is zero unless it is on the curve.
template <Real T>
double rounding_gap(Problem<T>& rounded, ConstSpan theta) {
  const double width = rounded.family().corner().value_or(0);
  const auto add = [&](const auto& z, const ScannedRow& row, ScanTotals& totals) {
    const auto [margin, left, right] =
        rounded.family().kink(row.target - rounded.spec().target_centre);
    const double distance = z[0] + row.offset - margin;
    const double slope = std::clamp(distance / width, left, right);
    totals.sum += row.share * distance * ((distance < 0 ? left : right) - slope);
  };
  return scan_margins(rounded, std::array{theta}, add).sum;
}

template <Real T>
bool hangs_on_hinge(Problem<T>& problem, ConstSpan theta, double most_depth) {
  const auto count = [&](const auto& z, const ScannedRow& row, ScanTotals& totals) {
    if (std::abs(z[0] + row.offset - problem.family().kink(row.target).margin) <= most_depth)
      ++totals.sum;
  };
  return scan_margins(problem, std::array{theta}, count).sum != 0;
}

bool is_hinged(const Family& family) {
  return family.properties().piecewise && family.properties().classifies;
}

bool has_escapes(const Family& family) {
  return family.escape_direction(family.domain().least) != 0;
}

template <Real T>
bool classifies_every_row(Problem<T>& problem, ConstSpan theta) {
  const auto count_wrong = [&](const auto& z, const ScannedRow& row, ScanTotals& totals) {
    if (!(problem.family().escape_direction(row.target) * z[0] > 0)) ++totals.sum;
  };
  return scan_margins(problem, std::array{theta}, count_wrong).sum == 0;
}

template <Real T>
std::optional<Recession> follow_recession(Problem<T>& problem, ConstSpan wanted, Span theta) {
  constexpr double rounding = 1e-6;  // In margins, of which the direction's are 20 to thousands.
  const double far_enough =
      40 * problem.family().escape_length();  // e⁻⁴⁰ is below double's epsilon.
  Vector direction(wanted.begin(), wanted.end());
  for (std::size_t j = 0; j < direction.size(); ++j) {
    if (!problem.penalty().lets_run(j, direction[j])) direction[j] = 0;
  }
  Vector rest(theta.begin(), theta.end());
  axpy(-1, direction, rest);
  const ScanTotals found =
      scan_margins(problem, std::array<ConstSpan, 2>{direction, rest},
                   [&](const std::array<double, 2>& z, const ScannedRow& row, ScanTotals& totals) {
                     const int escape = problem.family().escape_direction(row.target);
                     const double gain = escape * z[0];
                     totals.raise(0, escape == 0 ? std::abs(z[0]) : -gain);
                     if (gain <= rounding) return;
                     totals.raise(1, (far_enough - escape * (z[1] + row.offset)) / gain);
                     totals.sum += row.share;
                   });
  if (found.most[0] > rounding || found.sum == 0) return std::nullopt;

  Recession recession{.features = {}, .share = found.sum};
  for (std::size_t j = 0; j < theta.size(); ++j) {
    theta[j] = rest[j] + found.most[1] * direction[j];
    const double effect = std::abs(direction[j]) * std::sqrt(problem.mean_squares()[j]);
    if (j + 1 < theta.size() && effect > rounding) recession.features.push_back(j);
  }
  return recession;
}

template <Real T>
std::optional<Recession> follow_flat_columns(Problem<T>& problem, ConstSpan diagonal, Span theta) {
  if (!may_run_away(problem)) return std::nullopt;

  Vector flat(theta.size());
  for (std::size_t j = 0; j < flat.size(); ++j) flat[j] = diagonal[j] == 0 ? theta[j] : 0;
  if (dot(flat, flat) == 0) return std::nullopt;
  if (auto recession = follow_recession(problem, flat, theta)) return recession;

  // A coefficient may mostly make up for another column's offset, and so point the wrong way. Each
  // column's covariance with the target points the way that its own rows run.
  Vector slopes(theta.size());
  problem.guess_null_gradient(slopes);
  for (std::size_t j = 0; j + 1 < flat.size(); ++j) flat[j] = std::copysign(flat[j], -slopes[j]);
  flat.back() = 0;
  return follow_recession(problem, flat, theta);
}

template std::optional<Recession> follow_flat_columns(Problem<float>&, ConstSpan, Span);
template std::optional<Recession> follow_flat_columns(Problem<double>&, ConstSpan, Span);
template bool hangs_on_hinge(Problem<float>&, ConstSpan, double);
template bool hangs_on_hinge(Problem<double>&, ConstSpan, double);
template double rounding_gap(Problem<double>&, ConstSpan);
template double margin_bound(const Problem<float>&, ConstSpan);
template double margin_bound(const Problem<double>&, ConstSpan);
template double gradient_noise(const Problem<float>&, double);
template double gradient_noise(const Problem<double>&, double);
template double duality_gap(const Problem<float>&, ConstSpan, ConstSpan, double, double);
template double duality_gap(const Problem<double>&, ConstSpan, ConstSpan, double, double);
template bool decrement_proves(Problem<float>&, const NewtonStep&, double);
template bool decrement_proves(Problem<double>&, const NewtonStep&, double);
template bool classifies_every_row(Problem<float>&, ConstSpan);
template bool classifies_every_row(Problem<double>&, ConstSpan);
template std::optional<Recession> follow_recession(Problem<float>&, ConstSpan, Span);
template std::optional<Recession> follow_recession(Problem<double>&, ConstSpan, Span);

}  // namespace descent::detail
