#pragma once

#include <descent/descent.hpp>

namespace descent::test {

/// Objectives above the loss of perfect predictions, worked out in long double with Eigen.
struct Standing {
  double value;     ///< At the model.
  double minimum;   ///< The least that Newton's method finds from there.
  double rounding;  ///< What rounding the model's numbers to their type may add.

  /// How far the model is from the minimum beyond rounding, as a fraction of the minimum.
  [[nodiscard]] double gap() const {
    return value <= minimum + rounding ? 0 : (value - minimum - rounding) / minimum;
  }
};

template <Real T>
Standing assess(const Data<T>& data, const Options& options, const Model<T>& model);

}  // namespace descent::test
