#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <span>
#include <vector>

namespace descent::test {

using Bytes = std::vector<std::byte>;

inline void write_bytes(const std::filesystem::path& path, std::span<const std::byte> bytes) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

/// A file's values, after a header of `skipped` bytes.
template <class Value = std::byte>
std::vector<Value> read_values(const std::filesystem::path& path, std::streamoff skipped = 0) {
  std::vector<Value> values((std::filesystem::file_size(path) - skipped) / sizeof(Value));
  std::ifstream(path, std::ios::binary)
      .seekg(skipped)
      .read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  return values;
}

}  // namespace descent::test
