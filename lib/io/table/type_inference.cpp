#include <algorithm>
#include <ranges>
#include <utility>

#include "io/table/validation.hpp"

namespace descent::io {
namespace {

bool mostly_text(const ColumnProfile& column, std::size_t rows) {
  const std::size_t text = column.count(CellType::text);
  return text > 0 && 2 * text >= rows - column.missing;
}

// So that 9 comes before 10. If any value is not a number, the order stays.
void sort_as_numbers(std::vector<std::string>& values) {
  std::vector<std::pair<double, std::string>> numbers;
  for (const std::string& value : values) {
    const CellValue cell = read_cell(value, '.');
    if (cell.type != CellType::number) return;
    numbers.emplace_back(cell.value, value);
  }
  std::ranges::sort(numbers);
  std::ranges::move(std::views::values(numbers), values.begin());
}

void revise_feature(Field& field, const ColumnProfile& column, std::size_t rows) {
  if (!field.categorical) {
    field.text = mostly_text(column, rows);
    field.used = field.text ? !column.many_levels && 2 * column.levels.size() <= rows
                            : column.missing < rows;
  }
  if (!field.text || !field.used) return;
  std::vector<std::string> values;
  for (const Level& level : column.levels) {
    if (level.usable > 0) values.push_back(level.value);
  }
  if (field.categorical) sort_as_numbers(values);
  field.categories = Dictionary(values);
}

// Labels that do not suit the field are left for check_table to refuse.
void revise_classes(Field& field, const ColumnProfile& column, std::string_view positive) {
  const bool was_text = std::exchange(field.text, column.count(CellType::text) > 0);
  const bool many = field.labels == Labels::many;
  std::vector<std::string> labels;
  for (const Level& level : column.levels) {
    if (field.text == was_text && (level.usable > 0 || !many)) labels.push_back(level.value);
  }
  const bool over_two = column.many_levels || labels.size() > 2;
  if (!many && labels.size() != 2) labels.clear();

  field.classes.clear();
  if (field.text) {
    if (labels.size() == 2 && labels[0] == positive) std::ranges::reverse(labels);
    field.categories = Dictionary(labels);
    return;
  }
  if (over_two && field.labels == Labels::two_or_proportions) return;
  for (const std::string& label : labels) field.classes.push_back(read_cell(label, '.').value);
  std::ranges::sort(field.classes);
  // Two groups' shares are likelier than labels such as 0.1 and 0.4.
  const auto is_share = [](double value) { return value > 0 && value < 1; };
  if (field.labels == Labels::two_or_proportions && positive.empty() &&
      std::ranges::any_of(field.classes, is_share) && field.classes.front() >= 0 &&
      field.classes.back() <= 1) {
    return field.classes.clear();
  }
  if (labels.empty()) field.classes = {0, 1};
  if (field.has_label(0, positive)) std::ranges::reverse(field.classes);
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
  plan.valued = profile.valued;
  for (std::size_t k = 0; k < plan.fields.size(); ++k) {
    Field& field = plan.fields[k];
    field.categories = {};
    if (field.role == Role::feature) revise_feature(field, profile.columns[k], profile.rows);
    if (field.role == Role::classes && mark == plan.mark) {
      revise_classes(field, profile.columns[k], plan.positive);
    }
  }
  return plan;
}

}  // namespace descent::io
