#pragma once

#include <cstddef>
#include <cstdint>
#include <descent/data.hpp>
#include <descent/io/format.hpp>
#include <descent/io/notice.hpp>
#include <descent/io/schema.hpp>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace descent::io {

/// Whether a row can be scored, and if not, why.
enum class RowState : std::uint8_t { usable, missing_value, unseen_category };

/// Consecutive rows of a file, encoded by a schema. Valid during the call that receives it.
template <Real T>
struct ScoringChunk {
  std::span<const RowState> states{};  ///< One for each row of the file, in order.
  Data<T> data{};                      ///< The usable rows only, in order; there may be none.

  /// Where a row of `data` came from, as in Description::locate.
  std::function<std::string(std::size_t row)> locate{};
};

struct ScoringOptions {
  Format format{};

  /// Also read the target, and the weights if the schema has them; both must then be in the file.
  /// Offsets are read either way.
  bool with_target = false;
  std::size_t threads = 0;  ///< As in Options.
};

struct ScoringSummary {
  std::size_t rows = 0;  ///< Usable or not.
  std::size_t missing_value = 0;
  std::size_t unseen_category = 0;
  std::vector<Notice> notices{};
};

/// Passes every row of a file ("-" for standard input) to `visit`, in order, on the calling thread
/// and in memory that does not grow with the rows.
///
/// Columns are matched by name. If the schema or the file has no names they are matched by
/// position, and the file must have the schema's width, or lack just the target. Above the last
/// filled row, a line of empty cells (or a blank line, in one column) is a row of missing values.
/// A LIBSVM schema takes a LIBSVM file, in which an index that it lacks counts as zero.
/// Throws Error for a missing column, and for bad cells as read_table does, possibly after some
/// chunks were visited. Exceptions from `visit` pass through.
template <Real T>
ScoringSummary read_for_scoring(const std::filesystem::path& file, const Schema& schema,
                                const ScoringOptions& options,
                                const std::function<void(const ScoringChunk<T>&)>& visit);

}  // namespace descent::io
