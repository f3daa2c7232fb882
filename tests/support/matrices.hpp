#pragma once

#include "linalg/square.hpp"
#include "linalg/vectors.hpp"
#include "support/examples.hpp"

namespace descent::test {

using detail::Square;
using detail::Vector;

inline std::vector<Vector> draw_columns(Random& random, size_t rows, size_t count) {
  std::vector<Vector> columns(count);
  for (Vector& column : columns) column = normals<double>(random, rows);
  return columns;
}

/// Writes both triangles of the columns' mean products.
inline void fill_gram(const std::vector<Vector>& columns, Square& out) {
  for (size_t i = 0; i < columns.size(); ++i) {
    for (size_t j = 0; j < columns.size(); ++j) {
      out[i][j] = detail::dot(columns[i], columns[j]) / static_cast<double>(columns[i].size());
    }
  }
}

inline Square gram_of(const std::vector<Vector>& columns) {
  Square gram(columns.size());
  fill_gram(columns, gram);
  return gram;
}

inline Vector times(const Square& matrix, const Vector& x) {
  Vector product(x.size());
  for (size_t i = 0; i < x.size(); ++i) product[i] = detail::dot({matrix[i], x.size()}, x);
  return product;
}

}  // namespace descent::test
