#include "io/text/lines.hpp"

#include <algorithm>
#include <atomic>

#include "io/scan.hpp"
#include "runtime/memory.hpp"

namespace descent::io {
namespace {

// Counts the neighbouring bytes that match. Counters of one byte let the compiler fill its vectors.
template <class Match>
std::size_t count_pairs(std::string_view text, Match match) {
  constexpr std::size_t run = 240;
  std::size_t total = 0;
  for (std::size_t first = 1; first < text.size(); first += run) {
    const std::size_t last = std::min(first + run, text.size());
    unsigned char count = 0;
    for (std::size_t i = first; i < last; ++i) count += match(text[i - 1], text[i]);
    total += count;
  }
  return total;
}

// No branches here, for the same reason.
constexpr auto starts_line = [](char before, char byte) -> bool {
  return (before == '\n') | ((before == '\r') & (byte != '\n'));
};
constexpr auto ends_filled_line = [](char before, char byte) -> bool {
  return ((byte == '\n') | (byte == '\r')) & (before != '\n') & (before != '\r');
};

// The start of the `count`-th line that starts after `from`, if that is before `limit`.
Position find_line(const File& file, Position from, Position limit, std::size_t count) {
  constexpr std::size_t step = 4096;
  for (; from < limit; from += step) {
    const std::string piece = file.read(from, step + 1);
    for (std::size_t i = 1; i < piece.size(); ++i) {
      if (starts_line(piece[i - 1], piece[i]) && --count == 0) return std::min(from + i, limit);
    }
  }
  return limit;
}

}  // namespace

std::size_t count_filled_lines(std::string_view text) {
  return count_pairs(text, ends_filled_line);
}

Capacity measure_lines(const File& file, Range range, std::optional<char> mark,
                       std::size_t threads) {
  std::atomic<std::size_t> rows = 1;  // The last may have no line end.
  std::atomic<std::size_t> entries = 0;
  std::vector<std::string> pieces(threads);
  run_parallel(detail::divide_up(range.limit - range.begin, text_block_bytes), threads,
               [&](std::size_t task, std::size_t worker) {
                 const Position from = range.begin + task * text_block_bytes;
                 std::string& piece = pieces[worker];
                 piece.resize(std::min(text_block_bytes + 1, range.limit - from));
                 file.read(from, piece.data(), piece.size());
                 rows += count_filled_lines(piece);
                 if (!mark) return;
                 entries += count_pairs(
                     piece, [wanted = *mark](char, char byte) { return byte == wanted; });
               });
  return {rows, entries};
}

Position first_line_start(const File& file, Range range) {
  return find_line(file, range.begin - 1, range.limit, 1);
}

Position skip_lines(const File& file, Position from, std::size_t count) {
  return count == 0 ? from : find_line(file, from, file.size(), count);
}

std::string describe_line(const File& file, Position position) {
  constexpr Position step = Position{1} << 18;
  std::size_t line = 1;
  for (Position from = 0; from < position; from += step) {
    line += count_pairs(file.read(from, std::min(step, position - from) + 1), starts_line);
  }
  return file.name() + ", line " + std::to_string(line);
}

Error line_too_long(const File& file, Position position) {
  return Error(describe_line(file, position) +
               ": the line, or a quoted cell in it, is longer than the limit of 32 MiB");
}

}  // namespace descent::io
