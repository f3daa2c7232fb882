#pragma once

#include <cstddef>
#include <descent/model.hpp>
#include <descent/options.hpp>
#include <optional>
#include <span>
#include <vector>

#include "data/parameter_shape.hpp"
#include "data/statistics.hpp"
#include "runtime/memory.hpp"
#include "runtime/require.hpp"

namespace descent::detail {

/// One column's coordinate: (x − centre) × factor.
struct Axis {
  double centre;
  double factor;
};

/// A coefficient on another axis. The bias takes up the difference between the centres.
template <class Number>
Number moved(double coefficient, Axis from, Axis to, long double& bias) {
  const double slope = coefficient * from.factor;
  const Number result = static_cast<Number>(to.factor == 0 ? 0 : slope / to.factor) + Number{0};
  // Off-centre, a coefficient's rounding would be multiplied by the distance to the data.
  const double kept = to.centre == 0 && to.factor != 0 ? result * to.factor : slope;
  bias += static_cast<long double>(kept) * (static_cast<long double>(to.centre) - from.centre);
  return result;
}

/// The coordinates that training works in:
///   z = Σ θ[j] (x[j] − centres[j]) factors[j] + target_centre.
/// The last entry is the intercept's, as if x ended in a zero. A factor of 0 switches a term off.
template <Real T>
struct Scaling {
  Buffer<T> centres;
  Buffer<T> factors;
  T target_centre = 0;
  bool centred = false;                            ///< False if every column's centre is zero.
  std::optional<std::vector<std::size_t>> listed;  ///< For sparse data, the columns that have one.

  /// The user's own units.
  Scaling(std::size_t columns, bool intercept);

  [[nodiscard]] std::size_t columns() const { return centres.size() - 1; }

  /// The layout of packed rows: whole vectors, or for narrow rows a power of two.
  [[nodiscard]] Packing<T> packing(bool weighted, T weight_scale, bool offsets = false) const;

  /// Gives a column another centre and factor. One output's θ and bias follow, so that no margin
  /// changes; the bias is apart so that it can be held in more digits meanwhile.
  template <class Number>
  void move_column(std::size_t j, T centre, T factor, Number& theta, long double& bias) {
    theta = moved<Number>(theta, {centres[j], factors[j]}, {centre, factor}, bias);
    set_centre(j, centre);
    factors[j] = factor;
  }

  void set_centre(std::size_t j, T centre);

  [[nodiscard]] CentredColumns centred_columns() const {
    return listed ? CentredColumns{listed->data(), listed->size()} : CentredColumns{};
  }

  [[nodiscard]] Axis axis(std::size_t j) const { return {centres[j], factors[j]}; }
};

/// A Scaling's coordinates, whatever its precision.
struct Coordinates {
  std::vector<double> centres;
  std::vector<double> factors;
  double target_centre = 0;

  Coordinates() = default;

  template <Real T>
  explicit Coordinates(const Scaling<T>& scaling)
      : centres(scaling.centres.begin(), scaling.centres.end()),
        factors(scaling.factors.begin(), scaling.factors.end()),
        target_centre(scaling.target_centre) {}

  [[nodiscard]] std::size_t columns() const { return centres.size() - 1; }
  [[nodiscard]] Axis axis(std::size_t j) const { return {centres[j], factors[j]}; }
};

/// The coordinates of a Model: no centres, and factors of 1.
struct UserUnits {
  static constexpr double target_centre = 0;
  [[nodiscard]] static Axis axis(std::size_t /*j*/) { return {0, 1}; }
};

/// Writes one output's coefficients in other coordinates, so that no margin changes. Returns its
/// intercept there. Each side is a Scaling, Coordinates or UserUnits.
template <class From, class To, class In, class Out>
Out change_coordinates(const From& from, std::span<const In> coefficients, double intercept,
                       const To& to, std::span<Out> out) {
  long double bias = static_cast<long double>(intercept) + from.target_centre - to.target_centre;
  for (std::size_t j = 0; j < out.size(); ++j) {
    out[j] = moved<Out>(coefficients[j], from.axis(j), to.axis(j), bias);
  }
  return static_cast<Out>(static_cast<Out>(bias) * to.axis(out.size()).factor);
}

/// The same for all of θ.
template <class From, class To>
void change_coordinates(const From& from, std::span<const double> theta, const To& to,
                        std::span<double> out) {
  const std::size_t columns = from.columns();
  for (std::size_t first = 0; first < out.size(); first += columns + 1) {
    out[first + columns] = change_coordinates(from, theta.subspan(first), theta[first + columns],
                                              to, out.subspan(first, columns));
  }
}

/// Writes θ in the user's units. It allocates only if the model has too little room.
template <Real T, class Number, class From>
void to_model(const From& scaling, std::span<const Number> theta, Model<T>& model) {
  const ParameterShape shape{scaling.columns(), theta.size() / (scaling.columns() + 1)};
  model.coefficients.resize(shape.features * shape.outputs);
  model.intercepts.resize(shape.outputs == 1 ? 0 : shape.outputs);
  model.intercept = 0;
  for (std::size_t k = 0; k < shape.outputs; ++k) {
    const std::span<const Number> own = shape.of_output(theta, k);
    (shape.outputs == 1 ? model.intercept : model.intercepts[k]) = change_coordinates(
        scaling, own, own.back(), UserUnits{},
        std::span(model.coefficients).subspan(k * shape.features, shape.features));
  }
}

/// Writes θ for a point in the user's units. Throws Error if it has the wrong size.
template <Real T>
void from_parameters(const Parameters& parameters, const Scaling<T>& scaling,
                     std::span<double> theta) {
  const ParameterShape shape{scaling.columns(), theta.size() / (scaling.columns() + 1)};
  require_size("initial.coefficients", parameters.coefficients.size(),
               shape.features * shape.outputs);
  const bool own_intercepts = !parameters.intercepts.empty();
  if (own_intercepts)
    require_size("initial.intercepts", parameters.intercepts.size(), shape.outputs);
  for (std::size_t k = 0; k < shape.outputs; ++k) {
    theta[shape.intercept(k)] = change_coordinates(
        UserUnits{}, std::span(parameters.coefficients).subspan(k * shape.features),
        own_intercepts ? parameters.intercepts[k] : parameters.intercept, scaling,
        theta.subspan(shape.index(0, k), shape.features));
  }
}

template <Real T>
Parameters to_parameters(const Model<T>& model) {
  return {{model.coefficients.begin(), model.coefficients.end()},
          model.intercept,
          {model.intercepts.begin(), model.intercepts.end()}};
}

enum class Spread {
  none,       ///< Leave the columns as they are.
  deviation,  ///< Divide by the deviation.
  size,  ///< Divide by the root mean square about the centre, which differs without an intercept.

  /// For rules on sparse data: as size, to the nearest power of two, so that columns share factors.
  rounded_size,

  /// For their stochastic steps: that of a column's entries. By its own size, a rare column would
  /// make its rows so long that no step could be.
  entries,
};

/// The target's centre is left at zero. `fills` is as in PreparedData, for Spread::entries.
template <Real T>
Scaling<T> make_scaling(const Statistics& statistics, bool intercept, Spread spread,
                        std::span<const float> fills = {});

}  // namespace descent::detail
