#include "io/block.hpp"

#include <algorithm>
#include <cmath>

namespace descent::io {

void Block::clear(std::size_t columns) {
  rows = 0;
  width = columns;
  blank_lines = 0;
  last_line = {};
  starts.clear();
  irregular_cells.clear();
  empty_rows.clear();
  unescaped.clear();
  pairs.offsets.resize(1);
  pairs.indices.clear();
  pairs.values.clear();
}

double Block::add_text(const Field& field, std::size_t row, CellType type, std::string_view text) {
  const std::uint32_t category = field.categories.find(text);
  irregular_cells.push_back({static_cast<std::uint32_t>(row),
                             static_cast<std::uint32_t>(field.position), type, text,
                             category == Dictionary::absent});
  return category == Dictionary::absent ? unseen : category;
}

void Block::find_usable(const Plan& plan, bool strict) {
  sums.assign(width, 0);
  for (std::size_t i = 0; i < rows; ++i) {
    const double* row = &values[i * width];
    for (std::size_t j = 0; j < width; ++j) sums[j] += row[j];
  }

  states.assign(rows, RowState::usable);
  for (const Field& field : plan.fields) {
    const bool check_labels = strict && (field.text || field.role == Role::classes);
    if (!field.used || (std::isfinite(sums[field.position]) && !check_labels)) continue;
    for (std::size_t i = 0; i < rows; ++i) {
      const double value = at(i, field.position);
      if (std::isnan(value)) {
        states[i] = RowState::missing_value;
      } else if (check_labels && states[i] == RowState::usable && field.encode(value) == unseen) {
        states[i] = RowState::unseen_category;
      }
    }
  }

  usable.clear();
  for (std::uint32_t i = 0; i < rows; ++i) {
    if (states[i] == RowState::usable) usable.push_back(i);
  }

  entries = pairs.indices.size();
  for (const Field& field : plan.fields) {
    if (!plan.has_entries(field)) continue;
    for (const std::uint32_t i : usable) entries += at(i, field.position) > 0 ? 1 : 0;
  }
}

}  // namespace descent::io
