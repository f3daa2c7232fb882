#include "data/widen.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/memory.hpp"

namespace descent::detail {
namespace {

std::optional<RowBlock<float>> narrow_chunk(Rows<float>& rows, std::size_t chunk) {
  if (chunk == 0) rows.count_pass();
  const std::optional<RowBlock<float>>& all = rows.in_memory();
  if (!all)
    return chunk < rows.chunks() ? std::optional(rows.read_again(chunk, chunk + 1)) : std::nullopt;

  // Enough to keep threads busy, and little enough to stay in the last cache.
  constexpr std::size_t chunk_values = std::size_t{1} << 18;
  const std::size_t height = round_up(divide_up(chunk_values, rows.columns() + 2), 256);
  if (chunk >= divide_up(all->rows(), height)) return std::nullopt;
  return all->slice(chunk * height, std::min(height, all->rows() - chunk * height));
}

}  // namespace

RowSource<double> widened(Rows<float>& rows) {
  return {rows.columns(),
          [&rows, values = std::vector<double>()](
              std::size_t chunk) mutable -> std::optional<Data<double>> {
            const std::optional<RowBlock<float>> narrow = narrow_chunk(rows, chunk);
            if (!narrow) return std::nullopt;
            const std::size_t height = narrow->rows();
            values.resize(height * (rows.columns() + 2));
            std::vector<std::size_t> all(rows.columns());
            std::iota(all.begin(), all.end(), 0);
            narrow->x->extract(narrow->range, all, values.data(), height);
            const auto x = column_major(values.data(), height, all.size());

            double* next = values.data() + height * rows.columns();
            const auto append = [&](std::span<const float> from) {
              return Values<double>(std::exchange(next, std::copy(from.begin(), from.end(), next)),
                                    from.size());
            };
            return Data<double>{x, append(narrow->targets), append(narrow->weights)};
          }};
}

}  // namespace descent::detail
