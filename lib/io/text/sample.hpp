#pragma once

#include <descent/io/format.hpp>
#include <string>
#include <vector>

#include "io/block.hpp"
#include "io/file.hpp"

namespace descent::io {

enum class Content { empty, missing, number, text };

/// One of a file's first records.
struct Record {
  Position begin = 0;
  Position end = 0;
  std::vector<std::string> cells{};
  std::vector<Content> contents{};
  bool starts_quoted = false;

  [[nodiscard]] Content content(std::size_t column) const {
    return column < contents.size() ? contents[column] : Content::empty;
  }

  [[nodiscard]] std::size_t count(Content wanted) const;
  [[nodiscard]] std::size_t filled() const { return cells.size() - count(Content::empty); }

  /// The cells up to the last filled one.
  [[nodiscard]] std::size_t extent() const;
};

/// The first records of a text file that are not blank.
struct Sample {
  char delimiter = ',';
  std::vector<Record> records{};
  std::size_t width = 0;  ///< The usual number of cells, going by the later records.
};

/// Samples the text from `begin`, with the format's delimiter or else the one that fits best.
Sample take_sample(const File& file, Position begin, const Format& format);

}  // namespace descent::io
