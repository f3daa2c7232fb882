#include "training/storage.hpp"

#include <algorithm>
#include <new>
#include <optional>

#include "objective/family.hpp"
#include "system/limits.hpp"
#include "text.hpp"

namespace descent::cli {
namespace {

// What a fit in memory needs, against what there is. Every rank reaches the same verdict.
class MemoryPlan {
 public:
  MemoryPlan(const TrainingSettings& settings, std::size_t threads, bool stochastic, const Job& job)
      : job_(job), threads_(threads) {
    // A stochastic rule packs a copy of the rows, and a split makes one before dropping the whole.
    const bool splits = settings.holdout.test_fraction + settings.holdout.validation_fraction > 0;
    copies_ = stochastic || splits ? 2 : 1;
  }

  [[nodiscard]] bool fits(double table_bytes) {
    constexpr double allowance = 1.25;  // For padding, row orders and the solvers' own memory.
    needed_ = job_.max(allowance * copies_ * table_bytes);
    left_ = -job_.max(-memory_left(job_, threads_));
    return needed_ <= left_;
  }

  [[nodiscard]] std::string shortage() const {
    return "in memory this fit needs about " + size_text(needed_) + ", and " + size_text(left_) +
           " is free";
  }

  [[noreturn]] void refuse() const {
    throw Error(shortage() +
                "; add --stream, which shuffles rows within a buffer, or use a full-batch method");
  }

 private:
  const Job& job_;
  std::size_t threads_;
  double copies_;
  double needed_ = 0;
  double left_ = 0;
};

template <Real T>
std::optional<double> estimated_share(const TrainingSettings& settings, const Job& job) {
  std::optional<std::size_t> bytes;
  job.on_leader([&] { bytes = io::estimate_memory<T>(settings.files, settings.reading.format); });
  const double agreed = job.max(bytes ? static_cast<double>(*bytes) : -1);
  if (agreed < 0) return std::nullopt;
  return agreed / static_cast<double>(job.ranks());
}

}  // namespace

bool is_stochastic(const Options& options) {
  if (options.batch_size == full_batch) return options.sampling == Sampling::replacement;
  return !std::holds_alternative<Auto>(options.optimizer) || options.batch_size ||
         options.learning_rate || options.schedule || options.average;
}

template <Real T>
StoredTable<T> store_table(const TrainingSettings& settings, const Options& options,
                           bool stochastic, const Job& job) {
  io::ReadOptions reading = settings.reading;
  reading.two_classes = detail::properties_of(options.loss).classifies;
  reading.threads = options.threads;
  reading.cluster = job.cluster;
  if (settings.stream) return io::stream_table<T>(settings.files, reading);

  MemoryPlan plan(settings, options.threads, stochastic, job);
  const std::optional<double> estimate = estimated_share<T>(settings, job);
  if (estimate && plan.fits(*estimate)) {
    try {
      return io::read_table<T>(settings.files, reading);
    } catch (const std::bad_alloc&) {
      if (job.ranks() > 1) throw;  // The others may have had room, and moved on.
    }
  } else if (estimate && stochastic && reading.features.empty() && reading.drop.empty()) {
    plan.refuse();
  }

  // A pipe has no estimate, and an estimate counts unused columns. Streaming finds the true size.
  io::TableStream<T> stream = io::stream_table<T>(settings.files, reading);
  if (plan.fits(bytes_of<T>(stream.schema, stream.rows))) {
    const io::Description& description = stream;
    io::Table<T> table{description};
    job.together([&] { table.dataset = gather(stream.source, stream.rows); });
    return table;
  }
  if (stochastic) plan.refuse();
  job.notice("streaming the table from disk: " + plan.shortage());
  return stream;
}

template <Real T>
Dataset<T> gather(const RowSource<T>& source, std::size_t rows) {
  Dataset<T> all{Matrix<T>(rows, source.columns)};
  all.targets.reserve(rows);
  for_each_chunk(source, [&all, rows](const Data<T>& chunk, std::size_t first_row) {
    if (first_row + chunk.rows() > rows) throw Error("the table grew while it was being read");
    for (std::size_t column = 0; column < chunk.columns(); ++column) {
      T* values = all.features.column(column) + first_row;
      for (std::size_t row = 0; row < chunk.rows(); ++row)
        values[row] = chunk.features(row, column);
    }
    all.targets.insert(all.targets.end(), chunk.targets.begin(), chunk.targets.end());
    all.weights.insert(all.weights.end(), chunk.weights.begin(), chunk.weights.end());
  });
  return all;
}

template StoredTable<float> store_table(const TrainingSettings&, const Options&, bool, const Job&);
template StoredTable<double> store_table(const TrainingSettings&, const Options&, bool, const Job&);
template Dataset<float> gather(const RowSource<float>&, std::size_t);
template Dataset<double> gather(const RowSource<double>&, std::size_t);

}  // namespace descent::cli
