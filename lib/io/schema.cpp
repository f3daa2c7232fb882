#include <descent/error.hpp>
#include <descent/io/schema.hpp>

namespace descent::io {
namespace {

std::size_t features_in(const Column& column) {
  return column.categories.empty() ? 1 : column.categories.size() - 1;
}

std::string name_in(const Column& column, std::size_t feature) {
  if (column.categories.empty()) return column.name;
  return column.name + '=' + column.categories[feature + 1];
}

}  // namespace

Schema Schema::of_pairs(IndexRange indices) {
  return {.target = {"label"}, .named = true, .width = 1, .indices = indices};
}

std::vector<std::string> Schema::feature_names() const {
  std::vector<std::string> names;
  names.reserve(feature_count());
  while (indices && names.size() < indices->count) names.push_back(feature_name(names.size()));
  for (const Column& column : features) {
    for (std::size_t k = 0; k < features_in(column); ++k) names.push_back(name_in(column, k));
  }
  return names;
}

std::string Schema::feature_name(std::size_t coefficient) const {
  if (indices && coefficient < indices->count) return std::to_string(indices->first + coefficient);
  for (std::size_t rest = coefficient; const Column& column : features) {
    if (rest < features_in(column)) return name_in(column, rest);
    rest -= features_in(column);
  }
  throw Error("there is no feature " + std::to_string(coefficient));
}

std::size_t Schema::feature_count() const noexcept {
  std::size_t count = indices ? indices->count : 0;
  for (const Column& column : features) count += features_in(column);
  return count;
}

}  // namespace descent::io
