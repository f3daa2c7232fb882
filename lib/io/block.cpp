#include "io/block.hpp"

#include <algorithm>
#include <cmath>

namespace descent::io {
namespace {

bool is_unseen(const Field& field, double value) {
  return field.text ? value == Block::unseen
                    : value != field.classes[0] && value != field.classes[1];
}

}  // namespace

void Block::clear(std::size_t columns) {
  rows = 0;
  width = columns;
  blank_lines = 0;
  last_line = {};
  starts.clear();
  irregular_cells.clear();
  empty_rows.clear();
  unescaped.clear();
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
      } else if (check_labels && states[i] == RowState::usable && is_unseen(field, value)) {
        states[i] = RowState::unseen_category;
      }
    }
  }

  usable.clear();
  for (std::uint32_t i = 0; i < rows; ++i) {
    if (states[i] == RowState::usable) usable.push_back(i);
  }
}

template <Real T>
void encode(const Plan& plan, const Block& block, std::span<const std::uint32_t> rows,
            const Destination<T>& into) {
  T* next_feature = into.features;
  for (const Field& field : plan.fields) {
    if (!field.used) continue;
    const auto fill = [&](T* column, auto convert) {
      for (const std::uint32_t row : rows) {
        *column++ = static_cast<T>(convert(block.at(row, field.position)));
      }
    };
    const auto copy = [](double value) { return value; };
    const auto equals = [](double wanted) { return [=](double value) { return value == wanted; }; };

    if (field.role == Role::target) {
      fill(into.targets, copy);
    } else if (field.role == Role::classes) {
      fill(into.targets, equals(field.text ? 1 : field.classes[1]));
    } else if (field.role == Role::weights) {
      fill(into.weights, copy);
    } else if (!field.text) {
      fill(next_feature, copy);
      next_feature += into.stride;
    } else {
      for (std::size_t k = 1; k < field.categories.size(); ++k, next_feature += into.stride) {
        fill(next_feature, equals(static_cast<double>(k)));
      }
    }
  }
}

template <Real T>
Data<T> view_encoded(const Plan& plan, const T* values, std::size_t rows) {
  const std::size_t features = plan.feature_count();
  const std::size_t others = plan.encoded_width() - features;
  Data<T> data{column_major(values, rows, features)};
  if (others > 0) data.targets = {values + features * rows, rows};
  if (others > 1) data.weights = {values + (features + 1) * rows, rows};
  return data;
}

template <Real T>
Data<T> encode(const Plan& plan, const Block& block, std::span<const std::uint32_t> rows,
               std::vector<T>& storage) {
  const std::size_t count = rows.size();
  const std::size_t features = plan.feature_count();
  storage.resize(std::max(storage.size(), (features + 2) * count));
  T* targets = storage.data() + features * count;
  encode<T>(plan, block, rows, {storage.data(), count, targets, targets + count});
  return view_encoded(plan, storage.data(), count);
}

using Rows = std::span<const std::uint32_t>;
template void encode(const Plan&, const Block&, Rows, const Destination<float>&);
template void encode(const Plan&, const Block&, Rows, const Destination<double>&);
template Data<float> encode(const Plan&, const Block&, Rows, std::vector<float>&);
template Data<double> encode(const Plan&, const Block&, Rows, std::vector<double>&);
template Data<float> view_encoded(const Plan&, const float*, std::size_t);
template Data<double> view_encoded(const Plan&, const double*, std::size_t);

}  // namespace descent::io
