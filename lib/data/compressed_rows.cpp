#include "data/compressed_rows.hpp"

#include <algorithm>
#include <bitset>
#include <span>

namespace descent::detail {

template <Real T>
bool CompressedRows<T>::keeps_zeros(const Centring<T>& centring) const {
  if (centring.listed.count == 0) return true;
  std::size_t dense = 0;
  for (std::size_t k = 0; k < x_.sparse.dense_columns; ++k)
    dense += centring.centres[x_.sparse.dense_place(k)] != 0 ? 1 : 0;
  return dense == centring.listed.count;
}

template <Real T>
void CompressedRows<T>::walk(std::size_t row, const Centring<T>& centring, auto&& visit) const {
  const Compressed<T>& sparse = x_.sparse;
  const T* centres = centring.listed.count == 0 ? nullptr : centring.centres;
  std::size_t met = 0;  // Of the listed columns.
  const auto centre_and_visit = [&](std::size_t column, T value) {
    const T centre = centres == nullptr ? 0 : centres[column];
    met += centre != 0 ? 1 : 0;
    visit(column, value - centre);
  };
  for (std::size_t k = 0; k < sparse.dense_columns; ++k)
    centre_and_visit(sparse.dense_place(k), x_.data[x_.offset(row, k)]);
  const Indices indices = sparse.indices;
  const T* values = sparse.values;
  for (std::size_t at = start(row), end = start(row + 1); at < end; ++at)
    centre_and_visit(indices[at], values == nullptr ? T{1} : values[at]);
  if (met != centring.listed.count) visit_centred_zeros(row, centring, visit);
}

template <Real T>
void CompressedRows<T>::visit_centred_zeros(std::size_t row, const Centring<T>& centring,
                                            Visit visit) const {
  constexpr std::size_t band = 1024;  // Of the list, so that the marks need no allocation.
  for (std::size_t first = 0; first < centring.listed.count; first += band) {
    const std::span listed(centring.listed.first + first,
                           std::min(band, centring.listed.count - first));
    std::bitset<band> stored;
    this->visit(row, {}, [&](std::size_t column, T) {
      if (centring.centres[column] == 0) return;
      const auto found = std::ranges::lower_bound(listed, column);
      if (found != listed.end() && *found == column) stored[found - listed.begin()] = true;
    });
    for (std::size_t k = 0; k < listed.size(); ++k) {
      if (!stored[k]) visit(listed[k], -centring.centres[listed[k]]);
    }
  }
}

template <Real T>
void CompressedRows<T>::visit(std::size_t row, const Centring<T>& centring, Visit visit) const {
  walk(row, centring, visit);
}

template <Real T>
std::size_t CompressedRows<T>::copy(std::size_t row, const Centring<T>& centring,
                                    std::uint32_t* columns, T* values) const {
  std::size_t count = 0;
  walk(row, centring, [&](std::size_t column, T value) {
    columns[count] = static_cast<std::uint32_t>(column);
    values[count++] = value;
  });
  return count;
}

template <Real T>
void CompressedRows<T>::for_each_dense_run(std::size_t first_row, std::size_t rows,
                                           VisitRun visit) const {
  const Compressed<T>& sparse = x_.sparse;
  for (std::size_t first = 0, last = 0; first < sparse.dense_columns; first = last) {
    const std::size_t place = sparse.dense_place(first);
    while (last < sparse.dense_columns && sparse.dense_place(last) == place + last - first) ++last;
    visit({x_.data + x_.offset(first_row, first), rows, last - first, x_.stride, x_.layout}, place);
  }
}

template <Real T>
void CompressedRows<T>::count_entries(std::size_t first, std::size_t count, double* counts) const {
  const Compressed<T> sparse = x_.sparse;
  for (std::size_t k = 0; k < sparse.dense_columns; ++k)
    counts[sparse.dense_place(k)] += static_cast<double>(count);
  for (std::size_t at = start(first), end = start(first + count); at < end; ++at)
    ++counts[sparse.indices[at]];
}

template <Real T>
void CompressedRows<T>::append_to(SparseMatrix<T>& matrix, std::size_t row) const {
  walk(row, {}, [&](std::size_t column, T value) {
    matrix.indices.push_back(static_cast<std::uint32_t>(column));
    matrix.values.push_back(value);
  });
  matrix.offsets.push_back(matrix.indices.size());
}

template class CompressedRows<float>;
template class CompressedRows<double>;

}  // namespace descent::detail
