#include "io/table/columns.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <numeric>

#include "io/strings.hpp"

namespace descent::io {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0UZ);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replace, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

class Finder {
 public:
  explicit Finder(const Header& header) : header_(header) {}

  // The exact name, or else the only one that differs just in case.
  std::optional<std::size_t> by_name(const std::string& name) {
    if (folded_.empty()) {
      for (std::size_t j = 0; j < names().size(); ++j) folded_[fold_case(names()[j])].push_back(j);
    }
    const auto found = folded_.find(fold_case(name));
    if (found == folded_.end()) return std::nullopt;
    const std::vector<std::size_t>& matches = found->second;
    for (const std::size_t j : matches) {
      if (names()[j] == name) return j;
    }
    if (matches.size() == 1) return matches.front();
    throw Error(quote(name) + " could be any of the columns " + list(matches));
  }

  std::size_t by_name_or_number(const std::string& name, const std::string& flag) {
    if (const auto position = by_name(name)) return *position;
    std::size_t number = 0;
    const char* end = name.data() + name.size();
    if (name.empty() || std::from_chars(name.data(), end, number).ptr != end) {
      throw Error(flag + ": " + not_found(name));
    }
    if (number >= 1 && number <= names().size()) return number - 1;
    throw Error(flag + ": there is no column " + name + "; they count from 1 to " +
                std::to_string(names().size()));
  }

  [[nodiscard]] std::string not_found(const std::string& name) const {
    const std::string start = "there is no column " + quote(name);
    if (!header_.named) {
      return start + ", as the file has no header; give a number from 1, or --header";
    }
    const std::vector<std::size_t> near = near_matches(name);
    if (!near.empty()) return start + "; did you mean " + list(near) + '?';
    std::vector<std::size_t> all(names().size());
    std::ranges::iota(all, 0UZ);
    return start + "; the columns are " + list(all);
  }

 private:
  [[nodiscard]] const std::vector<std::string>& names() const { return header_.names; }

  [[nodiscard]] std::vector<std::size_t> near_matches(std::string_view name) const {
    constexpr std::size_t compared = 64;  // Bytes; it keeps the quadratic distance cheap.
    const std::string wanted = fold_case(name.substr(0, compared));
    const std::size_t allowed = std::max<std::size_t>(1, (wanted.size() + 2) / 3);
    std::multimap<std::size_t, std::size_t> ranked;
    for (std::size_t j = 0; j < names().size(); ++j) {
      const std::string other = fold_case(std::string_view(names()[j]).substr(0, compared));
      const std::size_t distance = edit_distance(wanted, other);
      if (distance <= allowed || other.contains(wanted)) {
        ranked.emplace(distance, j);
      }
    }
    std::vector<std::size_t> near;
    for (const auto& entry : ranked) {
      if (near.size() < 5) near.push_back(entry.second);
    }
    return near;
  }

  [[nodiscard]] std::string list(const std::vector<std::size_t>& positions) const {
    const std::size_t shown = std::min<std::size_t>(positions.size(), 20);
    std::string text;
    for (std::size_t k = 0; k < shown; ++k) {
      text += (k == 0 ? "" : ", ") + quote(names()[positions[k]]);
    }
    if (shown < positions.size())
      text += " and " + std::to_string(positions.size() - shown) + " more";
    return text;
  }

  const Header& header_;
  std::map<std::string, std::vector<std::size_t>> folded_;
};

Field saved_field(const Column& column, std::size_t position, Role role) {
  Field field{position, role};
  if (column.categories.empty() || (role != Role::feature && role != Role::target)) return field;
  if (role == Role::target) {
    field.role = Role::classes;
    for (const std::string& label : column.categories) {
      const CellValue cell = read_cell(label, '.');
      if (cell.type == CellType::number) field.classes.push_back(cell.value);
    }
    const std::size_t count = field.classes.size();
    if (count == column.categories.size() &&
        (count == 2 || std::ranges::is_sorted(field.classes))) {
      return field;
    }
    field.classes.clear();
  }
  field.text = true;
  field.categorical = column.categorical;
  field.categories = Dictionary(column.categories);
  return field;
}

void add_target(std::size_t position, const ReadOptions& options, Plan& plan) {
  if (!options.positive.empty() && (!options.two_classes || options.many_classes)) {
    throw Error("--positive needs a loss for two classes, such as --loss logistic");
  }
  plan.positive = options.positive;
  Field& field = plan.fields.emplace_back(position, Role::target);
  if (options.two_classes || options.many_classes) field.role = Role::classes;
  if (options.proportions) field.labels = Labels::two_or_proportions;
  if (options.many_classes) field.labels = Labels::many;
}

Plan choose_pairs(const ReadOptions& options) {
  if (!(options.target + options.weights + options.offset + options.exposure).empty() ||
      !options.features.empty() || !options.drop.empty() || !options.categorical.empty()) {
    throw Error(
        "a LIBSVM file has no columns for --target, --features, --drop, --weights, --offset, "
        "--exposure or --categorical");
  }
  Plan plan{.storage = Storage::pairs, .indices = {0, max_index + 1}};
  add_target(0, options, plan);
  return plan;
}

Plan match_pairs(const Header& header, const Schema& schema, bool with_target) {
  if (!schema.indices) throw Error("it is LIBSVM, but the model was fitted on a table of columns");
  if (!header.pairs)
    throw Error("it is read as a table of columns, but the model was fitted on LIBSVM");
  Plan plan{.storage = Storage::pairs, .indices = *schema.indices, .valued = true};
  if (with_target) plan.fields = {saved_field(schema.target, 0, Role::target)};
  if (with_target && plan.fields.front().text) throw Error("the model's labels are not numbers");
  return plan;
}

}  // namespace

Plan choose_columns(const Header& header, const ReadOptions& options) {
  if (header.pairs) return choose_pairs(options);
  Finder finder(header);
  std::vector<const char*> claimed_by(header.names.size());
  const auto claim = [&](const std::string& name, const char* flag) {
    const std::size_t position = finder.by_name_or_number(name, flag);
    if (claimed_by[position] != nullptr) {
      throw Error("column " + quote(header.names[position]) + " is given twice, in " +
                  claimed_by[position] + " and in " + flag);
    }
    claimed_by[position] = flag;
    return position;
  };

  Plan plan{.mark = options.format.decimal.value_or(unknown_mark)};
  std::optional<std::size_t> target;
  if (!options.target.empty()) target = claim(options.target, "--target");
  if (!options.offset.empty() && !options.exposure.empty()) {
    throw Error("--offset and --exposure both give the offsets; use one of them");
  }
  std::vector<Field> sides;
  const auto add_side = [&](const std::string& name, const char* flag, Role role) {
    if (!name.empty()) sides.push_back({claim(name, flag), role});
  };
  add_side(options.weights, "--weights", Role::weights);
  add_side(options.offset, "--offset", Role::offset);
  add_side(options.exposure, "--exposure", Role::exposure);
  for (const std::string& name : options.drop) claim(name, "--drop");
  for (const std::string& name : options.features)
    plan.fields.push_back({claim(name, "--features")});

  std::vector<std::size_t> others;
  for (std::size_t j = header.row_names ? 1 : 0; j < claimed_by.size(); ++j) {
    if (claimed_by[j] == nullptr) others.push_back(j);
  }
  if (!target) {
    if (others.empty()) throw Error("no column is left to be the target; give --target");
    target = others.back();
    others.pop_back();
  }
  if (options.features.empty()) {
    for (const std::size_t position : others) plan.fields.push_back({position});
  }
  add_target(*target, options, plan);
  plan.fields.append_range(sides);
  choose_categories(header, options.categorical, plan);
  return plan;
}

void choose_categories(const Header& header, const std::vector<std::string>& names, Plan& plan) {
  Finder finder(header);
  std::vector<Field*> field_at(header.names.size());
  for (Field& field : plan.fields) field_at[field.position] = &field;
  for (const std::string& name : names) {
    const std::size_t position = finder.by_name_or_number(name, "--categorical");
    Field* field = field_at[position];
    if (field == nullptr || field->role != Role::feature) {
      throw Error("--categorical: column " + quote(header.names[position]) +
                  " is not a feature; see --target, --features and --drop");
    }
    field->text = field->categorical = true;
    plan.storage = Storage::categories;
  }
}

Plan match_columns(const Header& header, const Schema& schema, bool with_target) {
  if (header.pairs || schema.indices) return match_pairs(header, schema, with_target);
  const std::size_t width = header.names.size();
  const bool by_name = header.named && schema.named;
  if (!by_name && header.row_names) {
    throw Error(
        "the unnamed first column holds row names, but the model's table had no header, so "
        "columns are matched by position; save the file without row names");
  }
  const bool lacks_target = !by_name && !with_target && width + 1 == schema.width;
  if (!by_name && !lacks_target && width != schema.width) {
    throw Error("there are " + counted(width, "column") + ", but the model's table had " +
                std::to_string(schema.width) + " with its target " + quote(schema.target.name) +
                "; without names on both sides, columns are matched by position");
  }

  Finder finder(header);
  Plan plan;
  std::vector<bool> taken(width);
  const auto add = [&](const Column& column, Role role) {
    const std::optional<std::size_t> position =
        by_name ? finder.by_name(column.name)
                : column.position - (lacks_target && column.position > schema.target.position);
    if (!position) throw Error(finder.not_found(column.name));
    if (*position >= width || taken[*position]) {
      throw Error("there is no column " + quote(column.name));
    }
    taken[*position] = true;
    plan.fields.push_back(saved_field(column, *position, role));
    if (column.categorical) plan.storage = Storage::categories;
  };
  for (const Column& column : schema.features) add(column, Role::feature);
  if (with_target) add(schema.target, Role::target);
  if (with_target && schema.weights) add(*schema.weights, Role::weights);
  if (schema.offsets) add(*schema.offsets, schema.exposure ? Role::exposure : Role::offset);
  return plan;
}

}  // namespace descent::io
