#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace descent::io {

/// Throws Error: "cannot <action>: <the reason in errno>".
[[noreturn]] void fail_system(const std::string& action);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const noexcept { return number_; }
  explicit operator bool() const noexcept { return number_ >= 0; }

 private:
  int number_;
};

/// A file that any thread may read at any offset. It is read and not mapped, so that a file cut
/// short is an Error and not a signal.
class File {
 public:
  /// Opens a path, or standard input for "-". What cannot be read twice is copied to a scratch
  /// file.
  static File open(const std::filesystem::path& path);

  /// An empty file under $TMPDIR with no name, which therefore never outlives the process.
  static File scratch();

  /// Whether open() would have to copy.
  static bool is_pipe(const std::filesystem::path& path);

  /// Safe to print.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  /// When it was opened.
  [[nodiscard]] std::uint64_t size() const noexcept { return stamp_.size; }

  /// Exactly `count` bytes.
  void read(std::uint64_t offset, void* into, std::size_t count) const;

  /// Up to `count` bytes; fewer at the end of the file.
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t count) const;

  /// For scratch files.
  void write(std::uint64_t offset, const void* from, std::size_t count) const;

  /// Throws Error if the file was written to since it was opened.
  void require_unchanged() const;

 private:
  struct Stamp {
    std::uint64_t size = 0;
    std::int64_t seconds = 0;
    std::int64_t nanoseconds = 0;
    bool operator==(const Stamp&) const = default;
  };

  File(Descriptor descriptor, std::string name);
  static File copy_of(const Descriptor& pipe, const std::string& name);
  [[nodiscard]] Stamp stamp() const;

  Descriptor descriptor_;
  std::string name_;
  Stamp stamp_;
};

}  // namespace descent::io
