#include "io/table/profile.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "io/strings.hpp"
#include "runtime/require.hpp"

namespace descent::io {
namespace {

void note(ColumnProfile& column, CellType type, std::size_t count, Location location,
          std::string_view text) {
  const auto found = std::ranges::lower_bound(column.type_counts, type, {}, &TypeCount::type);
  const std::string_view example = text.substr(0, longest_level);
  if (found == column.type_counts.end() || found->type != type) {
    column.type_counts.insert(found, {type, count, location, std::string(example)});
  } else if (location < found->first) {
    *found = {type, found->count + count, location, std::string(example)};
  } else {
    found->count += count;
  }
}

void merge_levels(ColumnProfile& ours, const ColumnProfile& theirs, std::size_t most) {
  std::vector<Level> all;
  std::ranges::merge(ours.levels, theirs.levels, std::back_inserter(all), {}, &Level::value,
                     &Level::value);
  ours.levels.clear();
  for (Level& level : all) {
    if (!ours.levels.empty() && ours.levels.back().value == level.value) {
      ours.levels.back() += level;
    } else {
      ours.levels.push_back(std::move(level));
    }
  }
  ours.many_levels = ours.many_levels || theirs.many_levels || ours.levels.size() > most;
  if (ours.many_levels) ours.levels.clear();
}

// One column of one block.
struct Cells {
  const Block& block;
  const Field& field;
  std::size_t file;

  [[nodiscard]] double operator[](std::size_t row) const { return block.at(row, field.position); }
  [[nodiscard]] Location location(std::size_t row) const { return {file, block.start(row)}; }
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

void add_exposures(ColumnProfile& column, const Cells& cells) {
  for (std::size_t i = 0; i < cells.block.rows; ++i) {
    if (cells[i] <= 0) {
      return note(column, CellType::not_positive, 1, cells.location(i), detail::to_text(cells[i]));
    }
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
    if (irregular.unseen && !cells.field.used) {
      columns[k].distinct.add(std::hash<std::string_view>{}(irregular.text));
    }
  }
}

void add_pairs(Profile& profile, const Pairs& pairs) {
  std::uint32_t lowest = 1;
  std::uint32_t limit = 0;
  for (const std::uint32_t index : pairs.indices) {
    lowest = std::min(lowest, index);
    limit = std::max(limit, index + 1);
  }
  profile.index_limit = std::max<std::size_t>(profile.index_limit, limit);
  profile.has_index_zero = profile.has_index_zero || lowest == 0;
  profile.valued =
      profile.valued || std::ranges::any_of(pairs.values, [](double value) { return value != 1; });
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
    if (cells.field.role == Role::exposure) add_exposures(columns[k], cells);
    if (from_text && !columns[k].fractional) columns[k].fractional = has_fraction(cells);
  }
  if (plan.single_precision || std::ranges::any_of(plan.side_fields(), &Field::is_proportion)) {
    add_ranges(columns, plan, block);
  }
  add_irregular_cells(columns, plan, block, file);
  add_pairs(*this, block.pairs);

  last = {file, block.start(block.rows - 1)};
  last_says_total = says_total(block.last_line);
  last_values.clear();
  if (!from_text || block.states.back() != RowState::usable) return;
  for (const Field& field : plan.fields) {
    last_values.push_back(block.at(block.rows - 1, field.position));
  }
}

void Profile::merge(const Plan& plan, const Profile& other) {
  if (other.rows > 0 && (rows == 0 || other.last > last)) {
    last = other.last;
    last_values = other.last_values;
    last_says_total = other.last_says_total;
  }
  rows += other.rows;
  usable += other.usable;
  blank_lines += other.blank_lines;
  title_lines += other.title_lines;
  index_limit = std::max(index_limit, other.index_limit);
  has_index_zero = has_index_zero || other.has_index_zero;
  valued = valued || other.valued;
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
    merge_levels(ours, theirs, plan.fields[k].most_levels());
    for (const std::uint64_t hash : theirs.distinct.hashes) ours.distinct.add(hash);
  }
}

}  // namespace descent::io
