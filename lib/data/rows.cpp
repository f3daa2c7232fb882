#include "data/rows.hpp"

#include <array>
#include <functional>

#include "data/checks.hpp"
#include "runtime/require.hpp"

namespace descent::detail {
namespace {

void require_same_columns(Cluster* cluster, std::size_t columns) {
  if (cluster == nullptr) return;
  std::array<double, 2> range{static_cast<double>(columns), -static_cast<double>(columns)};
  cluster->max(range);
  if (range[0] == -range[1]) return;
  throw Error("the ranks have from " + to_text(-range[1]) + " to " + to_text(range[0]) +
              " columns; they must all have the same");
}

}  // namespace

template <Real T>
Rows<T>::Rows(const Data<T>& data, Cluster* cluster)
    : memory_(data), source_{.columns = data.columns()}, cluster_(cluster) {
  require_same_columns(cluster, columns());
}

template <Real T>
Rows<T>::Rows(RowSource<T> source, Cluster* cluster)
    : source_(std::move(source)), cluster_(cluster) {
  if (!source_.read) throw Error("the row source has no read function");
  require_same_columns(cluster, columns());
}

template <Real T>
void Rows<T>::for_each(Visit visit) {
  // Rows in memory can fail only in the pass that checks them.
  if (cluster_ == nullptr || (memory_ && passes_ != 0)) return for_each_local(visit);
  cluster_->together([&] { for_each_local(visit); });
}

template <Real T>
void Rows<T>::for_each_local(Visit visit) {
  const bool first_pass = passes_++ == 0;
  if (memory_) {
    if (first_pass) check_shape(*memory_);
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
std::optional<Data<T>> Rows<T>::read(std::size_t chunk, std::size_t next) {
  const std::optional<Data<T>> block = source_.read(chunk);
  if (!block) return block;
  check_shape(*block);
  if (block->rows() != 0) require_size("a chunk's row", block->columns(), columns());
  if (source_.prefetch) source_.prefetch(next);
  return block;
}

template <Real T>
Data<T> Rows<T>::read_again(std::size_t chunk, std::size_t next) {
  const std::optional<Data<T>> block = read(chunk, next);
  if (block && block->rows() == chunk_rows_[chunk]) return *block;
  throw Error("the rows changed between passes: chunk " + std::to_string(chunk) + " had " +
              std::to_string(chunk_rows_[chunk]) + " and now has " +
              std::to_string(block ? block->rows() : 0));
}

template class Rows<float>;
template class Rows<double>;

}  // namespace descent::detail
