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
      : job_(job),
        threads_(threads),
        stochastic_(stochastic),
        splits_(settings.holdout.test_fraction + settings.holdout.validation_fraction > 0) {}

  [[nodiscard]] bool fits(double table_bytes, bool sparse) {
    // A stochastic rule packs a copy of dense rows, and a split makes one before dropping the
    // whole.
    const double copies = (stochastic_ && !sparse) || splits_ ? 2 : 1;
    constexpr double allowance = 1.25;  // For padding, row orders and the solvers' own memory.
    needed_ = job_.max(allowance * copies * table_bytes);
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
  bool stochastic_;
  bool splits_;
  double needed_ = 0;
  double left_ = 0;
};

template <Real T>
std::optional<double> estimated_share(const TrainingSettings& settings, const Job& job) {
  std::optional<std::size_t> bytes;
  job.on_leader([&] {
    bytes = io::estimate_memory<T>(settings.files, settings.reading.format,
                                   settings.reading.categorical);
  });
  const double agreed = job.max(bytes ? static_cast<double>(*bytes) : -1);
  if (agreed < 0) return std::nullopt;
  return agreed / static_cast<double>(job.ranks());
}

// No rows yet, but room for them. They are dense or sparse as `sample` is.
template <Real T>
Dataset<T> shaped_like(const MatrixView<T>& sample, std::size_t rows, std::size_t entries) {
  Dataset<T> all{Matrix<T>(rows, sample.dense_columns())};
  all.targets.reserve(rows);
  if (!sample.is_sparse()) return all;
  all.sparse = {.columns = sample.columns, .offsets = {0}};
  for (std::size_t k = 0; k < sample.dense_columns(); ++k) {
    all.sparse.dense_places.push_back(sample.sparse.dense_place(k));
  }
  all.sparse.offsets.reserve(rows + 1);
  all.sparse.indices.reserve(entries);
  return all;
}

template <Real T>
void append_entries(SparseMatrix<T>& all, const MatrixView<T>& chunk) {
  const Compressed<T>& part = chunk.sparse;
  if (part.values != nullptr) all.values.reserve(all.indices.capacity());
  for (std::size_t row = part.first_row; row < part.first_row + chunk.rows; ++row) {
    for (std::size_t at = part.offsets[row]; at < part.offsets[row + 1]; ++at) {
      all.indices.push_back(static_cast<std::uint32_t>(part.indices[at]));
      if (part.values != nullptr) all.values.push_back(part.values[at]);
    }
    all.offsets.push_back(all.indices.size());
  }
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
  const auto family = detail::make_family(options.loss);
  reading.many_classes = family->properties().many_classes;
  reading.two_classes = family->properties().classifies && !reading.many_classes;
  reading.proportions = reading.two_classes && !family->domain().whole;
  if (reading.many_classes && !(reading.offset + reading.exposure).empty()) {
    throw Error("--loss " + std::string(name(options.loss)) +
                " takes no --offset or --exposure: one that all classes share changes nothing");
  }
  reading.threads = options.threads;
  reading.cluster = job.cluster;
  if (settings.stream) return io::stream_table<T>(settings.files, reading);

  MemoryPlan plan(settings, options.threads, stochastic, job);
  const std::optional<double> estimate = estimated_share<T>(settings, job);
  bool sparse = false;
  job.together([&] { sparse = io::is_sparse(settings.files, reading); });
  if (estimate && plan.fits(*estimate, sparse)) {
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
  if (plan.fits(static_cast<double>(stream.bytes), sparse || stream.schema.indices)) {
    const io::Description& description = stream;
    io::Table<T> table{description};
    job.together([&] { table.dataset = gather(stream.source, stream.rows, stream.entries); });
    return table;
  }
  if (stochastic) plan.refuse();
  job.notice("streaming the table from disk: " + plan.shortage());
  return stream;
}

void require_room_for(std::size_t features, std::size_t outputs, std::size_t threads,
                      const Job& job) {
  constexpr double vectors = 32;  // Of doubles, in the solver, the statistics and the results.
  const double needed = vectors * sizeof(double) * static_cast<double>(features * outputs);
  if (const double left = -job.max(-memory_left(job, threads)); needed > left) {
    throw Error("a fit of " + counted(features, "feature") +
                (outputs > 1 ? " and " + std::to_string(outputs) + " classes" : "") +
                " needs about " + size_text(needed) + " of memory, and " + size_text(left) +
                " is free");
  }
}

template <Real T>
Dataset<T> gather(const RowSource<T>& source, std::size_t rows, std::size_t entries) {
  const std::optional<Data<T>> first = source.read(0);
  Dataset<T> all = shaped_like(first ? first->features : MatrixView<T>{.columns = source.columns},
                               rows, entries);
  for_each_chunk(source, [&all, rows](const Data<T>& chunk, std::size_t first_row) {
    if (first_row + chunk.rows() > rows) throw Error("the table grew while it was being read");
    const MatrixView<T>& x = chunk.features;
    if (x.is_sparse()) append_entries(all.sparse, x);
    for (std::size_t column = 0; column < x.dense_columns(); ++column) {
      T* values = all.features.column(column) + first_row;
      for (std::size_t row = 0; row < chunk.rows(); ++row)
        values[row] = x.data[x.offset(row, column)];
    }
    all.targets.insert(all.targets.end(), chunk.targets.begin(), chunk.targets.end());
    all.weights.insert(all.weights.end(), chunk.weights.begin(), chunk.weights.end());
    all.offsets.append_range(chunk.offsets);
  });
  return all;
}

template StoredTable<float> store_table(const TrainingSettings&, const Options&, bool, const Job&);
template StoredTable<double> store_table(const TrainingSettings&, const Options&, bool, const Job&);
template Dataset<float> gather(const RowSource<float>&, std::size_t, std::size_t);
template Dataset<double> gather(const RowSource<double>&, std::size_t, std::size_t);

}  // namespace descent::cli
