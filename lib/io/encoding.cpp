#include "io/encoding.hpp"

#include <utility>

namespace descent::io {
namespace {

using Rows = std::span<const std::uint32_t>;

template <Real T>
void encode_pairs(const Plan& plan, const Pairs& pairs, Rows rows, SparseMatrix<T>& into,
                  std::uint64_t* ends, std::size_t entry) {
  const IndexRange known = plan.indices;
  for (const std::uint32_t row : rows) {
    for (std::size_t at = pairs.offsets[row]; at < pairs.offsets[row + 1]; ++at) {
      if (!known.contains(pairs.indices[at])) continue;
      if (plan.valued) into.values[entry] = static_cast<T>(pairs.values[at]);
      into.indices[entry++] = pairs.indices[at];
    }
    *ends++ = entry;
  }
}

void encode_categories(const Plan& plan, const Block& block, Rows rows, std::uint32_t* indices,
                       std::uint64_t* ends, std::size_t entry) {
  std::vector<std::pair<std::size_t, std::size_t>> categories;  // Position, and first feature.
  for (std::size_t feature = 0; const Field& field : plan.fields) {
    if (plan.has_entries(field)) categories.emplace_back(field.position, feature);
    feature += field.feature_count();
  }
  for (const std::uint32_t row : rows) {
    for (const auto& [position, first] : categories) {
      if (const double level = block.at(row, position); level > 0) {
        indices[entry++] = static_cast<std::uint32_t>(first + static_cast<std::size_t>(level) - 1);
      }
    }
    *ends++ = entry;
  }
}

}  // namespace

template <Real T>
void encode_dense(const Plan& plan, const Block& block, Rows rows, const Destination<T>& into) {
  T* next_feature = into.features;
  for (const Field& field : plan.fields) {
    if (!field.used || plan.has_entries(field)) continue;
    const auto fill = [&](T* column, auto convert) {
      for (const std::uint32_t row : rows) {
        *column++ = static_cast<T>(convert(block.at(row, field.position)));
      }
    };
    const auto copy = [](double value) { return value; };
    const auto equals = [](double wanted) { return [=](double value) { return value == wanted; }; };

    if (field.role != Role::feature) {
      fill(side_column(into, field.role), [&](double value) { return field.encode(value); });
    } else if (!field.text) {
      fill(next_feature, copy);
      next_feature += into.stride;
    } else {
      for (std::size_t k = 1; k < field.categories.size(); ++k, next_feature += into.stride) {
        fill(next_feature, equals(static_cast<double>(k)));
      }
    }
  }
}

template <Real T>
void resize_sparse(const Plan& plan, SparseMatrix<T>& matrix, std::size_t rows,
                   std::size_t entries) {
  matrix.offsets.resize(rows + 1);
  matrix.indices.resize(entries);
  matrix.values.resize(plan.valued ? entries : 0);
}

template <Real T>
void encode_sparse(const Plan& plan, const Block& block, Rows rows, SparseMatrix<T>& into,
                   std::size_t first_row, std::size_t first_entry) {
  std::uint64_t* ends = into.offsets.data() + first_row + 1;
  if (plan.storage == Storage::pairs) {
    encode_pairs(plan, block.pairs, rows, into, ends, first_entry);
  } else {
    encode_categories(plan, block, rows, into.indices.data(), ends, first_entry);
  }
}

template <Real T>
void finish_sparse(const Plan& plan, SparseMatrix<T>& matrix, std::size_t rows) {
  resize_sparse(plan, matrix, rows, matrix.offsets[rows]);
  matrix.columns = plan.feature_count();
  matrix.dense_places.clear();
  for (std::size_t feature = 0; const Field& field : plan.fields) {
    if (!field.text && field.feature_count() == 1) matrix.dense_places.push_back(feature);
    feature += field.feature_count();
  }
  if (plan.indices.first == 0) return;
  for (std::uint32_t& index : matrix.indices) --index;
}

template <Real T>
void EncodedRows<T>::resize(const Plan& plan, std::size_t count, std::size_t entries) {
  rows = count;
  dense.resize(plan.encoded_width() * rows);
  if (plan.sparse()) resize_sparse(plan, sparse, rows, entries);
}

template <Real T>
void EncodedRows<T>::encode(const Plan& plan, const Block& block, Rows chosen) {
  resize(plan, chosen.size(), block.entries);
  Destination<T> into{dense.data(), rows};
  for (std::size_t column = plan.dense_count(); const Field& field : plan.side_fields()) {
    side_column(into, field.role) = dense.data() + column++ * rows;
  }
  encode_dense<T>(plan, block, chosen, into);
  if (plan.sparse()) encode_sparse(plan, block, chosen, sparse, 0, 0);
}

template <Real T>
Data<T> EncodedRows<T>::finish(const Plan& plan) {
  const std::size_t features = plan.dense_count();
  Data<T> data{column_major<T>(dense.data(), rows, features)};
  for (std::size_t column = features; const Field& field : plan.side_fields()) {
    side_column(data, field.role) = {dense.data() + column++ * rows, rows};
  }
  if (plan.sparse()) {
    finish_sparse(plan, sparse, rows);
    data.features = sparse.beside(data.features);
  }
  return data;
}

using Size = std::size_t;
template void encode_dense(const Plan&, const Block&, Rows, const Destination<float>&);
template void encode_dense(const Plan&, const Block&, Rows, const Destination<double>&);
template void resize_sparse(const Plan&, SparseMatrix<float>&, Size, Size);
template void resize_sparse(const Plan&, SparseMatrix<double>&, Size, Size);
template void encode_sparse(const Plan&, const Block&, Rows, SparseMatrix<float>&, Size, Size);
template void encode_sparse(const Plan&, const Block&, Rows, SparseMatrix<double>&, Size, Size);
template void finish_sparse(const Plan&, SparseMatrix<float>&, Size);
template void finish_sparse(const Plan&, SparseMatrix<double>&, Size);
template struct EncodedRows<float>;
template struct EncodedRows<double>;

}  // namespace descent::io
