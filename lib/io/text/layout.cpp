#include "io/text/layout.hpp"

#include <algorithm>
#include <descent/error.hpp>
#include <set>

#include "io/text/header_finder.hpp"
#include "io/text/lines.hpp"

namespace descent::io {
namespace {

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

Header header_from(const Sample& sample, const HeaderFinder& finder, std::size_t index) {
  const Record& record = sample.records[index];
  std::vector<std::string> names = record.cells;
  if (finder.is_comment(record)) names.erase(names.begin());
  if (finder.lacks_corner(index)) names.emplace(names.begin());
  const std::size_t needed = std::max<std::size_t>(table_width(sample, index + 1, names.size()), 1);
  while (names.size() > needed && names.back().empty()) names.pop_back();
  return name_columns(std::move(names), true);
}

}  // namespace

TextLayout detect_layout(const File& file, Position start, const Format& format,
                         const Schema* expected) {
  const Sample sample = take_sample(file, start, format);
  if (sample.records.empty()) throw Error(file.name() + " has no rows");
  if (const Record& last = sample.records.back(); last.cells.size() > max_columns) {
    throw Error(describe_line(file, last.begin) + ": there are more columns than the limit of " +
                std::to_string(max_columns));
  }

  const HeaderFinder finder(sample);
  std::optional<std::size_t> found = finder.find(expected);
  if (format.header == false || (format.skip && found != 0)) found.reset();
  const std::size_t first = found ? *found : format.skip ? 0 : finder.skip_titles();
  const Record& record = sample.records[first];
  const bool numbering = !found && finder.is_numbering(record);
  const bool named = format.header.value_or(found || (numbering && record.cells.front().empty()));
  if (!format.header && (found ? finder.is_like_row(record) : numbering && !named)) {
    throw Error(describe_line(file, record.begin) +
                (found ? ": this line has both text and numbers above numeric columns, so it"
                       : ": this run of numbers") +
                " may be the header or a row; give --header or --no-header");
  }

  // With no header or title above them, lines of empty cells are rows to those who score.
  const Position body = named ? record.end : first == 0 ? start : record.begin;
  Outline outline{.body = {std::min(body, file.size()), file.size()},
                  .title_lines = first + format.skip.value_or(0)};
  outline.header = named ? header_from(sample, finder, first)
                         : name_columns(std::vector<std::string>(std::max<std::size_t>(
                                            table_width(sample, first, sample.width), 1)),
                                        false);
  return {sample.delimiter, std::move(outline)};
}

}  // namespace descent::io
