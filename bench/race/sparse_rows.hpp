#pragma once

// A sparse data set, from the files that sparse_data.py writes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <descent/data.hpp>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <vector>

#include "runtime/memory.hpp"

namespace race {

template <class T>
class SparseRows {
 public:
  SparseRows() = default;

  SparseRows(const std::filesystem::path& folder, std::size_t columns)
      : columns_(columns),
        offsets_(read<std::int32_t>(folder / "offsets")),
        indices_(read<std::int32_t>(folder / "indices")),
        values_(read<T, float>(folder / "values")),
        numbers_(read<T, float>(folder / "numbers")),
        targets_(read<T, float>(folder / "targets")) {}

  [[nodiscard]] descent::Data<T> data() const {
    const std::size_t rows = targets_.size();
    const T* values = values_.empty() ? nullptr : values_.data();
    auto x = descent::compressed_rows(offsets_.data(), indices_.data(), values, indices_.size(),
                                      rows, columns_);
    if (const std::size_t dense = numbers_.size() / rows; dense != 0)
      x = descent::with_dense_columns(x, descent::column_major(numbers_.data(), rows, dense));
    return {x, {targets_.data(), rows}};
  }

 private:
  template <class Value>
  using Buffer = descent::detail::Buffer<Value>;

  template <class Value, class Stored = Value>
  static Buffer<Value> read(const std::filesystem::path& path) {
    const std::size_t bytes = std::filesystem::file_size(path);
    std::vector<Stored> stored(bytes / sizeof(Stored));
    std::ifstream file(path, std::ios::binary);
    if (!file.read(reinterpret_cast<char*>(stored.data()), static_cast<std::streamsize>(bytes)))
      throw std::runtime_error("cannot read " + path.string());
    Buffer<Value> values(stored.size());
    std::ranges::copy(stored, values.data());
    return values;
  }

  std::size_t columns_ = 0;
  Buffer<std::int32_t> offsets_;
  Buffer<std::int32_t> indices_;
  Buffer<T> values_;
  Buffer<T> numbers_;
  Buffer<T> targets_;
};

}  // namespace race
