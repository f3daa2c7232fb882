#pragma once

#include <descent/model.hpp>
#include <vector>

#include "kernels/operands.hpp"

namespace descent::detail {

/// One of a model's outputs, as designs take it. The model must outlive it.
template <Real T>
LinearPredictor<T> predictor_of(const Model<T>& model, std::size_t output) {
  return {model.coefficients.data() + output * model.columns(), nullptr,
          model.intercepts.empty() ? model.intercept : model.intercepts[output]};
}

template <Real T>
std::vector<LinearPredictor<T>> predictors_of(const Model<T>& model) {
  std::vector<LinearPredictor<T>> all(model.outputs());
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = predictor_of(model, k);
  return all;
}

}  // namespace descent::detail
