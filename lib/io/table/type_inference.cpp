#include <algorithm>
#include <utility>

#include "io/table/validation.hpp"

namespace descent::io {
namespace {

bool mostly_text(const ColumnProfile& column, std::size_t rows) {
  const std::size_t text = column.count(CellType::text);
  return text > 0 && 2 * text >= rows - column.missing;
}

void revise_feature(Field& field, const ColumnProfile& column, std::size_t rows) {
  field.text = mostly_text(column, rows);
  field.used =
      field.text ? !column.many_levels && 2 * column.levels.size() <= rows : column.missing < rows;
  if (!field.text || !field.used) return;
  for (const Level& level : column.levels) {
    if (level.usable > 0) field.categories.push_back(level.value);
  }
}

void revise_classes(Field& field, const ColumnProfile& column) {
  const bool was_text = std::exchange(field.text, column.count(CellType::text) > 0);
  field.classes = {0, 1};
  if (field.text != was_text || column.levels.size() != 2) return;
  if (field.text) {
    field.categories = {column.levels[0].value, column.levels[1].value};
    return;
  }
  for (const std::size_t k : {0, 1})
    field.classes[k] = read_cell(column.levels[k].value, '.').value;
  std::ranges::sort(field.classes);
}

}  // namespace

char settle_mark(const Plan& plan, const Profile& profile) {
  if (plan.mark != unknown_mark) return plan.mark;
  std::size_t points = 0;
  std::size_t commas = 0;
  for (const ColumnProfile& column : profile.columns) {
    if (mostly_text(column, profile.rows)) continue;
    points += column.count(CellType::needs_point);
    commas += column.count(CellType::needs_comma);
  }
  return commas > points ? ',' : points > 0 ? '.' : unknown_mark;
}

Plan revise(Plan plan, const Profile& profile) {
  const char mark = std::exchange(plan.mark, settle_mark(plan, profile));
  for (std::size_t k = 0; k < plan.fields.size(); ++k) {
    Field& field = plan.fields[k];
    field.categories.clear();
    if (field.role == Role::feature) revise_feature(field, profile.columns[k], profile.rows);
    if (field.role == Role::classes && mark == plan.mark) revise_classes(field, profile.columns[k]);
  }
  return plan;
}

}  // namespace descent::io
