#include "io/table/profile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <descent/io/format.hpp>
#include <descent/io/text.hpp>

#include "io/strings.hpp"

namespace descent::io {
namespace {

// Longer text is prose and not a label. The limit also bounds a profile's memory.
constexpr std::size_t longest_level = 1024;

void note(ColumnProfile& column, CellType type, std::size_t count, Location location,
          std::string_view text) {
  const auto found = std::ranges::find(column.type_counts, type, &TypeCount::type);
  const std::string_view example = text.substr(0, longest_level);
  if (found == column.type_counts.end()) {
    column.type_counts.push_back({type, count, location, std::string(example)});
  } else if (location < found->first) {
    *found = {type, found->count + count, location, std::string(example)};
  } else {
    found->count += count;
  }
}

void give_up_levels(ColumnProfile& column) {
  column.many_levels = true;
  column.levels = {};
}

void note_level(ColumnProfile& column, std::string_view value, std::size_t count,
                std::size_t usable, Location location) {
  if (column.many_levels || count == 0) return;
  auto found = std::ranges::lower_bound(column.levels, value, {}, &Level::value);
  if (found == column.levels.end() || found->value != value) {
    if (column.levels.size() == max_categories || value.size() > longest_level) {
      return give_up_levels(column);
    }
    found = column.levels.insert(found, {std::string(value), 0, 0, location});
  }
  found->count += count;
  found->usable += usable;
  found->first = std::min(found->first, location);
}

// One column of one block.
struct Cells {
  const Block& block;
  const Field& field;
  std::size_t file;

  [[nodiscard]] double operator[](std::size_t row) const { return block.at(row, field.position); }
  [[nodiscard]] Location location(std::size_t row) const { return {file, block.start(row)}; }
  [[nodiscard]] std::size_t usable(std::size_t row) const {
    return block.states[row] == RowState::usable ? 1 : 0;
  }
};

void add_sum(ColumnProfile& column, const Cells& cells) {
  if (const double sum = cells.block.sums[cells.field.position]; std::isfinite(sum)) {
    column.sum += sum;
    return;
  }
  const bool from_array = cells.block.starts.empty();  // Text reports its own infinities.
  for (std::size_t i = 0; i < cells.block.rows; ++i) {
    if (std::isnan(cells[i])) {
      ++column.missing;
    } else if (std::isfinite(cells[i])) {
      column.sum += cells[i];
    } else if (from_array) {
      note(column, CellType::infinite, 1, cells.location(i), cells[i] < 0 ? "-inf" : "inf");
    }
  }
}

// Counts the values that the plan expects by their index, which spares a search for each cell.
// Text that it does not expect comes with the block's irregular cells.
void add_levels(ColumnProfile& column, const Cells& cells) {
  const Field& field = cells.field;
  const auto spell = [](double value) {
    std::string text;
    append_number(text, value + 0.0);  // No negative zero.
    return text;
  };
  std::vector<Level> expected(field.text ? field.categories.size() : 2);
  for (std::size_t i = 0; i < cells.block.rows && !column.many_levels; ++i) {
    const double value = cells[i];
    if (std::isnan(value) || (field.text && value == Block::unseen)) continue;
    if (!field.text && value != field.classes[0] && value != field.classes[1]) {
      note_level(column, spell(value), 1, cells.usable(i), cells.location(i));
      continue;
    }
    Level& level =
        expected[field.text ? static_cast<std::size_t>(value) : value == field.classes[1]];
    if (level.count++ == 0) level.first = cells.location(i);
    level.usable += cells.usable(i);
  }
  for (std::size_t k = 0; k < expected.size(); ++k) {
    note_level(column, field.text ? field.categories[k] : spell(field.classes[k]),
               expected[k].count, expected[k].usable, expected[k].first);
  }
}

bool has_fraction(const Cells& cells) {
  for (std::size_t i = 0; i < cells.block.rows; ++i) {
    const double value = cells[i];
    if (std::abs(value) < 0x1p52 &&
        static_cast<double>(static_cast<std::int64_t>(value)) != value) {
      return true;
    }
  }
  return false;
}

// Row by row, so that the loop over columns is vectorised.
void add_ranges(std::vector<ColumnProfile>& columns, const Plan& plan, const Block& block) {
  const ColumnProfile none;
  std::vector<double> low(block.width, none.low);
  std::vector<double> high(block.width, none.high);
  std::vector<double> rounding(block.width);
  for (const std::uint32_t i : block.usable) {
    const double* row = &block.values[i * block.width];
    for (std::size_t j = 0; j < block.width; ++j) {
      const double value = row[j];
      const double change = std::abs(value - static_cast<double>(static_cast<float>(value)));
      low[j] = value < low[j] ? value : low[j];
      high[j] = value > high[j] ? value : high[j];
      rounding[j] = change > rounding[j] ? change : rounding[j];
    }
  }
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const std::size_t j = plan.fields[k].position;
    columns[k].low = std::min(columns[k].low, low[j]);
    columns[k].high = std::max(columns[k].high, high[j]);
    columns[k].rounding = std::max(columns[k].rounding, rounding[j]);
  }
}

void add_irregular_cells(std::vector<ColumnProfile>& columns, const Plan& plan, const Block& block,
                         std::size_t file) {
  if (block.irregular_cells.empty()) return;
  std::vector<std::size_t> field_of(block.width);
  for (std::size_t k = 0; k < columns.size(); ++k) field_of[plan.fields[k].position] = k;
  for (const IrregularCell& irregular : block.irregular_cells) {
    const std::size_t k = field_of[irregular.column];
    const Cells cells{block, plan.fields[k], file};
    const Location location = cells.location(irregular.row);
    if (irregular.type != CellType::number)
      note(columns[k], irregular.type, 1, location, irregular.text);
    if (irregular.text == "Subtotal" || irregular.text == "Grand Total") {
      note(columns[k], CellType::subtotal, 1, location, irregular.text);
    }
    if (cells.field.text && cells[irregular.row] == Block::unseen) {
      note_level(columns[k], irregular.text, 1, cells.usable(irregular.row), location);
    }
  }
}

bool says_total(std::string_view line) {
  std::string words = ' ' + fold_case(line.substr(0, 200)) + ' ';
  std::ranges::replace_if(words, [](char byte) { return byte < 'a' || byte > 'z'; }, ' ');
  return std::ranges::any_of(std::array{" total ", " totals ", " sum ", " mean ", " average "},
                             [&](const char* word) { return words.contains(word); });
}

}  // namespace

const TypeCount* ColumnProfile::find(CellType type) const {
  const auto found = std::ranges::find(type_counts, type, &TypeCount::type);
  return found == type_counts.end() ? nullptr : &*found;
}

std::size_t ColumnProfile::count(CellType type) const {
  const TypeCount* found = find(type);
  return found == nullptr ? 0 : found->count;
}

void Profile::add(const Plan& plan, const Block& block, std::size_t file) {
  blank_lines += block.blank_lines;
  if (block.rows == 0) return;
  rows += block.rows;
  usable += block.usable.size();
  const bool from_text = !block.starts.empty();
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const Cells cells{block, plan.fields[k], file};
    add_sum(columns[k], cells);
    if (cells.field.text || cells.field.role == Role::classes) add_levels(columns[k], cells);
    if (from_text && !columns[k].fractional) columns[k].fractional = has_fraction(cells);
  }
  if (plan.single_precision) add_ranges(columns, plan, block);
  add_irregular_cells(columns, plan, block, file);

  last = {file, block.start(block.rows - 1)};
  last_says_total = says_total(block.last_line);
  last_values.clear();
  if (!from_text || block.states.back() != RowState::usable) return;
  for (const Field& field : plan.fields) {
    last_values.push_back(block.at(block.rows - 1, field.position));
  }
}

void Profile::merge(const Profile& other) {
  if (other.rows > 0 && (rows == 0 || other.last > last)) {
    last = other.last;
    last_values = other.last_values;
    last_says_total = other.last_says_total;
  }
  rows += other.rows;
  usable += other.usable;
  blank_lines += other.blank_lines;
  title_lines += other.title_lines;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    ColumnProfile& ours = columns[k];
    const ColumnProfile& theirs = other.columns[k];
    ours.missing += theirs.missing;
    ours.sum += theirs.sum;
    ours.fractional = ours.fractional || theirs.fractional;
    ours.low = std::min(ours.low, theirs.low);
    ours.high = std::max(ours.high, theirs.high);
    ours.rounding = std::max(ours.rounding, theirs.rounding);
    for (const TypeCount& seen : theirs.type_counts) {
      note(ours, seen.type, seen.count, seen.first, seen.example);
    }
    if (theirs.many_levels) give_up_levels(ours);
    for (const Level& level : theirs.levels) {
      note_level(ours, level.value, level.count, level.usable, level.first);
    }
  }
}

}  // namespace descent::io
