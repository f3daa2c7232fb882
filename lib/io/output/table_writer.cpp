#include <descent/error.hpp>
#include <descent/io/table_writer.hpp>
#include <descent/io/text.hpp>

#include "io/npy/npy.hpp"
#include "io/strings.hpp"
#include "runtime/require.hpp"

namespace descent::io {

bool has_npy_name(const std::filesystem::path& path) {
  return fold_case(path.extension().native()) == ".npy";
}

template <Real T>
TableWriter<T>::TableWriter(const std::filesystem::path& path,
                            const std::vector<std::string>& names, std::size_t rows)
    : file_(path),
      kind_(has_npy_name(path) ? Kind::npy : Kind::csv),
      columns_(names.size()),
      promised_(rows) {
  if (kind_ == Kind::npy) {
    file_.write(npy_header(sizeof(T), rows, columns_));
    return;
  }
  for (std::size_t j = 0; j < columns_; ++j) {
    file_.write(csv_cell(names[j]) + (j + 1 < columns_ ? ',' : '\n'));
  }
}

template <Real T>
TableWriter<T>::TableWriter(const std::filesystem::path& path, std::size_t features,
                            std::size_t rows)
    : file_(path), kind_(Kind::libsvm), columns_(features + 1), promised_(rows) {}

template <Real T>
void TableWriter<T>::write(const Data<T>& rows) {
  detail::require_size("a row to write", rows.columns() + 1, columns_);
  detail::require_size("the target to write", rows.targets.size(), rows.rows());
  if (kind_ == Kind::libsvm) {
    write_pairs(rows);
  } else {
    write_cells(rows);
  }
  written_ += rows.rows();
}

template <Real T>
void TableWriter<T>::write_pairs(const Data<T>& rows) {
  const Compressed<T>& sparse = rows.features.sparse;
  if (rows.features.dense_columns() != 0 || sparse.layout != Layout::row_major) {
    throw Error("LIBSVM is written from compressed rows with no dense columns");
  }
  std::string line;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    line.clear();
    append_number(line, rows.targets[i]);
    const std::size_t row = sparse.first_row + i;
    for (std::size_t at = sparse.offsets[row]; at < sparse.offsets[row + 1]; ++at) {
      line.append(" ").append(std::to_string(sparse.indices[at] + 1)).append(":");
      append_number(line, sparse.values == nullptr ? 1 : sparse.values[at]);
    }
    file_.write(line += '\n');
  }
}

template <Real T>
void TableWriter<T>::write_cells(const Data<T>& rows) {
  std::vector<T> row(columns_);
  std::string line;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    for (std::size_t j = 0; j < rows.columns(); ++j) row[j] = rows.features(i, j);
    row.back() = rows.targets[i];
    if (kind_ == Kind::npy) {
      file_.write(std::as_bytes(std::span(row)));
      continue;
    }
    line.clear();
    for (const T value : row) {
      append_number(line, value);
      line += ',';
    }
    line.back() = '\n';
    file_.write(line);
  }
}

template <Real T>
void TableWriter<T>::commit() {
  detail::require_size("the table written", written_, promised_);
  file_.commit();
}

template class TableWriter<float>;
template class TableWriter<double>;

}  // namespace descent::io
