#include <algorithm>
#include <descent/matrix.hpp>

#include "data/any_design.hpp"
#include "runtime/memory.hpp"
#include "runtime/require.hpp"

namespace descent {
namespace {

template <Real T>
std::size_t column_stride(std::size_t rows) {
  detail::checked_product(rows, sizeof(T));  // Padding could otherwise wrap around.
  return detail::spread_stride<T>(rows);
}

}  // namespace

void detail::require_elements(std::size_t held, std::size_t rows, std::size_t columns) {
  require_size("the container of features", held, checked_product(rows, columns));
}

template <Real T>
Matrix<T>::Matrix(std::size_t rows, std::size_t columns)
    : rows_(rows), columns_(columns), stride_(column_stride<T>(rows)) {
  const std::size_t bytes = detail::checked_product(stride_ * sizeof(T), columns);
  values_ = {static_cast<T*>(detail::allocate(bytes)), detail::Release{bytes}};
}

template <Real T>
Matrix<T>::Matrix(const MatrixView<T>& source) : Matrix(source.rows, source.columns) {
  if (source.is_sparse()) {
    detail::AnyDesign<T>().of(source).for_each_entry(
        {0, rows_}, [&](std::size_t i, std::size_t j, T value) { (*this)(i, j) = value; });
    return;
  }
  constexpr std::size_t band = 128;  // Rows that stay in cache while row-major input is turned.
  for (std::size_t first = 0; first < rows_; first += band) {
    const std::size_t last = std::min(rows_, first + band);
    for (std::size_t j = 0; j < columns_; ++j) {
      for (std::size_t i = first; i < last; ++i) (*this)(i, j) = source(i, j);
    }
  }
}

template class Matrix<float>;
template class Matrix<double>;

}  // namespace descent
