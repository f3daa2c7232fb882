#pragma once

#include <cstdint>
#include <span>

#include "support/examples.hpp"

namespace descent::test {

/// Rows like a click log's: one level from each of several categories, a few levels common and most
/// rare. Indices are not sorted.
struct StreamRecipe {
  size_t rows = 1000;
  size_t columns = 1000;
  size_t entries = 10;  ///< In a row.
  Loss loss = Squared{};
  bool ones = true;  ///< Or normal values.
  bool weighted = false;
};

template <class T = double>
Dataset<T> sparse_stream(const StreamRecipe& recipe) {
  Random random(recipe.columns, recipe.entries);
  const auto truth = normals<double>(random, recipe.columns, 1.5 / std::sqrt(recipe.entries));
  const size_t levels = recipe.columns / recipe.entries;
  Dataset<T> made{.sparse = {recipe.columns, {0}}};
  for (size_t i = 0; i < recipe.rows; ++i) {
    double z = 0;
    for (size_t field = 0; field < recipe.entries; ++field) {
      const auto level = static_cast<size_t>(std::pow(levels + 1, random.uniform())) - 1;
      const size_t column = level * recipe.entries + field;
      const double value = recipe.ones ? 1 : random.normal();
      made.sparse.indices.push_back(static_cast<std::uint32_t>(column));
      if (!recipe.ones) made.sparse.values.push_back(static_cast<T>(value));
      z += truth[column] * value;
    }
    made.sparse.offsets.push_back(made.sparse.indices.size());
    made.targets.push_back(static_cast<T>(draw_target(random, recipe.loss, z)));
    if (recipe.weighted) made.weights.push_back(static_cast<T>(draw_weight(random)));
  }
  return made;
}

template <class T>
std::span<const std::uint32_t> indices_of(const Dataset<T>& set, size_t row) {
  const auto& offsets = set.sparse.offsets;
  return std::span(set.sparse.indices).subspan(offsets[row], offsets[row + 1] - offsets[row]);
}

template <class T>
std::span<const T> values_of(const Dataset<T>& set, size_t row) {
  if (set.sparse.values.empty()) return {};
  return std::span(set.sparse.values).subspan(set.sparse.offsets[row], indices_of(set, row).size());
}

}  // namespace descent::test
