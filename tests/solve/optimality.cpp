#include "solve/optimality.hpp"

#include "objective/family.hpp"
#include "support/examples.hpp"
#include "support/reference.hpp"

namespace descent::test {
namespace {

using Exacts = std::vector<Exact>;

template <Real T>
Exacts shares_of(const Data<T>& data) {
  Exacts shares(data.rows(), 1);
  std::ranges::copy(data.weights, shares.begin());
  Exact total = 0;
  for (const Exact share : shares) total += share;
  for (Exact& share : shares) share /= total;
  return shares;
}

/// Each row's margin, and how far rounding the model may have moved it.
template <Real T>
std::pair<Exacts, Exacts> margins_of(const Data<T>& data, const Model<T>& model) {
  Exacts z(data.rows(), model.intercept);
  Exacts errors(data.rows(), 4 * epsilon<T> * std::abs(model.intercept));
  for (std::size_t i = 0; i < data.offsets.size(); ++i) {
    z[i] += data.offsets[i];
    errors[i] += 4 * epsilon<T> * std::abs(data.offsets[i]);
  }
  for (std::size_t j = 0; j < data.columns(); ++j) {
    for (std::size_t i = 0; model.coefficients[j] != 0 && i < data.rows(); ++i) {
      const Exact term = Exact{model.coefficients[j]} * data.features(i, j);
      z[i] += term;
      errors[i] += 4 * epsilon<T> * std::abs(term);
    }
  }
  return {z, errors};
}

int escape_of(const Options& options, Exact target) {
  if (std::holds_alternative<Logistic>(options.loss)) return int{target == 1} - int{target == 0};
  const bool counts = std::holds_alternative<Poisson>(options.loss) ||
                      std::holds_alternative<Tweedie>(options.loss);
  return counts && target == 0 ? -1 : 0;
}

/// One parameter's penalties and bounds, as the manual states them.
struct OwnPenalty {
  Exact l1 = 0;
  Exact l2 = 0;
  Exact lower = -HUGE_VALL;
  Exact upper = HUGE_VALL;

  [[nodiscard]] Exact at(Exact w) const { return l1 * std::abs(w) + l2 * w * w / 2; }
};

template <Real T>
OwnPenalty penalty_of(const Data<T>& data, const Options& options, std::size_t j) {
  if (j == data.columns()) return {};
  const Exact factor = options.penalty_factors.empty() ? 1 : options.penalty_factors[j];
  const Exact unit = options.penalty_units == PenaltyUnits::raw ? 1 : moments_of(data, j).second;
  const auto bound = [&](const std::vector<double>& all, Exact none) -> Exact {
    return all.empty() ? none : static_cast<T>(all[j % all.size()]);
  };
  return {options.l1 * factor * unit, options.l2 * factor * unit * unit,
          bound(options.lower, -HUGE_VALL), bound(options.upper, HUGE_VALL)};
}

Exact exact_dot(const Exacts& a, const Exacts& b) {
  Exact total = 0;
  for (std::size_t j = 0; j < a.size(); ++j) total += a[j] * b[j];
  return total;
}

/// Removes its parts along orthonormal vectors, twice for accuracy.
void orthogonalise(Exacts& vector, const std::vector<Exacts>& basis) {
  for (std::size_t k = 0; k < 2 * basis.size(); ++k) {
    const Exacts& unit = basis[k % basis.size()];
    const Exact share = exact_dot(unit, vector);
    for (std::size_t j = 0; j < vector.size(); ++j) vector[j] -= share * unit[j];
  }
}

}  // namespace

template <Real T>
double worst_residual(const Data<T>& data, const Options& options, const Result<T>& result,
                      double gap) {
  const Exacts shares = shares_of(data);
  const auto [z, errors] = margins_of(data, result.model);
  Exacts slopes(z.size());
  Exacts curvatures(z.size());
  Exacts slope_errors(z.size());
  // A row that only infinity fits, and that nearly is fitted, is a wall: its curvature may vanish.
  std::vector<bool> walls(z.size());
  const auto* tweedie = std::get_if<Tweedie>(&options.loss);
  const Exact wall = -std::log(gap) / (tweedie == nullptr ? 1 : 2 - tweedie->power);
  // Past this an exponential leaves the range of long double.
  const Exact widest = detail::properties_of(options.loss).identity_link ? HUGE_VALL : 5000;
  for (std::size_t i = 0; i < z.size(); ++i) {
    if (shares[i] == 0) continue;
    const auto terms = [&](Exact margin) {
      return loss_terms(options.loss, std::clamp(margin, -widest, widest), data.targets[i]);
    };
    const Exact error = errors[i] + 4 * epsilon<T> * (1 + std::abs(z[i]));
    const Exact above = terms(z[i] + error).slope;
    const Exact below = terms(z[i] - error).slope;
    walls[i] = escape_of(options, data.targets[i]) * z[i] > wall;
    if (walls[i]) continue;
    slopes[i] = shares[i] * terms(z[i]).slope;
    slope_errors[i] = shares[i] * (above - below) + epsilon<T> * std::abs(slopes[i]);
    curvatures[i] = shares[i] * terms(z[i]).curvature;
  }
  const Exact value = std::abs(result.objective) + 1;

  double worst = 0;
  for (std::size_t j = 0; j < data.columns() + (options.intercept ? 1 : 0); ++j) {
    const bool feature = j < data.columns();
    if (std::ranges::contains(result.unbounded, j)) continue;
    const Exact w = feature ? result.model.coefficients[j] : 0;
    const auto [l1, l2, lower, upper] = penalty_of(data, options, j);
    if (w < lower || w > upper) return HUGE_VAL;
    Exact slope = l2 * w;
    Exact curvature = l2;
    Exact rounding = 4 * epsilon<T> * (std::abs(slope) + l1);
    for (std::size_t i = 0; i < z.size(); ++i) {
      const Exact x = feature ? data.features(i, j) : 1;
      slope += slopes[i] * x;

      curvature += curvatures[i] * x * x;
      rounding += slope_errors[i] * std::abs(x);
    }
    const Exact residual =
        w == 0 ? std::max<Exact>(std::abs(slope) - l1, 0) : std::abs(slope + std::copysign(l1, w));
    const Exact excess = residual - rounding;
    if (excess <= 0) continue;
    Exact reach = excess / curvature / 2;
    const Exact downhill = -std::copysign(1, w == 0 ? slope : slope + std::copysign(l1, w));
    for (std::size_t i = 0; i < z.size(); ++i) {
      const Exact move = downhill * (feature ? data.features(i, j) : 1);
      // A wall's loss was left out, which is fair only as far as it stays a wall.
      if (walls[i] && move * z[i] < 0)
        reach = std::min(reach, (std::abs(z[i]) - wall) / std::abs(move));
    }
    if (w * downhill < 0 && l1 > 0) reach = std::min(reach, std::abs(w));
    reach = std::min(reach, downhill > 0 ? upper - w : w - lower);
    worst = std::max(worst, static_cast<double>(excess * reach / (gap * value)));
    if (std::isnan(reach)) return HUGE_VAL;
  }
  return worst;
}

template <Real T>
double objective_of(const Data<T>& data, const Options& options, const Model<T>& model) {
  const Exacts shares = shares_of(data);
  const Exacts z = margins_of(data, model).first;
  Exact total = 0;
  for (std::size_t i = 0; i < z.size(); ++i)
    total += shares[i] == 0 ? 0 : shares[i] * loss_terms(options.loss, z[i], data.targets[i]).value;
  for (std::size_t j = 0; j < data.columns(); ++j)
    total += penalty_of(data, options, j).at(model.coefficients[j]);
  return static_cast<double>(total);
}

template <Real T>
double worst_fall(const Data<T>& data, const Options& options, const Model<T>& model, double gap) {
  constexpr std::size_t most_tried = 40;
  const Exacts shares = shares_of(data);
  const auto [z, errors] = margins_of(data, model);
  const Exact allowed =
      gap * (objective_of(data, options, model) + 1e-3) + 2 * exact_dot(shares, errors);
  Exact worst = 0;
  for (std::size_t j = 0; j <= data.columns(); ++j) {
    const bool feature = j < data.columns();
    if (feature ? j % (data.columns() / most_tried + 1) != 0 : !options.intercept) continue;
    const Exact w = feature ? model.coefficients[j] : model.intercept;
    const OwnPenalty penalty = penalty_of(data, options, j);
    if (w < penalty.lower || w > penalty.upper) return HUGE_VAL;
    for (int decade = -7; decade <= 1; ++decade) {
      for (const Exact sign : {-1, 1}) {
        const Exact next =
            std::clamp(w + sign * std::pow(10.0L, decade), penalty.lower, penalty.upper);
        Exact fall = penalty.at(w) - penalty.at(next);
        for (std::size_t i = 0; i < z.size(); ++i) {
          const Exact moved = z[i] + (next - w) * (feature ? data.features(i, j) : 1);
          fall += shares[i] * (loss_terms(options.loss, z[i], data.targets[i]).value -
                               loss_terms(options.loss, moved, data.targets[i]).value);
        }
        worst = std::max(worst, fall);
      }
    }
  }
  return static_cast<double>(worst / allowed);
}

template <Real T>
double proved_runaway_share(const Data<T>& data, const Options& options, const Model<T>& model) {
  const Exacts shares = shares_of(data);
  const Exacts z = margins_of(data, model).first;
  const auto escape = [&](std::size_t i) { return escape_of(options, data.targets[i]); };
  const auto row = [&](std::size_t i) {
    Exacts values(data.columns() + 1, options.intercept ? 1 : 0);
    for (std::size_t j = 0; j < data.columns(); ++j) values[j] = data.features(i, j);
    return values;
  };
  bool all_right = true;
  for (std::size_t i = 0; i < z.size(); ++i) all_right &= shares[i] == 0 || escape(i) * z[i] > 0;
  if (all_right) return 1;

  std::vector<Exacts> basis;
  for (std::size_t i = 0; i < z.size(); ++i) {
    if (shares[i] == 0 || escape(i) * z[i] > 12) continue;
    Exacts rest = row(i);
    const Exact before = exact_dot(rest, rest);
    orthogonalise(rest, basis);
    const Exact square = exact_dot(rest, rest);
    if (square <= 1e-32L * before) continue;
    for (Exact& entry : rest) entry /= std::sqrt(square);
    basis.push_back(rest);
  }
  Exacts direction(model.coefficients.begin(), model.coefficients.end());
  direction.push_back(model.intercept);
  orthogonalise(direction, basis);

  Exact share = 0;
  for (std::size_t i = 0; i < z.size(); ++i) {
    const Exact gain = shares[i] == 0 ? 0 : escape(i) * exact_dot(row(i), direction);
    if (gain < -1e-6) return 0;
    if (gain > 1e-6) share += shares[i];
  }
  return static_cast<double>(share);
}

template double worst_residual(const Data<float>&, const Options&, const Result<float>&, double);
template double worst_residual(const Data<double>&, const Options&, const Result<double>&, double);
template double objective_of(const Data<float>&, const Options&, const Model<float>&);
template double objective_of(const Data<double>&, const Options&, const Model<double>&);
template double worst_fall(const Data<float>&, const Options&, const Model<float>&, double);
template double worst_fall(const Data<double>&, const Options&, const Model<double>&, double);
template double proved_runaway_share(const Data<float>&, const Options&, const Model<float>&);
template double proved_runaway_share(const Data<double>&, const Options&, const Model<double>&);

}  // namespace descent::test
