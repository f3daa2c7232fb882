#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <descent/error.hpp>
#include <descent/io/files.hpp>
#include <descent/io/format.hpp>
#include <descent/io/text.hpp>
#include <system_error>

#include "io/npy/npy.hpp"

namespace descent::io {

void fail_system(const std::string& action) {
  throw Error("cannot " + action + ": " + std::generic_category().message(errno));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

File::File(Descriptor descriptor, std::string name)
    : descriptor_(std::move(descriptor)), name_(std::move(name)), stamp_(stamp()) {}

bool File::is_pipe(const std::filesystem::path& path) {
  struct stat status{};
  if (path != "-") return ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  return ::fstat(STDIN_FILENO, &status) != 0 || !S_ISREG(status.st_mode) ||
         ::lseek(STDIN_FILENO, 0, SEEK_CUR) != 0;
}

File File::open(const std::filesystem::path& path) {
  std::string name = path == "-" ? "standard input" : printable(path.native());
  Descriptor descriptor(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!descriptor) fail_system("open " + name);
  return is_pipe(path) ? copy_of(descriptor, name) : File(std::move(descriptor), std::move(name));
}

File File::scratch() {
  const char* variable = std::getenv("TMPDIR");
  const std::string folder = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  std::string name = "a temporary file in " + printable(folder) + " (set TMPDIR to move it)";
  std::string path = folder + "/descent-XXXXXX";
  Descriptor descriptor(::mkostemp(path.data(), O_CLOEXEC));
  if (!descriptor || ::unlink(path.c_str()) != 0) fail_system("create " + name);
  return {std::move(descriptor), std::move(name)};
}

File File::copy_of(const Descriptor& pipe, const std::string& name) {
  File copy = scratch();
  std::string piece(std::size_t{1} << 16, '\0');
  std::uint64_t size = 0;
  std::uint64_t line_start = 0;
  for (;;) {
    const ssize_t got = ::read(pipe.get(), piece.data(), piece.size());
    if (got == 0) break;
    if (got < 0) fail_system("read " + name);  // Also after a signal, so that Ctrl-C gets out.
    const std::string_view bytes(piece.data(), static_cast<std::size_t>(got));
    copy.write(size, bytes.data(), bytes.size());
    size += bytes.size();
    if (bytes.find_first_of("\r\n") != std::string_view::npos) line_start = size;
    if (size - line_start > max_line_bytes) {
      copy.stamp_ = copy.stamp();
      if (!is_npy(copy)) throw Error(name + " has a line longer than the limit of 32 MiB");
      line_start = size;
    }
  }
  return {std::move(copy.descriptor_), name};
}

File::Stamp File::stamp() const {
  struct stat status{};
  if (::fstat(descriptor_.get(), &status) != 0) fail_system("read " + name_);
#ifdef __APPLE__
  const timespec changed = status.st_mtimespec;
#else
  const timespec changed = status.st_mtim;
#endif
  return {static_cast<std::uint64_t>(status.st_size), changed.tv_sec, changed.tv_nsec};
}

void File::require_unchanged() const {
  const Stamp now = stamp();
  if (now.size < stamp_.size) throw Error(name_ + " was cut short while it was in use");
  if (now != stamp_) throw Error(name_ + " changed while it was in use");
}

void File::read(std::uint64_t offset, void* into, std::size_t count) const {
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = ::pread(descriptor_.get(), static_cast<char*>(into) + done, count - done,
                                static_cast<off_t>(offset + done));
    if (got == 0) throw Error(name_ + " was cut short while it was in use");
    if (got < 0 && errno != EINTR) fail_system("read " + name_);
    if (got > 0) done += static_cast<std::size_t>(got);
  }
}

std::string File::read(std::uint64_t offset, std::size_t count) const {
  std::string bytes(std::min<std::uint64_t>(count, size() - std::min(offset, size())), '\0');
  read(offset, bytes.data(), bytes.size());
  return bytes;
}

void File::write(std::uint64_t offset, const void* from, std::size_t count) const {
  for (std::size_t done = 0; done < count;) {
    const ssize_t put = ::pwrite(descriptor_.get(), static_cast<const char*>(from) + done,
                                 count - done, static_cast<off_t>(offset + done));
    if (put < 0 && errno != EINTR) fail_system("write " + name_);
    if (put > 0) done += static_cast<std::size_t>(put);
  }
}

std::vector<std::byte> read_bytes(const std::filesystem::path& path) {
  const File file = File::open(path);
  if (file.size() > std::uint64_t{4} << 30) {
    throw Error(file.name() + " is larger than the limit of 4 GiB");
  }
  std::vector<std::byte> bytes(file.size());
  file.read(0, bytes.data(), bytes.size());
  return bytes;
}

}  // namespace descent::io
