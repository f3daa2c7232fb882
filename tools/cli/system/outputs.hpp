#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace descent::cli {

/// A file that a command will write, and what to call it in a message.
struct Destination {
  std::string name;
  std::filesystem::path path;
};

/// Finds out now what would go wrong after the work. Throws Error if an output is one of the
/// inputs or another output, by any name or link, or cannot be written. Empty paths are passed
/// over.
void check_destinations(const std::vector<Destination>& outputs,
                        const std::vector<std::filesystem::path>& inputs);

/// Writes a whole file, or standard output for "-". Throws Error if it cannot.
void write_whole(const std::filesystem::path& path, std::string_view content);

}  // namespace descent::cli
