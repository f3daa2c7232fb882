#include <algorithm>
#include <cmath>
#include <descent/error.hpp>
#include <descent/io/files.hpp>
#include <descent/io/text.hpp>

#include "io/source.hpp"
#include "io/strings.hpp"
#include "runtime/require.hpp"

namespace descent::io {
namespace {

// Reads rows as row-major doubles. `stored` is scratch space.
void read_as_doubles(const File& file, const NpyArray& array, std::size_t first, std::size_t rows,
                     std::vector<char>& stored, double* into) {
  if (array.holds<double>() && !array.column_major) return array.read_rows(file, first, rows, into);
  const std::size_t width = array.shape[1];
  stored.resize(rows * width * array.item_bytes);
  array.read_rows(file, first, rows, stored.data());
  if (!array.column_major) return array.convert(stored.data(), rows * width, into, 1);
  for (std::size_t j = 0; j < width; ++j) {
    array.convert(stored.data() + j * rows * array.item_bytes, rows, into + j, width);
  }
}

// A category of numbers has the values that a text file would have: 100000, and not 1e+05.
void spell_categories(const Field& field, Block& block) {
  for (std::size_t row = 0; row < block.rows; ++row) {
    double& value = block.values[row * block.width + field.position];
    if (std::isnan(value)) continue;
    std::string& text = block.unescaped.emplace_back();
    if (std::abs(value) < 0x1p63 && value == std::trunc(value)) {
      text = std::to_string(static_cast<std::int64_t>(value));
    } else {
      append_number(text, value);
    }
    value = block.add_text(field, row, CellType::text, text);
  }
}

class NpySource final : public Source {
 public:
  NpySource(File file, Outline outline, NpyArray array)
      : Source(std::move(file), std::move(outline)), array_(std::move(array)) {}

  [[nodiscard]] const NpyArray* array() const override { return &array_; }
  [[nodiscard]] Position block_length() const override { return array_.rows_per_read(); }
  [[nodiscard]] Position likely_start(Range range) const override { return range.begin; }

  [[nodiscard]] Capacity capacity(Range range, std::size_t /*threads*/) const override {
    return {range.limit - range.begin};
  }

  void read(Range range, const Plan& plan, bool /*guess*/, Block& block) const override {
    block.clear(array_.shape[1]);
    block.begin = range.begin;
    block.end = range.limit;
    block.rows = range.limit - range.begin;
    block.values.resize(block.rows * block.width);
    read_as_doubles(file(), array_, range.begin, block.rows, block.bytes, block.values.data());
    for (const Field& field : plan.fields) {
      if (field.text) spell_categories(field, block);
    }
  }

  [[nodiscard]] std::string describe(Position position) const override {
    return file().name() + ", row " + std::to_string(position + 1);
  }

 private:
  NpyArray array_;
};

}  // namespace

std::unique_ptr<Source> open_npy(File file) {
  NpyArray array = read_npy_header(file);
  if (array.shape.size() != 2) {
    throw Error(file.name() + " holds a " + std::to_string(array.shape.size()) +
                "-D array; a table must be 2-D");
  }
  if (array.shape[1] == 0 || array.shape[1] > max_columns) {
    throw Error(file.name() + " has " + counted(array.shape[1], "column") +
                "; a table has at least 1, up to the limit of " + std::to_string(max_columns));
  }
  Outline outline{.body = {0, array.shape[0]}};
  for (std::size_t j = 0; j < array.shape[1]; ++j) outline.header.names.push_back(default_name(j));
  return std::make_unique<NpySource>(std::move(file), std::move(outline), std::move(array));
}

std::vector<std::vector<std::size_t>> read_orders(const std::filesystem::path& path) {
  const File file = File::open(path);
  NpyArray array = read_npy_header(file);
  if (array.shape.size() == 1) array.shape.insert(array.shape.begin(), 1);
  if (array.shape.size() != 2 || (array.kind != 'i' && array.kind != 'u') || array.shape[0] == 0 ||
      array.shape[1] == 0) {
    throw Error(file.name() + " must hold a 1-D or 2-D array of integers, with at least one");
  }

  const std::size_t width = array.shape[1];
  const std::size_t step = array.rows_per_read();
  std::vector<std::vector<std::size_t>> orders(array.shape[0]);
  std::vector<char> stored;
  std::vector<double> values;
  for (std::size_t first = 0; first < orders.size(); first += step) {
    const std::size_t rows = std::min(step, orders.size() - first);
    values.resize(rows * width);
    read_as_doubles(file, array, first, rows, stored, values.data());
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (values[k] < 0 || values[k] >= 0x1p53) {
        throw Error(file.name() + " holds " + detail::to_text(values[k]) +
                    ", which is no row index; rows count from 0");
      }
      std::vector<std::size_t>& order = orders[first + k / width];
      order.reserve(width);
      order.push_back(static_cast<std::size_t>(values[k]));
    }
  }
  return orders;
}

}  // namespace descent::io
