#pragma once

#include <cstddef>
#include <descent/data.hpp>
#include <descent/io/files.hpp>
#include <filesystem>
#include <string>
#include <vector>

namespace descent::io {

/// Whether the name ends in .npy, in any letter case.
[[nodiscard]] bool has_npy_name(const std::filesystem::path& path);

/// Writes a table piece by piece through an OutputFile: a row-major .npy if the path ends in
/// ".npy", and otherwise CSV whose numbers read back exactly. Methods throw Error as it does.
template <Real T>
class TableWriter {
 public:
  /// `names` are the features' and then the target's; `rows` is how many will be written.
  TableWriter(const std::filesystem::path& path, const std::vector<std::string>& names,
              std::size_t rows);

  /// Writes LIBSVM instead, with indices from 1, from compressed rows with no dense columns.
  TableWriter(const std::filesystem::path& path, std::size_t features, std::size_t rows);

  /// Appends each row's features and target. Throws Error if the width is wrong.
  void write(const Data<T>& rows);

  /// Puts the file in place. Throws Error unless exactly the promised rows were written.
  void commit();

 private:
  enum class Kind { csv, npy, libsvm };

  void write_cells(const Data<T>& rows);
  void write_pairs(const Data<T>& rows);

  OutputFile file_;
  Kind kind_;
  std::size_t columns_;
  std::size_t promised_;
  std::size_t written_ = 0;
};

}  // namespace descent::io
