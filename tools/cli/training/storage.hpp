#pragma once

#include <descent/io/table.hpp>
#include <descent/options.hpp>
#include <variant>

#include "settings.hpp"
#include "system/job.hpp"

namespace descent::cli {

/// Whether the options visit rows in an order, which streaming would change.
[[nodiscard]] bool is_stochastic(const Options& options);

template <Real T>
using StoredTable = std::variant<io::Table<T>, io::TableStream<T>>;

/// Reads the table into memory if it fits there, and otherwise leaves it on disk. A `stochastic`
/// method is streamed only on request. Throws Error, on every rank, if it would need that.
template <Real T>
[[nodiscard]] StoredTable<T> store_table(const TrainingSettings& settings, const Options& options,
                                         bool stochastic, const Job& job);

/// The bytes that so many of a table's rows take in memory.
template <Real T>
[[nodiscard]] double bytes_of(const io::Schema& schema, std::size_t rows) {
  const std::size_t columns = schema.feature_count() + (schema.weights ? 2 : 1);
  return static_cast<double>(rows) * static_cast<double>(columns * sizeof(T));
}

/// A copy of all of a source, which must have `rows` rows.
template <Real T>
[[nodiscard]] Dataset<T> gather(const RowSource<T>& source, std::size_t rows);

/// Calls visit(chunk, rows before it) for each chunk of a source, in order.
template <Real T, class Visit>
void for_each_chunk(const RowSource<T>& source, const Visit& visit) {
  std::size_t first_row = 0;
  for (std::size_t chunk = 0; const auto rows = source.read(chunk); ++chunk) {
    if (source.prefetch) source.prefetch(chunk + 1);
    if (rows->rows() != 0) visit(*rows, first_row);
    first_row += rows->rows();
  }
}

}  // namespace descent::cli
