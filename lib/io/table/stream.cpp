#include <algorithm>
#include <descent/io/table.hpp>
#include <utility>

#include "io/encoding.hpp"
#include "io/table/loader.hpp"
#include "io/table/prefetcher.hpp"

namespace descent::io {
namespace {

// Keeps text as chunks of encoded rows in a scratch file. Arrays of numbers need no copy.
template <Real T>
class Spool final : public Sink {
 public:
  void start(const Shard& shard) override {
    // A block's sparse rows are about as large as its text, so only dense ones need cutting up.
    chunk_rows_ = shard.plan.sparse() ? SIZE_MAX : rows_per_chunk(shard.plan.bytes(1, 0));
    storage_.resize(shard.threads);
    const auto is_text = [](const Part& part) { return part.source->array() == nullptr; };
    if (shard.plan.sparse() || std::ranges::any_of(shard.parts, is_text)) file_ = File::scratch();
  }

  void put(const Shard& shard, const Block& block, const Extent& extent,
           std::size_t worker) override {
    if (!file_) return;
    for (const Extent& chunk : chunks_of(extent)) {
      const auto rows =
          std::span(block.usable).subspan(chunk.first_row - extent.first_row, chunk.rows);
      storage_[worker].encode(shard.plan, block, rows);
      for_each_array(shard.plan, chunk, storage_[worker], [&](Position at, auto array) {
        file_->write(at, array.data(), array.size_bytes());
      });
    }
  }

  [[nodiscard]] bool in_use() const { return file_.has_value(); }

  [[nodiscard]] std::vector<Extent> chunks_of(Extent rest) const {
    std::vector<Extent> chunks;
    while (rest.rows > 0) {
      const std::size_t rows = chunks.emplace_back(rest).rows = std::min(chunk_rows_, rest.rows);
      rest.first_row += rows;
      rest.rows -= rows;
    }
    return chunks;
  }

  Data<T> read(const Plan& plan, const Extent& chunk, EncodedRows<T>& storage) const {
    storage.resize(plan, chunk.rows, chunk.entries);
    for_each_array(plan, chunk, storage, [&](Position at, auto array) {
      file_->read(at, array.data(), array.size_bytes());
    });
    return storage.finish(plan);
  }

 private:
  // Calls visit(place in the file, array) for each array of a chunk.
  static void for_each_array(const Plan& plan, const Extent& chunk, EncodedRows<T>& rows,
                             const auto& visit) {
    Position at = plan.bytes(chunk.first_row, chunk.first_entry);
    const auto next = [&](auto array) { visit(std::exchange(at, at + array.size_bytes()), array); };
    next(std::span(rows.dense));
    if (!plan.sparse()) return;
    next(std::span(rows.sparse.offsets).subspan(1));
    next(std::span(rows.sparse.indices));
    next(std::span(rows.sparse.values));
  }

  std::optional<File> file_;
  std::size_t chunk_rows_ = 0;
  std::vector<EncodedRows<T>> storage_;
};

// Whether the features are neighbouring columns in order, so that they can be viewed in place.
bool features_adjoin(const Plan& plan) {
  for (std::size_t k = 0; plan.fields[k].role == Role::feature; ++k) {
    const Field& field = plan.fields[k];
    if (!field.used || field.position != plan.fields.front().position + k) return false;
  }
  return true;
}

template <Real T>
class Stream {
 public:
  Stream(const Files& files, const ReadOptions& options, Description& description)
      : shard_(load_table(files, options, std::same_as<T, float>, spool_, description)),
        chunks_(list_chunks()),
        features_(shard_->plan.feature_count()),
        adjoining_(features_adjoin(shard_->plan)),
        ahead_(chunks_.size(), [this](std::size_t chunk, std::size_t slot) {
          slots_[slot].data = load(chunks_[chunk], slots_[slot]);
        }) {}

  std::optional<Data<T>> read(std::size_t chunk) {
    if (chunk >= chunks_.size()) return std::nullopt;
    return slots_[ahead_.take(chunk)].data;
  }

  void prefetch(std::size_t chunk) { ahead_.expect(chunk); }

 private:
  struct Slot {
    Block block;
    EncodedRows<T> encoded;
    std::vector<T> values;
    Dataset<T> sides;
    Data<T> data;
  };

  [[nodiscard]] std::vector<Extent> list_chunks() const {
    if (!spool_.in_use()) return shard_->extents;
    std::vector<Extent> chunks;
    for (const Extent& extent : shard_->extents) {
      chunks.append_range(spool_.chunks_of(extent));
    }
    // A rank with no rows must still show that the table is sparse.
    if (chunks.empty() && shard_->plan.sparse()) chunks.emplace_back();
    return chunks;
  }

  Data<T> load(const Extent& chunk, Slot& slot) const {
    if (spool_.in_use()) {
      if (chunk.rows > 0) shard_->parts[chunk.part].source->file().require_unchanged();
      return spool_.read(shard_->plan, chunk, slot.encoded);
    }
    const Source& source = *shard_->parts[chunk.part].source;
    const bool whole = chunk.rows == chunk.range.limit - chunk.range.begin;
    if (whole && adjoining_ && source.array()->template holds<T>())
      return view(source, chunk, slot);
    shard_->reread(chunk, slot.block);
    slot.encoded.encode(shard_->plan, slot.block, slot.block.usable);
    return slot.encoded.finish(shard_->plan);
  }

  // Leaves the features as the array stores them, and copies only the side columns.
  Data<T> view(const Source& source, const Extent& chunk, Slot& slot) const {
    const NpyArray& array = *source.array();
    const std::size_t width = array.shape[1];
    slot.values.resize(std::max(slot.values.size(), chunk.rows * width));
    array.read_rows(source.file(), chunk.range.begin, chunk.rows, slot.values.data());
    source.file().require_unchanged();

    const T* values = slot.values.data();
    const MatrixView<T> all = array.column_major ? column_major(values, chunk.rows, width)
                                                 : row_major(values, chunk.rows, width);
    for (const Field& field : shard_->plan.side_fields()) {
      std::vector<T>& column = side_column(slot.sides, field.role);
      column.resize(chunk.rows);
      for (std::size_t i = 0; i < chunk.rows; ++i) {
        column[i] = static_cast<T>(field.encode(all(i, field.position)));
      }
    }
    MatrixView<T> features = all;
    features.data += all.offset(0, shard_->plan.fields.front().position);
    features.columns = features_;
    return {features, slot.sides.targets, slot.sides.weights, slot.sides.offsets};
  }

  Spool<T> spool_;
  std::shared_ptr<const Shard> shard_;
  std::vector<Extent> chunks_;
  std::size_t features_;
  bool adjoining_;
  std::array<Slot, Prefetcher::slots> slots_;
  Prefetcher ahead_;  // Last, so that its thread stops first.
};

}  // namespace

template <Real T>
TableStream<T> stream_table(const Files& files, const ReadOptions& options) {
  TableStream<T> table;
  const auto stream = std::make_shared<Stream<T>>(files, options, table);
  table.source.columns = table.schema.feature_count();
  table.source.read = [stream](std::size_t chunk) { return stream->read(chunk); };
  table.source.prefetch = [stream](std::size_t chunk) { stream->prefetch(chunk); };
  return table;
}

template TableStream<float> stream_table(const Files&, const ReadOptions&);
template TableStream<double> stream_table(const Files&, const ReadOptions&);

}  // namespace descent::io
