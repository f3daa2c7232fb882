#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <descent/error.hpp>
#include <descent/io/files.hpp>
#include <descent/io/text.hpp>
#include <random>

#include "io/file.hpp"

namespace descent::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t buffer_bytes = std::size_t{1} << 18;
constexpr mode_t default_mode = 0666;  // The umask narrows it.

// The standard stream that a path such as /dev/stdout leads to, or -1. Replacing the file behind
// it would lose what else is written there.
int standard_stream(const struct stat& target) {
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat status{};
    if (::fstat(stream, &status) == 0 && status.st_dev == target.st_dev &&
        status.st_ino == target.st_ino) {
      return stream;
    }
  }
  return -1;
}

// Unlike canonical(), this follows a link whose target does not exist yet.
fs::path follow_links(fs::path path) {
  for (std::error_code not_a_link;;) {
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    path = path.parent_path() / target;
  }
}

std::string path_of(const Descriptor& descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor.get());
}

Descriptor open_nameless([[maybe_unused]] const fs::path& folder) {
#ifdef O_TMPFILE
  Descriptor file(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, default_mode));
  if (file && ::access(path_of(file).c_str(), F_OK) == 0) return file;
#endif
  return Descriptor();
}

}  // namespace

struct OutputFile::State {
  std::string name;
  Descriptor descriptor;
  fs::path destination;  // Empty when writing directly.
  fs::path temporary;    // Empty while the file has no name.
  std::string buffer;

  ~State() {
    if (!temporary.empty()) ::unlink(temporary.c_str());
  }

  void check(bool succeeded) {
    if (succeeded) return;
    const Descriptor spoiled = std::move(descriptor);  // A file with a gap is never committed.
    fail_system("write " + name);
  }

  [[nodiscard]] fs::path folder() const {
    return destination.has_parent_path() ? destination.parent_path() : ".";
  }

  [[nodiscard]] fs::path fresh_name() const {
    std::random_device random;
    return folder() / (".descent-" + std::to_string(random()) + std::to_string(random()));
  }

  void open_beside(const fs::path& path) {
    destination = follow_links(path);
    descriptor = open_nameless(folder());
    if (descriptor) return;
    const fs::path fresh = fresh_name();
    descriptor =
        Descriptor(::open(fresh.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, default_mode));
    if (descriptor) temporary = fresh;
  }

  void put(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = ::write(descriptor.get(), bytes.data(), bytes.size());
      check(count >= 0 || errno == EINTR);
      if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
  }

  void flush() {
    put(buffer);
    buffer.clear();
  }

  void require_open() const {
    if (!descriptor) throw Error("cannot write " + name + ": it is closed");
  }

  void put_in_place() {
    check(::fsync(descriptor.get()) == 0);
    if (temporary.empty()) {
      const fs::path fresh = fresh_name();
      check(::linkat(AT_FDCWD, path_of(descriptor).c_str(), AT_FDCWD, fresh.c_str(),
                     AT_SYMLINK_FOLLOW) == 0);
      temporary = fresh;
    }
    check(std::rename(temporary.c_str(), destination.c_str()) == 0);
    temporary.clear();
    // Makes the new name durable, where the file system allows it.
    const Descriptor parent(::open(folder().c_str(), O_RDONLY | O_CLOEXEC));
    if (parent) ::fsync(parent.get());
  }
};

OutputFile::OutputFile(const fs::path& path) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.name = path == "-" ? "standard output" : printable(path.native());
  struct stat status{};
  const bool exists = path != "-" && ::stat(path.c_str(), &status) == 0;
  const int stream = path == "-" ? STDOUT_FILENO : exists ? standard_stream(status) : -1;
  if (stream >= 0) {
    state.descriptor = Descriptor(::fcntl(stream, F_DUPFD_CLOEXEC, 0));
  } else if (exists && !S_ISREG(status.st_mode)) {
    state.descriptor = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    state.check(exists ? ::access(path.c_str(), W_OK) == 0
                       : errno == ENOENT && path.has_filename());
    state.open_beside(path);
    if (exists && state.descriptor) ::fchmod(state.descriptor.get(), status.st_mode & 0777);
  }
  state.check(static_cast<bool>(state.descriptor));
}

OutputFile::OutputFile(OutputFile&&) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&&) noexcept = default;
OutputFile::~OutputFile() = default;

void OutputFile::write(std::string_view text) {
  state_->require_open();
  if (state_->buffer.size() + text.size() > buffer_bytes) state_->flush();
  if (text.size() > buffer_bytes) {
    state_->put(text);
  } else {
    state_->buffer += text;
  }
}

void OutputFile::write(std::span<const std::byte> bytes) {
  write(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

void OutputFile::commit() {
  state_->require_open();
  state_->flush();
  if (!state_->destination.empty()) state_->put_in_place();
  state_->descriptor = Descriptor();
}

}  // namespace descent::io
