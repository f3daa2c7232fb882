#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "io/outcome.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

using Names = std::vector<std::string>;
using Kind = descent::io::Notice::Kind;

/// Reads `text` as a file, and checks that streaming it and sharing it out give the same.
inline Outcome read_text(std::string_view text, const descent::io::ReadOptions& options = {}) {
  const Scratch scratch;
  const descent::io::Files files = {scratch.write(text)};
  Outcome outcome = in_memory(files, options);
  const bool streams_alike = streamed(files, options) == outcome;
  const bool shards_alike = across_ranks(3, files, options) == outcome;
  CHECK(streams_alike);
  CHECK(shards_alike);
  return outcome;
}

/// The count in the first notice of a kind; 0 if there is none.
inline std::size_t noticed(const Outcome& outcome, Kind kind) {
  const auto found = std::ranges::find(outcome.notices, kind, &descent::io::Notice::kind);
  return found == outcome.notices.end() ? 0 : found->count;
}

inline std::string repeat(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

/// A .npy file, written without the code under test.
template <class Stored>
std::string npy_bytes(const std::string& type, const std::string& shape,
                      const std::vector<Stored>& values, bool column_major = false) {
  const std::string header = "{'descr': '" + type +
                             "', 'fortran_order': " + (column_major ? "True" : "False") +
                             ", 'shape': (" + shape + "), }\n";
  std::string bytes = "\x93NUMPY";
  bytes += {1, 0, static_cast<char>(header.size()), 0};
  bytes += header;
  for (const Stored& value : values) {
    std::string item(sizeof value, '\0');
    std::memcpy(item.data(), &value, sizeof value);
    if (type.front() == '>') std::reverse(item.begin(), item.end());
    bytes += item;
  }
  return bytes;
}
