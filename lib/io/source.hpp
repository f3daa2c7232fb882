#pragma once

#include <descent/io/format.hpp>
#include <filesystem>
#include <memory>
#include <string>

#include "io/block.hpp"
#include "io/file.hpp"
#include "io/npy/npy.hpp"

namespace descent::io {

/// What the top of a file says about the table in it.
struct Outline {
  Header header{};
  Range body{};
  std::size_t title_lines = 0;
};

/// A table file of any format, read a block at a time from any thread.
class Source {
 public:
  /// Tells the format from the content, and refuses other formats by name. A schema that the file
  /// is `expected` to fit helps to find its header, and says whether it is LIBSVM.
  static std::unique_ptr<Source> open(const std::filesystem::path& path, const Format& format,
                                      const Schema* expected = nullptr);

  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] const Outline& outline() const { return outline_; }

  /// Null for text.
  [[nodiscard]] virtual const NpyArray* array() const { return nullptr; }

  /// How long a range makes a good block.
  [[nodiscard]] virtual Position block_length() const = 0;

  /// May read all of `range`.
  [[nodiscard]] virtual Capacity capacity(Range range, std::size_t threads) const = 0;

  /// Where the first row in `range` starts, unless that line end is inside quotes.
  [[nodiscard]] virtual Position likely_start(Range range) const = 0;

  /// Reads the rows in `range`, which starts at a row. If that is only a `guess`, it neither reads
  /// far past the range nor spends time on a message, but throws something.
  virtual void read(Range range, const Plan& plan, bool guess, Block& block) const = 0;

  /// "data.csv, line 7". May read the file up to there.
  [[nodiscard]] virtual std::string describe(Position position) const = 0;

 protected:
  Source(File file, Outline outline) : file_(std::move(file)), outline_(std::move(outline)) {}

 private:
  File file_;
  Outline outline_;
};

std::unique_ptr<Source> open_text(File file, Position start, const Format& format,
                                  const Schema* expected);
std::unique_ptr<Source> open_npy(File file);

}  // namespace descent::io
