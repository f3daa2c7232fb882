#pragma once

#include <cstdint>
#include <descent/descent.hpp>
#include <vector>

#include "support/examples.hpp"

namespace descent::test {

/// Keeps each cell with that chance, and sets the others to zero.
template <class T>
void thin_out(Matrix<T>& x, double density, std::uint64_t seed = 0) {
  Random random(seed, 77);
  for (size_t j = 0; j < x.columns(); ++j) {
    for (size_t i = 0; i < x.rows(); ++i) x(i, j) = random.uniform() < density ? x(i, j) : 0;
  }
}

/// An example that is mostly zeros, held densely.
template <class T = double>
Dataset<T> thin_example(size_t rows, size_t columns, double density, const Loss& loss = Squared{},
                        bool weighted = false) {
  Dataset<T> set = example<T>(rows, columns, loss, weighted);
  thin_out(set.features, density);
  return set;
}

struct Storage {
  Layout layout = Layout::row_major;
  bool wide = false;
  bool reversed = false;  ///< Whether each line's indices fall.
  bool mixed = false;     ///< Whether columns 1, 2 and 5 are dense.
};

inline constexpr size_t storages = 16;

inline Storage storage_number(size_t number) {
  return {number % 2 == 0 ? Layout::row_major : Layout::column_major, number / 2 % 2 != 0,
          number / 4 % 2 != 0, number / 8 % 2 != 0};
}

/// The same rows as a sparse view. It has no values if they are all ones.
template <class T>
class Sparsened {
 public:
  explicit Sparsened(const Data<T>& source, Storage storage = {}) : data_(source) {
    const MatrixView<T>& x = source.features;
    for (const size_t j : {1, 2, 5}) {
      if (storage.mixed && j < x.columns) places_.push_back(j);
    }
    dense_ = Matrix<T>(x.rows, places_.size());
    for (size_t k = 0; k < places_.size(); ++k) {
      for (size_t i = 0; i < x.rows; ++i) dense_(i, k) = x(i, places_[k]);
    }

    const bool by_row = storage.layout == Layout::row_major;
    const size_t length = by_row ? x.columns : x.rows;
    for (size_t line = 0; line < (by_row ? x.rows : x.columns); ++line) {
      for (size_t step = 0; step < length; ++step) {
        const size_t index = storage.reversed ? length - 1 - step : step;
        const T value = by_row ? x(line, index) : x(index, line);
        if (value == 0 || std::ranges::contains(places_, by_row ? index : line)) continue;
        indices_.push_back(static_cast<std::int64_t>(index));
        values_.push_back(value);
      }
      offsets_.push_back(static_cast<std::int64_t>(indices_.size()));
    }
    short_offsets_.assign(offsets_.begin(), offsets_.end());
    short_indices_.assign(indices_.begin(), indices_.end());

    const bool ones = std::ranges::count(values_, T{1}) == std::ssize(values_);
    data_.features =
        compressed_rows<T>(storage.wide ? Indices(offsets_.data()) : Indices(short_offsets_.data()),
                           storage.wide ? Indices(indices_.data()) : Indices(short_indices_.data()),
                           ones ? nullptr : values_.data(), values_.size(), x.rows, x.columns);
    data_.features.sparse.layout = storage.layout;
    if (storage.mixed) data_.features = with_dense_columns(data_.features, dense_.view(), places_);
  }

  Sparsened(const Sparsened&) = delete;
  Sparsened& operator=(const Sparsened&) = delete;

  [[nodiscard]] const Data<T>& data() const { return data_; }

 private:
  std::vector<std::int64_t> offsets_{0};
  std::vector<std::int64_t> indices_;
  std::vector<std::int32_t> short_offsets_;
  std::vector<std::int32_t> short_indices_;
  std::vector<T> values_;
  std::vector<size_t> places_;
  Matrix<T> dense_;
  Data<T> data_;
};

}  // namespace descent::test
