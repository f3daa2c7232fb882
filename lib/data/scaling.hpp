#pragma once

#include <cstddef>
#include <descent/model.hpp>
#include <descent/options.hpp>
#include <span>

#include "data/survey.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

/// The coordinates that training works in:
///   z = Σ θ[j] (x[j] − centres[j]) factors[j] + target_centre.
/// The last entry is the intercept's, as if x ended in a zero. A factor of 0 switches a term off.
template <Real T>
struct Scaling {
  Buffer<T> centres;
  Buffer<T> factors;
  T target_centre = 0;
  bool centred = false;  ///< False if every column's centre is zero.

  /// The user's own units.
  Scaling(std::size_t columns, bool intercept);

  [[nodiscard]] std::size_t columns() const { return centres.size() - 1; }

  /// The layout of packed rows: whole vectors, or for narrow rows a power of two.
  [[nodiscard]] Packing<T> packing(bool weighted, T weight_scale) const;

  /// Writes θ in the user's units. It allocates only if the model has too little room.
  template <class Number>
  void to_model(std::span<const Number> theta, Model<T>& model) const {
    model.coefficients.resize(columns());
    long double intercept = static_cast<long double>(theta[columns()]) + target_centre;
    for (std::size_t j = 0; j < columns(); ++j) {
      // From the rounded coefficient, so that its rounding is not multiplied by the centre.
      model.coefficients[j] = static_cast<T>(theta[j] * factors[j]) + T{0};
      intercept -= static_cast<long double>(model.coefficients[j]) * centres[j];
    }
    model.intercept = static_cast<T>(intercept);
  }

  /// Writes θ for a point in the user's units. Throws Error if it has the wrong size.
  void from_parameters(const Parameters& parameters, std::span<double> theta) const;
};

enum class Spread {
  none,       ///< Leave the columns as they are.
  deviation,  ///< Divide by the deviation.
  size,  ///< Divide by the root mean square about the centre, which differs without an intercept.
};

template <Real T>
Scaling<T> make_scaling(const Survey& survey, LossKind loss, bool intercept, Spread spread);

}  // namespace descent::detail
