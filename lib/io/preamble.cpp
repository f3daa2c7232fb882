#include "io/preamble.hpp"

#include <algorithm>
#include <descent/error.hpp>
#include <set>
#include <span>

#include "io/lines.hpp"
#include "io/sample.hpp"
#include "io/wording.hpp"

namespace descent::io {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

// Text such as "3.5x" is likelier a mistyped number than a name.
bool is_word(const Record& record, std::size_t column) {
  if (record.content(column) != Content::text) return false;
  std::string_view cell = record.cells[column];
  cell.remove_prefix(std::min(cell.find_first_not_of("+-.$"), cell.size()));
  return !cell.empty() && !is_digit(cell.front()) && !(cell.front() == '#' && cell.ends_with('!'));
}

// Tells titles, the header and rows apart, by comparing them with the later records of a sample.
class Reader {
 public:
  explicit Reader(const Sample& sample)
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

  // The fullest line of names above the first row; the first such line if several tie, so that a
  // row of units is met as bad data.
  [[nodiscard]] std::optional<std::size_t> find_header() const {
    if (numeric_count_ == 0) return find_header_over_text();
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

  // The first record that is not plainly a title.
  [[nodiscard]] std::size_t skip_titles() const {
    std::size_t i = 0;
    while (i + 1 < records_.size() && is_title(records_[i])) ++i;
    return i;
  }

  [[nodiscard]] bool could_be_header(const Record& record) const {
    const std::size_t size = record.cells.size() - (is_comment(record) ? 1 : 0);
    const bool fits =
        sample_.delimiter != ' ' || size == sample_.width || size + 1 == sample_.width;
    return fits && has_names(record) && 2 * names_in(record) > extent_;
  }

  // "# x y", as NumPy writes a header.
  [[nodiscard]] bool is_comment(const Record& record) const {
    return sample_.delimiter == ' ' && record.cells.front() == "#" &&
           record.cells.size() > sample_.width;
  }

  // R writes no cell above its row names. They are distinct, and quoted, text or 1, 2, 3...
  [[nodiscard]] bool lacks_corner(std::size_t header) const {
    if (records_[header].cells.size() + 1 != sample_.width || extent_ != sample_.width)
      return false;
    std::set<std::string_view> seen;
    for (const Record& row : records_.subspan(header + 1)) {
      if (!seen.insert(row.cells.front()).second) return false;
      if (!row.starts_quoted && numeric_.front()) return false;
    }
    return true;
  }

  // pandas names columns 0, 1, 2..., which stands out only above fractions.
  [[nodiscard]] bool is_numbering(const Record& record) const {
    const std::size_t corner = record.cells.front().empty() ? 1 : 0;
    if (record.cells.size() != sample_.width || sample_.width < corner + 2) return false;
    for (std::size_t j = corner; j < sample_.width; ++j) {
      if (record.cells[j] != std::to_string(j - corner)) return false;
    }
    const auto fraction = [](const std::string& cell) {
      return cell.find_first_of(".,") != std::string::npos;
    };
    return (corner == 1 || sample_.width > 2) &&
           std::ranges::all_of(later(), [&](const Record& row) {
             return 2 * static_cast<std::size_t>(std::ranges::count_if(row.cells, fraction)) >
                    sample_.width - corner;
           });
  }

 private:
  [[nodiscard]] std::span<const Record> later() const {
    return records_.subspan(records_.size() / 2);
  }

  // An empty corner counts, as it is over row names.
  static std::size_t names_in(const Record& record) {
    return record.filled() + (record.cells.front().empty() ? 1 : 0);
  }

  // Whether it has a word above a numeric column, or only text above them all.
  [[nodiscard]] bool has_names(const Record& record) const {
    std::size_t texts = 0;
    const std::size_t shift = record.cells.size() + 1 == sample_.width ? 1 : 0;
    for (std::size_t j = 0; j < sample_.width; ++j) {
      if (!numeric_[j]) continue;
      if (is_word(record, j)) return true;
      if (shift == 1 && j > 0 && record.count(Content::number) == 0 && is_word(record, j - 1)) {
        return true;
      }
      texts += record.content(j) == Content::text ? 1 : 0;
    }
    return texts > 0 && texts == numeric_count_;
  }

  // "506,13,,," above a header is no row.
  [[nodiscard]] bool is_row(std::size_t i) const {
    const Record& record = records_[i];
    if (record.cells.size() != sample_.width || record.count(Content::number) == 0 ||
        has_names(record)) {
      return false;
    }
    if (record.extent() >= extent_) return true;
    return !is_title(record) && (i + 1 == records_.size() || !has_names(records_[i + 1]));
  }

  [[nodiscard]] bool is_title(const Record& record) const {
    if (record.cells.front().starts_with('#') && record.cells.size() != sample_.width) return true;
    if (!is_word(record, 0) || extent_ < 2) return false;
    if (sample_.delimiter == ' ') {
      return record.cells.size() != sample_.width && !could_be_header(record) &&
             2 * record.count(Content::text) > record.cells.size();
    }
    return record.filled() == 1 && (numeric_.front() || record.cells.size() == 1);
  }

  // With no numbers to go by, the first line is a header unless all its cells recur below it.
  [[nodiscard]] std::optional<std::size_t> find_header_over_text() const {
    const std::size_t first = skip_titles();
    const std::vector<std::string>& cells = records_[first].cells;
    for (std::size_t j = 0; j < cells.size(); ++j) {
      const auto repeats = [&](const Record& row) {
        return j < row.cells.size() && row.cells[j] == cells[j];
      };
      if (std::ranges::none_of(records_.subspan(first + 1), repeats)) return first;
    }
    return std::nullopt;
  }

  const Sample& sample_;
  std::span<const Record> records_;
  std::vector<bool> numeric_;
  std::size_t numeric_count_ = 0;
  std::size_t extent_ = 0;  // The columns up to the last that has values.
};

// Empty columns at the end are no part of the table.
std::size_t table_width(const Sample& sample, std::size_t first_row, std::size_t most) {
  std::size_t width = 0;
  for (std::size_t i = first_row; i < sample.records.size(); ++i) {
    width = std::max(width, std::min(sample.records[i].extent(), most));
  }
  return width;
}

Header name_columns(std::vector<std::string> names, bool named) {
  Header header{std::move(names), named};
  header.row_names = named && header.names.size() > 1 && header.names.front().empty();
  std::set<std::string_view> taken;
  for (std::size_t j = 0; j < header.names.size(); ++j) {
    std::string& name = header.names[j];
    if (name.empty()) name = default_name(j);
    while (taken.contains(name)) name += " (" + default_name(j) + ')';
    taken.insert(name);
  }
  return header;
}

Header header_from(const Sample& sample, const Reader& reader, std::size_t index) {
  const Record& record = sample.records[index];
  std::vector<std::string> names = record.cells;
  if (reader.is_comment(record)) names.erase(names.begin());
  if (reader.lacks_corner(index)) names.emplace(names.begin());
  const std::size_t needed = std::max<std::size_t>(table_width(sample, index + 1, names.size()), 1);
  while (names.size() > needed && names.back().empty()) names.pop_back();
  return name_columns(std::move(names), true);
}

}  // namespace

Preamble read_preamble(const File& file, const Format& format) {
  const Position top = file.read(0, 3) == byte_order_mark ? 3 : 0;
  const Sample sample =
      take_sample(file, skip_lines(file, top, format.skip.value_or(0)), format.delimiter);
  if (sample.records.empty()) throw Error(file.name() + " has no rows");
  if (const Record& last = sample.records.back(); last.cells.size() > max_columns) {
    throw Error(describe_line(file, last.begin) + ": there are more columns than the limit of " +
                std::to_string(max_columns));
  }

  const Reader reader(sample);
  std::optional<std::size_t> found = reader.find_header();
  if (format.header == false || (format.skip && found != 0)) found.reset();
  const std::size_t first = found ? *found : format.skip ? 0 : reader.skip_titles();
  const Record& record = sample.records[first];
  bool named = format.header.value_or(found.has_value());
  if (!named && !format.header && reader.is_numbering(record)) {
    named = record.cells.front().empty();
    if (!named) {
      throw Error(describe_line(file, record.begin) +
                  ": 0, 1, 2... may be the columns' names or a row; give --header or --no-header");
    }
  }

  Outline outline{.body = {std::min(named ? record.end : record.begin, file.size()), file.size()},
                  .title_lines = first + format.skip.value_or(0)};
  outline.header = named ? header_from(sample, reader, first)
                         : name_columns(std::vector<std::string>(std::max<std::size_t>(
                                            table_width(sample, first, sample.width), 1)),
                                        false);
  return {sample.delimiter, std::move(outline)};
}

}  // namespace descent::io
