#include "io/plan.hpp"

#include <algorithm>
#include <descent/io/text.hpp>

namespace descent::io {

std::size_t Plan::feature_count() const {
  std::size_t count = 0;
  for (const Field& field : fields) {
    if (field.role != Role::feature || !field.used) continue;
    count += field.text ? std::max<std::size_t>(field.categories.size(), 1) - 1 : 1;
  }
  return count;
}

std::size_t Plan::encoded_width() const {
  const auto others =
      std::ranges::count_if(fields, [](const Field& field) { return field.role != Role::feature; });
  return feature_count() + static_cast<std::size_t>(others);
}

Schema Plan::schema(const Header& header) const {
  Schema result{.named = header.named, .width = header.names.size()};
  for (const Field& field : fields) {
    if (!field.used) continue;
    Column column{header.names[field.position], field.position, field.categories};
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

std::vector<std::string> Schema::feature_names() const {
  std::vector<std::string> names;
  for (const Column& column : features) {
    if (column.categories.empty()) names.push_back(column.name);
    for (std::size_t k = 1; k < column.categories.size(); ++k) {
      names.push_back(column.name + '=' + column.categories[k]);
    }
  }
  return names;
}

std::size_t Schema::feature_count() const noexcept {
  std::size_t count = 0;
  for (const Column& column : features) {
    count += column.categories.empty() ? 1 : column.categories.size() - 1;
  }
  return count;
}

}  // namespace descent::io
