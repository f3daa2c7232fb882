#include "io/text/sample.hpp"

#include <algorithm>
#include <descent/error.hpp>
#include <map>
#include <optional>

#include "io/text/lines.hpp"
#include "io/text/tokenizer.hpp"

namespace descent::io {
namespace {

constexpr std::size_t least_bytes = std::size_t{64} << 10;
constexpr std::size_t least_lines = 8;
constexpr std::size_t most_records = 1000;

// Whole lines from `begin`: several, unless they are huge.
std::string read_head(const File& file, Position begin) {
  for (std::size_t bytes = least_bytes;; bytes = std::min(4 * bytes, max_line_bytes + 2)) {
    std::string head = file.read(begin, bytes);
    if (head.size() < bytes) return head + '\n';
    const std::size_t lines = count_filled_lines(head);
    if (lines >= least_lines || (lines >= 2 && bytes >= max_line_bytes / 8) ||
        bytes > max_line_bytes) {
      head.resize(whole_lines(head).size());
      if (count_filled_lines(head) == 0) throw line_too_long(file, begin + head.size());
      return head;
    }
  }
}

Content classify(std::string_view cell) {
  if (cell.empty()) return Content::empty;
  const CellType type = read_cell(cell, unknown_mark).type;
  if (type == CellType::missing) return Content::missing;
  return type == CellType::text ? Content::text : Content::number;
}

// Returns false for bad quoting. Stops storing cells just past the limit on columns.
bool split_record(const Tokenizer& tokenizer, const char*& at, Record& record) {
  do {
    const Token token = tokenizer.take(at);
    if (token.broken()) return false;
    if (record.cells.empty()) record.starts_quoted = token.kind != Token::Kind::bare;
    if (record.cells.size() <= max_columns) record.cells.push_back(token.unescaped());
  } while (tokenizer.advance(at));
  return true;
}

Sample split(std::string_view head, Position begin, char delimiter) {
  Sample sample{delimiter};
  const Tokenizer tokenizer{delimiter, head.data() + head.size()};
  const auto position = [&](const char* at) {
    return begin + static_cast<Position>(at - head.data());
  };
  for (const char* at = head.data(); at != tokenizer.end && sample.records.size() < most_records;) {
    const char* first = at;
    Record record{position(first)};
    if (!split_record(tokenizer, at, record)) {  // A title may quote as it likes.
      at = std::find_if(first, tokenizer.end, is_line_end);
      record.cells = {std::string(first, at)};
    }
    at = next_line(at, tokenizer.end);
    record.end = position(at);
    for (const std::string& cell : record.cells) record.contents.push_back(classify(cell));
    if (record.filled() > 0) sample.records.push_back(std::move(record));
    if (!sample.records.empty() && sample.records.back().cells.size() > max_columns) break;
  }

  std::map<std::size_t, std::size_t> votes;
  for (std::size_t i = sample.records.size() / 2; i < sample.records.size(); ++i) {
    ++votes[sample.records[i].cells.size()];
  }
  std::size_t most = 0;
  for (const auto& [width, count] : votes) {
    if (count >= most) sample.width = width;
    most = std::max(most, count);
  }
  return sample;
}

struct Fit {
  std::size_t agreeing = 0;  // Records of the usual width.
  double score = 0;
};

// The right delimiter gives records of one width, whose cells are numbers.
Fit judge(const Sample& sample) {
  Fit fit;
  if (sample.width < 2) return fit;
  for (const Record& record : sample.records) {
    if (record.cells.size() != sample.width) continue;
    ++fit.agreeing;
    fit.score +=
        1.01 - static_cast<double>(record.count(Content::text)) / static_cast<double>(sample.width);
  }
  return fit;
}

// Whether there are commas, and each is the decimal mark of a number that fills its line.
bool commas_are_marks(const Sample& sample) {
  bool found = false;
  for (const Record& record : sample.records) {
    if (record.cells.size() > 1) return false;
    if (!record.cells.front().contains(',')) continue;
    if (record.content(0) != Content::number) return false;
    found = true;
  }
  return found;
}

}  // namespace

std::size_t Record::count(Content wanted) const {
  return static_cast<std::size_t>(std::ranges::count(contents, wanted));
}

std::size_t Record::extent() const {
  std::size_t size = contents.size();
  while (size > 0 && contents[size - 1] == Content::empty) --size;
  return size;
}

Sample take_sample(const File& file, Position begin, const Format& format) {
  const std::string head = read_head(file, begin);
  if (format.delimiter) return split(head, begin, *format.delimiter);
  if (format.decimal == ',') {  // Lines such as 1,5 are then one number, not two.
    Sample sample = split(head, begin, ';');
    if (commas_are_marks(sample)) return sample;
  }

  std::optional<Sample> best;
  Fit best_fit;
  for (const char candidate : {'\t', ';', ',', '|', ' '}) {
    if (!head.contains(candidate)) continue;
    Sample sample = split(head, begin, candidate);
    const Fit fit = judge(sample);
    // Spaces and commas also occur inside cells, so they must do at least as well on both counts.
    const bool rival = (candidate == ' ' || candidate == ',') && best;
    if (fit.score > best_fit.score && (!rival || fit.agreeing >= best_fit.agreeing)) {
      best = std::move(sample);
      best_fit = fit;
    }
  }
  return best ? std::move(*best) : split(head, begin, ',');
}

}  // namespace descent::io
