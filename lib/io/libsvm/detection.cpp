#include <algorithm>
#include <ranges>
#include <set>

#include "io/libsvm/libsvm.hpp"

namespace descent::io {
namespace {

// The value may be bad, but must not be the rest of a time or of a row of cells.
bool is_like_pair(std::string_view word) {
  const std::size_t colon = word.starts_with("qid") ? 3 : word.find_first_not_of("0123456789");
  return colon != 0 && colon < word.size() && word[colon] == ':' &&
         word.find_first_of(":,;|", colon + 1) == std::string_view::npos;
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(line.substr(0, line.find('#')), ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

}  // namespace

bool is_libsvm(const File& file, Position start) {
  std::string head = file.read(start, std::size_t{128} << 10);
  if (!head.contains(':')) return false;
  std::ranges::replace(head, '\t', ' ');
  std::ranges::replace(head, '\r', '\n');

  std::ptrdiff_t pairs = 0;
  std::ptrdiff_t after_labels = 0;
  std::set<std::size_t> lengths;
  bool headed = false;
  for (const auto line : std::views::split(head, '\n')) {
    const std::vector<std::string_view> words = words_of(std::string_view(line));
    if (words.empty()) continue;
    const bool labelled = read_cell(words.front(), '.').type == CellType::number;
    const std::ptrdiff_t found = std::ranges::count_if(words, is_like_pair);
    if (labelled || found > 2) pairs += found;  // A date and a time are not a label and a pair.
    after_labels += std::ssize(words) - 1;
    if (lengths.empty()) headed = !labelled && found == 0;
    lengths.insert(words.size());
  }
  const bool table_of_times = headed && lengths.size() == 1;
  return 2 * pairs > after_labels && !table_of_times;
}

}  // namespace descent::io
