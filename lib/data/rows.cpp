#include "data/rows.hpp"

#include <array>
#include <functional>

#include "data/checks.hpp"
#include "runtime/require.hpp"

namespace descent::detail {
namespace {

/// Checks that the ranks have the same columns. Returns whether any has its rows in chunks.
bool compare_ranks(Cluster* cluster, std::size_t columns, bool chunked) {
  if (cluster == nullptr) return chunked;
  std::array<double, 3> most{static_cast<double>(columns), -static_cast<double>(columns),
                             chunked ? 1.0 : 0.0};
  cluster->max(most);
  if (most[0] == -most[1]) return most[2] != 0;
  throw Error("the ranks have from " + to_text(-most[1]) + " to " + to_text(most[0]) +
              " columns; they must all have the same");
}

}  // namespace

template <Real T>
Rows<T>::Rows(const Data<T>& data, Cluster* cluster)
    : source_{.columns = data.columns()},
      cluster_(cluster),
      any_chunked_(compare_ranks(cluster, columns(), false)) {
  together([&] { memory_ = as_given_ = view(data); });
}

template <Real T>
Rows<T>::Rows(RowSource<T> source, Cluster* cluster)
    : source_(std::move(source)),
      cluster_(cluster),
      any_chunked_(compare_ranks(cluster, columns(), true)) {
  // Ranks with rows in memory check them at this point.
  together([&] {
    if (!source_.read) throw Error("the row source has no read function");
  });
}

template <Real T>
RowBlock<T> Rows<T>::view(const Data<T>& data, std::size_t chunk) {
  check_shape(data);
  try {
    return design_->block(data);
  } catch (const Error& error) {
    Place place = error.place();
    if (!place.row) throw;
    for (const std::size_t rows : std::span(chunk_rows_).first(chunk)) *place.row += rows;
    throw Error(place, error.cause());
  }
}

template <Real T>
void Rows<T>::for_each(Visit visit) {
  if (!any_chunked_ && trusted_) return for_each_local(visit);
  together([&] { for_each_local(visit); });
}

template <Real T>
void Rows<T>::for_each_local(Visit visit) {
  const bool first_pass = passes_++ == 0;
  if (memory_) {
    if (memory_->rows() != 0) visit(*memory_, 0);
    return;
  }
  std::size_t first_row = 0;
  for (std::size_t chunk = 0; first_pass || chunk < chunks(); ++chunk) {
    const auto block = first_pass ? read(chunk, chunk + 1) : read_again(chunk, chunk + 1);
    if (!block) break;
    if (first_pass) chunk_rows_.push_back(block->rows());
    if (block->rows() != 0) visit(*block, first_row);
    first_row += block->rows();
  }
}

template <Real T>
std::optional<RowBlock<T>> Rows<T>::read(std::size_t chunk, std::size_t next) {
  const std::optional<Data<T>> data = source_.read(chunk);
  if (!data) return std::nullopt;
  const std::optional<RowBlock<T>> block = relabeller_(view(*data, chunk));
  if (block->rows() != 0) {
    require_size("a chunk's row", data->columns(), columns());
    const auto require_same = [&](std::optional<bool>& before, bool now, const char* property) {
      if (std::exchange(before, now).value_or(now) == now) return;
      throw Error("chunk " + std::to_string(chunk) +
                  " has changed from those before it: either all must " + property + ", or none");
    };
    require_same(weighted_, !data->weights.empty(), "have weights");
    require_same(offset_, !data->offsets.empty(), "have offsets");
    require_same(sparse_, data->features.is_sparse(), "be sparse");
  }
  if (source_.prefetch) source_.prefetch(next);
  return block;
}

template <Real T>
RowBlock<T> Rows<T>::read_again(std::size_t chunk, std::size_t next) {
  const std::optional<RowBlock<T>> block = read(chunk, next);
  if (block && block->rows() == chunk_rows_[chunk]) return *block;
  throw Error("the rows changed between passes: chunk " + std::to_string(chunk) + " had " +
              std::to_string(chunk_rows_[chunk]) + " and now has " +
              std::to_string(block ? block->rows() : 0));
}

template class Rows<float>;
template class Rows<double>;

}  // namespace descent::detail
