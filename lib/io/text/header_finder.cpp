#include "io/text/header_finder.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace descent::io {
namespace {

// Text such as "3.5x" is likelier a mistyped number than a name, and "#REF!" a failed formula.
bool is_word(const Record& record, std::size_t column) {
  if (record.content(column) != Content::text) return false;
  std::string_view cell = record.cells[column];
  cell.remove_prefix(std::min(cell.find_first_not_of("+-.$"), cell.size()));
  return !cell.empty() && !is_digit(cell.front()) && !(cell.front() == '#' && cell.ends_with('!'));
}

// An empty corner counts, as it is over row names.
std::size_t names_in(const Record& record) {
  return record.filled() + (record.cells.front().empty() ? 1 : 0);
}

bool counts_up(const std::vector<double>& numbers) {
  const auto gap = [](double a, double b) { return b != a + 1; };
  return numbers.size() > 1 && std::ranges::adjacent_find(numbers, gap) == numbers.end();
}

bool names_features(const Record& record, const Schema& schema) {
  const std::set<std::string_view> cells(record.cells.begin(), record.cells.end());
  return std::ranges::all_of(schema.features,
                             [&](const Column& column) { return cells.contains(column.name); });
}

}  // namespace

HeaderFinder::HeaderFinder(const Sample& sample)
    : sample_(sample), records_(sample.records), numeric_(sample.width) {
  std::vector<std::ptrdiff_t> lead(sample.width);
  for (const Record& record : later()) {
    if (record.cells.size() != sample.width) continue;
    extent_ = std::max(extent_, record.extent());
    for (std::size_t j = 0; j < sample.width; ++j) {
      lead[j] += (record.contents[j] == Content::number) - (record.contents[j] == Content::text);
    }
  }
  for (std::size_t j = 0; j < sample.width; ++j) numeric_[j] = lead[j] > 0;
  numeric_count_ = static_cast<std::size_t>(std::ranges::count(numeric_, true));
}

std::span<const Record> HeaderFinder::later() const {
  return records_.subspan(records_.size() / 2);
}

// Those above numeric columns.
std::vector<double> HeaderFinder::numbers_in(const Record& record) const {
  std::vector<double> numbers;
  for (std::size_t j = 0; j < sample_.width; ++j) {
    if (!numeric_[j] || record.content(j) != Content::number) continue;
    const std::string& cell = record.cells[j];
    numbers.push_back(read_cell(cell, cell.contains(',') ? ',' : '.').value);
  }
  return numbers;
}

// Whether it has a word above a numeric column, or only text above them all.
bool HeaderFinder::has_names(const Record& record) const {
  const bool shifted =
      record.cells.size() + 1 == sample_.width && record.count(Content::number) == 0;
  std::size_t texts = 0;
  for (std::size_t j = 0; j < sample_.width; ++j) {
    if (!numeric_[j]) continue;
    if (is_word(record, j) || (shifted && j > 0 && is_word(record, j - 1))) return true;
    texts += record.content(j) == Content::text ? 1 : 0;
  }
  return texts > 0 && texts == numeric_count_;
}

bool HeaderFinder::could_be_header(const Record& record) const {
  const std::size_t size = record.cells.size() - (is_comment(record) ? 1 : 0);
  const bool fits = sample_.delimiter != ' ' || size == sample_.width || size + 1 == sample_.width;
  return fits && has_names(record) && 2 * names_in(record) > extent_;
}

bool HeaderFinder::is_title(const Record& record) const {
  const std::string& first = record.cells.front();
  if (first.starts_with("sep=")) return true;  // A note for Excel.
  if (first.starts_with('#') && record.cells.size() != sample_.width) return true;
  if (!is_word(record, 0) || extent_ < 2) return false;
  if (sample_.delimiter == ' ') {
    return record.cells.size() != sample_.width && !could_be_header(record) &&
           2 * record.count(Content::text) > record.cells.size();
  }
  return record.filled() == 1 && (numeric_.front() || record.cells.size() == 1);
}

bool HeaderFinder::is_row(std::size_t index) const {
  const Record& record = records_[index];
  if (record.cells.size() != sample_.width || record.count(Content::number) == 0 ||
      has_names(record)) {
    return false;
  }
  // "506,13,,," above a header is a title.
  return record.extent() >= extent_ || index + 1 == records_.size() ||
         !has_names(records_[index + 1]);
}

// The fullest line of names above the first row. The first wins a tie, so that a row of units is
// met as bad data.
std::optional<std::size_t> HeaderFinder::find_over_numbers() const {
  std::optional<std::size_t> best;
  std::size_t most = 0;
  for (std::size_t i = 0; i < records_.size() && !is_row(i); ++i) {
    if (could_be_header(records_[i]) && names_in(records_[i]) > most) {
      best = i;
      most = names_in(records_[i]);
    }
  }
  return best;
}

// With no numbers to go by, the first line is a header unless all its cells are known as values.
std::optional<std::size_t> HeaderFinder::find_over_text(const Schema* expected) const {
  const std::size_t first = skip_titles();
  const std::vector<std::string>& cells = records_[first].cells;
  std::set<std::string_view> categories;
  if (expected != nullptr) {
    for (const Column& column : expected->features) {
      categories.insert(column.categories.begin(), column.categories.end());
    }
  }
  for (std::size_t j = 0; j < cells.size(); ++j) {
    const auto repeats = [&](const Record& row) {
      return j < row.cells.size() && row.cells[j] == cells[j];
    };
    if (records_[first].contents[j] == Content::text && !categories.contains(cells[j]) &&
        std::ranges::none_of(records_.subspan(first + 1), repeats)) {
      return first;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> HeaderFinder::find(const Schema* expected) const {
  const std::optional<std::size_t> found =
      numeric_count_ > 0 ? find_over_numbers() : find_over_text(expected);
  if (found || expected == nullptr || !expected->named) return found;
  const std::size_t first = skip_titles();
  return names_features(records_[first], *expected) ? std::optional(first) : std::nullopt;
}

std::size_t HeaderFinder::skip_titles() const {
  std::size_t i = 0;
  while (i + 1 < records_.size() && is_title(records_[i])) ++i;
  return i;
}

bool HeaderFinder::is_numbering(const Record& record) const {
  const std::vector<double> numbers = numbers_in(record);
  const std::size_t corner = record.cells.front().empty() && numeric_.front() ? 1 : 0;
  if (numbers.size() + corner != numeric_count_ || !counts_up(numbers)) return false;
  const bool years = numbers.front() >= 1800 && numbers.front() <= 2100 &&
                     numbers.front() == std::floor(numbers.front());
  if (!years && (numbers.front() != 0 || numbers.size() + corner < 3)) return false;
  return std::ranges::all_of(later(), [&](const Record& row) {
    const std::vector<double> below = numbers_in(row);
    if (years) return !counts_up(below);
    const auto fractions =
        std::ranges::count_if(below, [](double x) { return x != std::floor(x); });
    return 2 * static_cast<std::size_t>(fractions) > numbers.size();
  });
}

// Numbers that are names, such as years or wavelengths, are whole or many, and in order.
bool HeaderFinder::is_like_row(const Record& record) const {
  const std::vector<double> numbers = numbers_in(record);
  const bool whole = std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
  const bool ordered = std::ranges::adjacent_find(numbers, std::greater_equal{}) == numbers.end() ||
                       std::ranges::adjacent_find(numbers, std::less_equal{}) == numbers.end();
  return 2 * numbers.size() >= numeric_count_ && !(ordered && (whole || numbers.size() > 5));
}

bool HeaderFinder::is_comment(const Record& record) const {
  return sample_.delimiter == ' ' && record.cells.front() == "#" &&
         record.cells.size() > sample_.width;
}

// Row names are distinct, and quoted or text.
bool HeaderFinder::lacks_corner(std::size_t header) const {
  if (records_[header].cells.size() + 1 != sample_.width || extent_ != sample_.width) return false;
  std::set<std::string_view> seen;
  return std::ranges::all_of(records_.subspan(header + 1), [&](const Record& row) {
    return seen.insert(row.cells.front()).second && (row.starts_quoted || !numeric_.front());
  });
}

}  // namespace descent::io
