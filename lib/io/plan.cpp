#include "io/plan.hpp"

#include <algorithm>
#include <cmath>
#include <descent/io/text.hpp>

namespace descent::io {

std::size_t Field::feature_count() const {
  if (role != Role::feature || !used) return 0;
  return text ? std::max<std::size_t>(categories.size(), 1) - 1 : 1;
}

std::vector<std::string> Field::spellings() const {
  std::vector<std::string> words = categories.words();
  for (const double label : classes) append_number(words.emplace_back(), label);
  return words;
}

bool Field::has_label(std::size_t index, std::string_view typed) const {
  if (text) return categories.find(typed) == index;
  const CellValue cell = read_cell(typed, '.');
  return cell.type == CellType::number && index < classes.size() && cell.value == classes[index];
}

double Field::encode(double value) const {
  if (role == Role::exposure) return std::log(value);
  if (classes.empty()) return value;
  const auto found = classes.size() > 2 ? std::ranges::lower_bound(classes, value)
                                        : std::ranges::find(classes, value);
  return found != classes.end() && *found == value ? static_cast<double>(found - classes.begin())
                                                   : -1;
}

std::span<const Field> Plan::side_fields() const {
  auto first = fields.end();
  while (first != fields.begin() && first[-1].role != Role::feature) --first;
  return {first, fields.end()};
}

std::size_t Plan::feature_count() const {
  std::size_t count = indices.count;
  for (const Field& field : fields) count += field.feature_count();
  return count;
}

std::size_t Plan::dense_count() const {
  std::size_t count = 0;
  for (const Field& field : fields) count += has_entries(field) ? 0 : field.feature_count();
  return count;
}

std::size_t Plan::encoded_width() const { return dense_count() + side_fields().size(); }

std::size_t Plan::bytes(std::size_t rows, std::size_t entries) const {
  const std::size_t value = single_precision ? sizeof(float) : sizeof(double);
  return rows * (encoded_width() * value + (sparse() ? sizeof(std::uint64_t) : 0)) +
         entries * (sizeof(std::uint32_t) + (valued ? value : 0));
}

Schema Plan::schema(const Header& header) const {
  Schema result{.named = header.named, .width = header.names.size()};
  if (storage == Storage::pairs) result.indices = indices;
  for (const Field& field : fields) {
    if (!field.used) continue;
    Column column{header.names[field.position], field.position, field.spellings(),
                  field.categorical};
    if (field.role == Role::feature) {
      result.features.push_back(std::move(column));
    } else if (field.role == Role::weights) {
      result.weights = std::move(column);
    } else if (field.role == Role::offset || field.role == Role::exposure) {
      result.offsets = std::move(column);
      result.exposure = field.role == Role::exposure;
    } else {
      result.target = std::move(column);
    }
  }
  return result;
}

}  // namespace descent::io
