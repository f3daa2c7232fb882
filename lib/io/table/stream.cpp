#include <algorithm>
#include <descent/io/table.hpp>
#include <mutex>

#include "io/table/loader.hpp"
#include "io/table/prefetcher.hpp"

namespace descent::io {
namespace {

// Keeps text as encoded rows in a scratch file, in column-major chunks. Arrays need no copy.
template <Real T>
class Spool final : public Sink {
 public:
  void start(const Shard& shard) override {
    row_bytes_ = shard.plan.encoded_width() * sizeof(T);
    storage_.resize(shard.threads);
    const auto is_text = [](const Part& part) { return part.source->array() == nullptr; };
    if (std::ranges::any_of(shard.parts, is_text)) file_ = File::scratch();
  }

  void put(const Shard& shard, const Block& block, std::size_t first_row,
           std::size_t worker) override {
    if (!file_) return;
    for (std::size_t done = 0; done < block.usable.size(); done += chunk_rows()) {
      const std::size_t rows = std::min(chunk_rows(), block.usable.size() - done);
      encode(shard.plan, block, std::span(block.usable).subspan(done, rows), storage_[worker]);
      file_->write((first_row + done) * row_bytes_, storage_[worker].data(), rows * row_bytes_);
    }
  }

  [[nodiscard]] bool in_use() const { return file_.has_value(); }
  [[nodiscard]] std::size_t chunk_rows() const { return rows_per_chunk(row_bytes_); }

  Data<T> read(const Plan& plan, const Extent& chunk, std::vector<T>& storage) const {
    storage.resize(std::max(storage.size(), chunk.rows * row_bytes_ / sizeof(T)));
    file_->read(chunk.first_row * row_bytes_, storage.data(), chunk.rows * row_bytes_);
    return view_encoded(plan, storage.data(), chunk.rows);
  }

 private:
  std::optional<File> file_;
  std::size_t row_bytes_ = 0;
  std::vector<std::vector<T>> storage_;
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
    std::vector<T> values;
    std::vector<T> targets;
    std::vector<T> weights;
    Data<T> data;
  };

  [[nodiscard]] std::vector<Extent> list_chunks() const {
    if (!spool_.in_use()) return shard_->extents;
    std::vector<Extent> chunks;
    for (const Extent& extent : shard_->extents) {
      for (std::size_t done = 0; done < extent.rows; done += spool_.chunk_rows()) {
        chunks.push_back({extent.part, extent.range, extent.first_row + done,
                          std::min(spool_.chunk_rows(), extent.rows - done)});
      }
    }
    return chunks;
  }

  Data<T> load(const Extent& chunk, Slot& slot) const {
    const Source& source = *shard_->parts[chunk.part].source;
    if (spool_.in_use()) {
      source.file().require_unchanged();
      return spool_.read(shard_->plan, chunk, slot.values);
    }
    const bool whole = chunk.rows == chunk.range.limit - chunk.range.begin;
    if (whole && adjoining_ && source.array()->template holds<T>())
      return view(source, chunk, slot);
    shard_->reread(chunk, slot.block);
    return encode(shard_->plan, slot.block, slot.block.usable, slot.values);
  }

  // Leaves the features as the array stores them, and copies only the target and the weights.
  Data<T> view(const Source& source, const Extent& chunk, Slot& slot) const {
    const NpyArray& array = *source.array();
    const std::size_t width = array.shape[1];
    slot.values.resize(std::max(slot.values.size(), chunk.rows * width));
    array.read_rows(source.file(), chunk.range.begin, chunk.rows, slot.values.data());
    source.file().require_unchanged();

    const T* values = slot.values.data();
    const MatrixView<T> all = array.column_major ? column_major(values, chunk.rows, width)
                                                 : row_major(values, chunk.rows, width);
    const std::vector<Field>& fields = shard_->plan.fields;
    for (std::size_t k = features_; k < fields.size(); ++k) {
      const Field& field = fields[k];
      std::vector<T>& column = field.role == Role::weights ? slot.weights : slot.targets;
      column.resize(chunk.rows);
      for (std::size_t i = 0; i < chunk.rows; ++i) column[i] = all(i, field.position);
      if (field.role != Role::classes) continue;
      for (T& label : column) label = label == field.classes[1] ? 1 : 0;
    }
    MatrixView<T> features = all;
    features.data += all.offset(0, fields.front().position);
    features.columns = features_;
    return {features, slot.targets, slot.weights};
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
