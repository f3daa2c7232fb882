#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace descent::io {

/// A file that appears whole or not at all. Until commit() it has no name (or, where the system
/// cannot do that, a temporary one), and whatever is at its path stays as it was. A replaced file
/// keeps its permissions, and a symbolic link is followed. "-" (standard output), devices and
/// pipes are written directly. Every method throws Error, naming the path and the system's reason.
class OutputFile {
 public:
  /// Opens it at once, so that an unwritable path shows before any long work.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(OutputFile&&) noexcept;
  OutputFile& operator=(OutputFile&&) noexcept;
  ~OutputFile();  ///< Discards what was not committed.

  /// Appends, through a buffer.
  void write(std::string_view text);
  void write(std::span<const std::byte> bytes);

  /// Flushes to the disk and renames. Nothing may be written afterwards.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// All of a small file, such as a checkpoint. Throws Error if it is unreadable or over 4 GiB.
[[nodiscard]] std::vector<std::byte> read_bytes(const std::filesystem::path& path);

/// Row indices from 0: one order for each row of a 2-D integer .npy file, or one for a 1-D file.
/// Throws Error for any other file or a negative index.
[[nodiscard]] std::vector<std::vector<std::size_t>> read_orders(const std::filesystem::path& path);

}  // namespace descent::io
