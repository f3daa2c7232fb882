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

/// Throws Error, on every rank, if so many features leave no room for a solver. One large index in
/// a small LIBSVM file is enough for that.
void require_room_for(std::size_t features, std::size_t outputs, std::size_t threads,
                      const Job& job);

/// A copy of all of a source, which must have `rows` rows. It expects so many sparse `entries`.
template <Real T>
[[nodiscard]] Dataset<T> gather(const RowSource<T>& source, std::size_t rows,
                                std::size_t entries = 0);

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
