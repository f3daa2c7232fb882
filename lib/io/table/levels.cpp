#include "io/table/levels.hpp"

#include <algorithm>
#include <cmath>
#include <descent/io/format.hpp>
#include <descent/io/text.hpp>

#include "io/strings.hpp"

namespace descent::io {
namespace {

std::string spell(double label) {
  std::string text;
  append_number(text, label + 0.0);  // No negative zero.
  return text;
}

}  // namespace

LevelCounter::LevelCounter(const Header& header, const Plan& plan)
    : header_(header), plan_(plan), column_at_(header.names.size()) {
  for (const Field& field : plan.fields) {
    if (!field.text && field.role != Role::classes) continue;
    column_at_[field.position] = columns_.size();
    Counted& column = columns_.emplace_back(&field, field.categories);
    for (const double label : field.classes) column.values.add(spell(label));
    column.tallies.resize(column.values.size());
  }
}

void LevelCounter::add(const Block& block, std::size_t file) {
  const auto cell_in = [&](std::size_t row) {
    return Tally{1, block.states[row] == RowState::usable ? 1UZ : 0UZ, {file, block.start(row)}};
  };
  for (Counted& column : columns_) {
    const Field& field = *column.field;
    for (std::size_t row = 0; row < block.rows && !column.many; ++row) {
      const double value = block.at(row, field.position);
      if (std::isnan(value) || (field.text && value == Block::unseen)) continue;
      if (const double level = field.encode(value); level >= 0 && !field.is_proportion()) {
        column.tallies[static_cast<std::size_t>(level)] += cell_in(row);
      } else {
        add_unexpected(column, spell(value), cell_in(row));
      }
    }
  }
  for (const IrregularCell& cell : block.irregular_cells) {
    if (!cell.unseen) continue;
    add_unexpected(columns_[column_at_[cell.column]], cell.text, cell_in(cell.row));
  }
}

void LevelCounter::add_unexpected(Counted& column, std::string_view value,
                                  const Tally& cell) const {
  if (column.many) return;
  const Field& field = *column.field;
  const std::size_t number = column.values.add(value);
  column.tallies.resize(column.values.size());
  column.tallies[number] += cell;
  column.many = column.values.size() > field.most_levels() ||
                (value.size() > longest_level && !field.categorical);
  if (column.many && field.categorical) throw too_many_levels(header_, field);
}

void LevelCounter::report(Profile& profile) const {
  for (const Counted& counted : columns_) {
    ColumnProfile& column = profile.columns[counted.field - plan_.fields.data()];
    column.many_levels = counted.many;
    for (std::size_t k = 0; k < counted.tallies.size() && !counted.many; ++k) {
      const Tally& tally = counted.tallies[k];
      if (tally.count > 0) column.levels.push_back({tally, counted.values.words()[k]});
    }
    std::ranges::sort(column.levels, {}, &Level::value);
  }
}

Error too_many_levels(const Header& header, const Field& field) {
  return Error("--categorical: column " + quote(header.names[field.position]) +
               " has more different values than the limit of " + std::to_string(max_levels));
}

}  // namespace descent::io
