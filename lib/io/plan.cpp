#include "io/plan.hpp"

#include <algorithm>
#include <descent/io/text.hpp>

namespace descent::io {

std::size_t Field::feature_count() const {
  if (role != Role::feature || !used) return 0;
  return text ? std::max<std::size_t>(categories.size(), 1) - 1 : 1;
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

std::size_t Plan::encoded_width() const {
  const auto others =
      std::ranges::count_if(fields, [](const Field& field) { return field.role != Role::feature; });
  return dense_count() + static_cast<std::size_t>(others);
}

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
    Column column{header.names[field.position], field.position, field.categories.words(),
                  field.categorical};
    if (field.role == Role::classes && !field.text) {
      for (const double label : field.classes) {
        append_number(column.categories.emplace_back(), label);
      }
    }
    if (field.role == Role::feature) {
      result.features.push_back(std::move(column));
    } else if (field.role == Role::weights) {
      result.weights = std::move(column);
    } else {
      result.target = std::move(column);
    }
  }
  return result;
}

}  // namespace descent::io
