#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace descent::io {

/// What the header of a .npy file says.
struct NpyArray {
  char kind = 'f';  ///< 'f', 'i', 'u' or 'b', as in NumPy.
  std::size_t item_bytes = 8;
  bool swapped = false;  ///< Whether its byte order is not this machine's.
  bool column_major = false;
  std::vector<std::size_t> shape{};
  std::uint64_t offset = 0;  ///< Of the first value.

  /// Whether the values need no conversion.
  template <class T>
  [[nodiscard]] bool holds() const {
    return kind == 'f' && item_bytes == sizeof(T) && !swapped;
  }

  /// Converts `count` stored values, and writes them `step` apart.
  void convert(const char* stored, std::size_t count, double* into, std::size_t step) const;

  /// Copies the stored bytes of some rows of a 2-D array, in the array's own order.
  void read_rows(const File& file, std::size_t first, std::size_t count, void* into) const;

  /// Rows to read at once. Column-major rows take a call per column, so there are more of them.
  [[nodiscard]] std::size_t rows_per_read() const;
};

bool is_npy(const File& file);

/// Throws Error unless the file holds exactly one array of real numbers or integers.
NpyArray read_npy_header(const File& file);

/// The bytes that come before a row-major table of floats of this size.
std::string npy_header(std::size_t item_bytes, std::size_t rows, std::size_t columns);

}  // namespace descent::io
