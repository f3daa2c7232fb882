#include <algorithm>
#include <array>
#include <utility>

#include "io/strings.hpp"
#include "io/table/validation.hpp"

namespace descent::io {
namespace {

using Kind = Notice::Kind;

// "12%", "$5" and "3.5 kg", but not a date or a time.
bool is_quantity(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t first = text.find_first_of(digits);
  if (first == std::string_view::npos) return false;
  const std::size_t end = text.find_last_of(digits) + 1;
  const bool sign_before = std::ranges::none_of(text.substr(0, first), [](char byte) {
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
  });
  return sign_before &&
         read_cell(text.substr(first, end - first), unknown_mark).type != CellType::text;
}

std::string unit_hint(const ColumnProfile& column) {
  const std::string& example = column.find(CellType::text)->example;
  if (!is_quantity(example)) return "";
  return "; " + quote(example) +
         " is not a plain number, so remove its unit or sign to use it as one";
}

// A misspelt label makes a category of its own.
std::string spelling_hint(const ColumnProfile& column) {
  std::map<std::string, std::string_view> spellings;
  for (const Level& level : column.levels) {
    const auto [other, added] = spellings.emplace(fold_case(level.value), level.value);
    if (!added)
      return "; " + quote(other->second) + " and " + quote(level.value) + " differ only in case";
  }
  const auto once = [](const Level& level) { return level.usable == 1; };
  const auto found = std::ranges::find_if(column.levels, once);
  return found == column.levels.end() ? "" : "; " + quote(found->value) + " is in only one row";
}

void add_column_notices(const Findings& findings, std::size_t k, std::vector<Notice>& notices) {
  const Field& field = findings.plan.fields[k];
  const ColumnProfile& column = findings.profile.columns[k];
  if (field.used && !field.text && field.role != Role::classes && column.type_counts.empty())
    return;
  const std::string subject = "column " + findings.name(k);
  const auto add = [&](Kind kind, std::size_t count, std::string text) {
    notices.push_back({kind, findings.header.names[field.position], count, std::move(text)});
  };

  if (field.is_proportion()) {
    add(Kind::proportions, findings.profile.usable,
        "took " + subject + " as proportions, since it has values between 0 and 1");
  } else if (field.labels == Labels::many) {
    const std::size_t count = field.spellings().size();
    add(Kind::many_classes, count,
        subject + " has " + std::to_string(count) + " classes" + spelling_hint(column));
  } else if (field.role == Role::classes) {
    const std::vector<std::string> labels = field.spellings();
    if (labels == std::vector<std::string>{"0", "1"}) return;
    const auto level = std::ranges::find(column.levels, labels[1], &Level::value);
    const std::size_t ones = level == column.levels.end() ? 0 : level->usable;
    add(Kind::classes, ones,
        "in " + subject + ", " + quote(labels[1]) + " is class 1 (" + counted(ones, "row") +
            ") and " + quote(labels[0]) + " is class 0" +
            (findings.plan.positive.empty() ? "; --positive chooses class 1" : ""));
  } else if (field.used && field.text) {
    const std::size_t count = field.categories.size() - 1;
    add(Kind::indicators, count,
        (field.categorical ? "encoded " : "encoded text ") + subject + " as " +
            counted(count, "indicator") + ", against " + quote(field.categories.words().front()) +
            (field.categorical ? "" : unit_hint(column) + spelling_hint(column)));
  } else if (field.text) {
    const std::size_t cells = findings.profile.rows - column.missing;
    add(Kind::text_column, cells,
        "left out text " + subject + ": " + too_many_values(column) + unit_hint(column));
  } else if (!field.used) {
    add(Kind::empty_column, column.missing,
        "left out " + subject + ": it has no value in " + counted(column.missing, "row"));
  } else if (const TypeCount* seen = column.find(CellType::doubtful)) {
    const std::size_t count = seen->count + column.count(CellType::grouped);
    add(Kind::thousands, count,
        "read " + counted(count, "cell") + " of " + subject +
            " as having thousands separators, such as " + quote(seen->example));
  }
}

}  // namespace

std::string_view name(Notice::Kind kind) noexcept {
  constexpr std::array<std::string_view, 18> names = {
      "title_lines",   "blank_lines", "row_names",    "empty_column",    "text_column",
      "indicators",    "classes",     "missing_rows", "unseen_category", "thousands",
      "numeric_names", "by_position", "unbounded",    "redundant",       "unseen_index",
      "many_classes",  "proportions", "absent_class"};
  return names[std::to_underlying(kind)];
}

std::string too_many_values(const ColumnProfile& column) {
  const std::size_t count = column.distinct.count();
  return std::string(count < DistinctCount::kept ? "it has " : "it has about ") +
         counted(count, "different value") + ", such as " +
         quote(column.find(CellType::text)->example) +
         ", and is a category only if --categorical names it";
}

std::vector<Notice> line_notices(std::size_t titles, std::size_t blanks) {
  std::vector<Notice> notices;
  if (titles > 0) {
    notices.push_back({Kind::title_lines, "", titles,
                       "left out " + counted(titles, "title line") + " above the table"});
  }
  if (blanks > 0) {
    notices.push_back({Kind::blank_lines, "", blanks, "left out " + counted(blanks, "blank line")});
  }
  return notices;
}

std::vector<Notice> table_notices(const Findings& findings, const ReadOptions& options) {
  const Profile& profile = findings.profile;
  const std::vector<Field>& fields = findings.plan.fields;
  std::vector<Notice> notices = line_notices(profile.title_lines, profile.blank_lines);
  const auto numbers = static_cast<std::size_t>(
      std::ranges::count_if(findings.header.names, [](const std::string& name) {
        return is_digit(name.back()) && read_cell(name, unknown_mark).type != CellType::text;
      }));
  if (numbers > 0 && !options.format.header) {
    notices.push_back({Kind::numeric_names, "", numbers,
                       "took a line with " + counted(numbers, "number") +
                           " as the header; give --no-header if it is a row"});
  }
  if (findings.header.row_names && options.features.empty() &&
      !std::ranges::contains(fields, 0, &Field::position)) {
    notices.push_back(
        {Kind::row_names, findings.header.names.front(), profile.rows,
         "left out the unnamed first column as " + counted(profile.rows, "row name")});
  }
  for (std::size_t k = 0; k < fields.size(); ++k) add_column_notices(findings, k, notices);
  if (const std::size_t count = profile.rows - profile.usable; count > 0) {
    notices.push_back({Kind::missing_rows, "", count,
                       "left out " + std::to_string(count) + " of " + counted(profile.rows, "row") +
                           " for a missing value, in " + blame_missing(findings)});
  }
  return notices;
}

}  // namespace descent::io
