#include "system/outputs.hpp"

#include <descent/error.hpp>
#include <descent/io/files.hpp>
#include <system_error>

namespace descent::cli {
namespace {

namespace fs = std::filesystem;

// A shell may have pointed a standard stream at a file.
fs::path behind_dash(const fs::path& path, const char* stream) {
  return path == "-" ? stream : path;
}

// weakly_canonical() alone does not follow a link whose target has yet to be written.
fs::path future_name(fs::path path, std::error_code& failure) {
  while (fs::status(path, failure).type() == fs::file_type::not_found &&
         fs::is_symlink(path, failure)) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return fs::weakly_canonical(fs::absolute(path), failure);
}

// Devices and pipes hold nothing that a write could replace.
bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code failure;
  if (fs::exists(a, failure))
    return fs::is_regular_file(a, failure) && fs::equivalent(a, b, failure);
  const fs::path name = future_name(a, failure);
  return !failure && name == future_name(b, failure);
}

void check_distinct(const Destination& a, const Destination& b) {
  if ((a.path == "-" && b.path == "-") ||
      same_file(behind_dash(a.path, "/dev/stdout"), behind_dash(b.path, "/dev/stdout"))) {
    throw Error(a.name + " and " + b.name + " would both be written to " +
                (b.path == "-" ? "standard output" : b.path.string()));
  }
}

}  // namespace

void check_destinations(const std::vector<Destination>& outputs,
                        const std::vector<fs::path>& inputs) {
  std::vector<Destination> checked;
  for (const Destination& output : outputs) {
    if (output.path.empty()) continue;
    for (const fs::path& input : inputs) {
      if (!input.empty() &&
          same_file(behind_dash(output.path, "/dev/stdout"), behind_dash(input, "/dev/stdin"))) {
        throw Error(output.name + " would replace the input " + input.string() +
                    "; choose another file");
      }
    }
    for (const Destination& earlier : checked) check_distinct(earlier, output);
    checked.push_back(output);

    // Opening a named pipe and closing it again would tell its reader that nothing is coming.
    std::error_code failure;
    if (!fs::is_fifo(output.path, failure)) const io::OutputFile trial(output.path);
  }
}

void write_whole(const fs::path& path, std::string_view content) {
  io::OutputFile file(path);
  file.write(content);
  file.commit();
}

}  // namespace descent::cli
