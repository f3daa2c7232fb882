#include "solvers/stochastic/batch_reducer.hpp"

#include <algorithm>

namespace descent::detail {
namespace {

/// Rows summed in the data's own type before the sum goes to double.
constexpr std::size_t most_rows_in_a_sum = 4096;

/// Threads would race for the slope of a row that SAGA draws twice, and sums of their own would
/// cost sparse rows all the columns.
template <Real T>
bool suits_threads(const UpdateLoop<T>& loop, const PreparedData<T>& data) {
  return !loop.remembers_slopes() && !data.statistics().sparse;
}

/// Visiting rows out of order takes about twice as long as reading them.
Slices batch_slices(std::size_t rows, std::size_t row_bytes, std::size_t most = most_slices) {
  return {rows, 2 * row_bytes, most};
}

}  // namespace

template <Real T>
bool BatchReducer<T>::needed(const UpdateLoop<T>& loop, PreparedData<T>& data,
                             std::size_t row_bytes) {
  const std::size_t rows = std::min(loop.batch_size(), data.statistics().rows);
  return data.rows().cluster() != nullptr ||
         (suits_threads(loop, data) && batch_slices(rows, row_bytes).count() > 1);
}

template <Real T>
BatchReducer<T>::BatchReducer(UpdateLoop<T>& loop, PreparedData<T>& data, std::size_t row_bytes)
    : loop_(loop), data_(data), row_bytes_(row_bytes), sums_(loop.theta().size() + 1) {
  const std::size_t rows = std::min(loop.batch_size(), data.statistics().local_rows);
  const std::size_t most =
      suits_threads(loop, data) ? std::clamp<std::size_t>(rows / 128, 2, most_slices) : 1;
  slice_sums_ = SliceSums(batch_slices(rows, row_bytes, most).count(), sums_.size());
  workers_ = std::min(data.threads(), slice_sums_.capacity());
  scratch_ = Buffer<T>(workers_ * spread_stride<double>(loop.sums_room()) * 2);
}

template <Real T>
std::size_t BatchReducer<T>::quota() const {
  if (data_.rows().cluster() == nullptr) return loop_.batch_size();
  const Statistics& statistics = data_.statistics();
  const auto own_rows_before = [&](std::size_t batch) {
    const Wide all_rows = std::min<Wide>(Wide{batch} * loop_.batch_size(), statistics.rows);
    return static_cast<std::size_t>(all_rows * statistics.local_rows / statistics.rows);
  };
  return own_rows_before(batch_ + 1) - own_rows_before(batch_);
}

template <Real T>
bool BatchReducer<T>::batch_left() const {
  if (data_.rows().cluster() == nullptr) return pending_ != 0;
  return batch_ < divide_up(data_.statistics().rows, loop_.batch_size());
}

template <Real T>
std::size_t BatchReducer<T>::add(const RowRun<T>& run, std::size_t first) {
  const std::size_t count = std::min(run.count - first, quota() - pending_);
  const Slices slices = batch_slices(count, row_bytes_, slice_sums_.capacity());
  const std::size_t parameters = loop_.theta().size();

  slice_sums_.add(
      slices, 1, workers_, sums_, [&](std::size_t slice, auto, std::size_t worker, double* sums) {
        T* scratch = scratch_.data() + worker * (scratch_.size() / workers_);
        std::size_t row = first + slices.first(slice);
        for (const std::size_t end = row + slices.size(slice); row < end;) {
          for (const std::size_t stop = std::min(end, row + most_rows_in_a_sum); row < stop;) {
            row += run.with_rows(row, stop - row, worker,
                                 [&](const auto& rows, const std::size_t* ids) {
                                   loop_.add_gradients(rows, ids, scratch);
                                 });
          }
          for (std::size_t j = 0; j < parameters; ++j) sums[j] += std::exchange(scratch[j], T{0});
        }
      });
  pending_ += count;
  return count;
}

template <Real T>
void BatchReducer<T>::finish_batch(std::size_t whole_rows) {
  sums_.back() = static_cast<double>(pending_);
  data_.rows().sum_over_ranks(sums_);
  ++batch_;
  pending_ = 0;
  if (sums_.back() != 0) loop_.apply(sums_, sums_.back(), whole_rows);
  std::ranges::fill(sums_, 0.0);
}

template <Real T>
void BatchReducer<T>::start_epoch() {
  batch_ = pending_ = 0;
  std::ranges::fill(sums_, 0.0);
}

template class BatchReducer<float>;
template class BatchReducer<double>;

}  // namespace descent::detail
