#pragma once

#include <descent/io/table.hpp>
#include <memory>
#include <vector>

#include "io/source.hpp"

namespace descent::io {

/// This rank's share of one file.
struct Part {
  std::unique_ptr<Source> source;
  std::size_t file = 0;  ///< Its index among the table's files.
  Range range{};
};

/// A block that has usable rows, so that it can be read again.
struct Extent {
  std::size_t part = 0;
  Range range{};
  std::size_t first_row = 0;  ///< Among this rank's usable rows.
  std::size_t rows = 0;
  std::size_t first_entry = 0;  ///< Among their sparse entries.
  std::size_t entries = 0;
};

/// This rank's rows: where they are and how to read them.
struct Shard {
  std::vector<Part> parts;
  Plan plan;
  std::vector<Extent> extents;
  std::size_t threads = 1;

  [[nodiscard]] std::size_t rows() const {
    return extents.empty() ? 0 : extents.back().first_row + extents.back().rows;
  }

  [[nodiscard]] std::size_t entries() const {
    return extents.empty() ? 0 : extents.back().first_entry + extents.back().entries;
  }

  /// Reads a block again. Throws Error if its file has changed.
  void reread(const Extent& extent, Block& block) const;
};

/// Takes the usable rows of a table.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  /// Starts a pass, and forgets any earlier one.
  virtual void start(const Shard& shard) = 0;

  /// Takes a block's usable rows, from any thread; `worker` is below shard.threads.
  virtual void put(const Shard& shard, const Block& block, const Extent& extent,
                   std::size_t worker) = 0;
};

/// Reads a table into `sink`, checks it and fills in `description`.
///
/// Which columns are text, their categories and the decimal mark depend on every row. Holding the
/// cells until those are known would cost memory, so the first rows give a plan and the whole table
/// is read by it. Usually that confirms the plan; otherwise the pass is repeated with a better one.
std::shared_ptr<const Shard> load_table(const Files& files, const ReadOptions& options,
                                        bool single_precision, Sink& sink,
                                        Description& description);

/// Revises `plan` by the first rows of a file. Returns the block that it read.
Block guess_plan(const Source& source, Plan& plan);

}  // namespace descent::io
