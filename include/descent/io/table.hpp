#pragma once

#include <cstddef>
#include <descent/cluster.hpp>
#include <descent/data.hpp>
#include <descent/error.hpp>
#include <descent/io/format.hpp>
#include <descent/io/notice.hpp>
#include <descent/io/schema.hpp>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace descent::io {

/// Files with the same columns, read as one table: delimited text, 2-D .npy or LIBSVM, told apart
/// by their content. "-" is standard input; it and other pipes are first copied to a temporary
/// file.
using Files = std::vector<std::filesystem::path>;

/// What to read. A column is given by its name, in any letter case, or its number from 1.
struct ReadOptions {
  Format format{};
  std::string target{};                 ///< Empty for the last column that has no other role.
  std::vector<std::string> features{};  ///< In this order. Empty for all others, in file order.
  std::vector<std::string> drop{};
  std::string weights{};
  bool two_classes = false;   ///< The target is any two values, as for a classifier.
  bool drop_missing = false;  ///< Go on even if over half the rows have a missing value.
  std::size_t threads = 0;    ///< As in Options. The result does not depend on it.

  /// If set, every rank makes the same call and gets its own consecutive share of the rows, which
  /// may be empty: a part of one file, or whole files from a list of several. All
  /// get the same schema and notices, or throw the same Error.
  Cluster* cluster = nullptr;

  /// Features to take as categories, whatever they hold, with up to max_levels values each. With
  /// any, the table is sparse: its numbers are dense columns, and each category one index a row.
  std::vector<std::string> categorical{};

  std::string offset{};    ///< The column of Data::offsets.
  std::string exposure{};  ///< Or a column above 0, whose logarithms they are.

  /// With two_classes: the label of class 1. Empty for the one that sorts last.
  std::string positive{};
  /// With two_classes: more than two numbers, all from 0 to 1, are read as they are.
  bool proportions = false;
  /// In place of two_classes: the target is up to max_classes labels, numbered as they sort.
  bool many_classes = false;
};

/// What reading found out about a table.
struct Description {
  Schema schema{};
  std::vector<Notice> notices{};
  std::size_t rows = 0;        ///< Rows used, on this rank.
  std::size_t total_rows = 0;  ///< Rows used, on all ranks.
  std::size_t entries = 0;     ///< Sparse entries in this rank's rows.
  std::size_t bytes = 0;       ///< What those rows take in memory.

  /// Where one of this rank's rows came from: "data.csv, line 7", or "data.npy, row 7" from 1.
  /// It is meant for messages: it reads a text file up to that row.
  std::function<std::string(std::size_t row)> locate{};

  /// The message of an Error about this table's rows, with its Place turned into the file's own
  /// line and the feature's name. Safe to print.
  [[nodiscard]] std::string explain(const Error& error) const;
};

/// A table in memory.
template <Real T>
struct Table : Description {
  Dataset<T> dataset{};
};

/// A table left on disk. The source keeps its files open, and one thread uses it at a time.
template <Real T>
struct TableStream : Description {
  RowSource<T> source{};
};

/// Reads a table in time and memory linear in its size: into column-major storage, and into
/// Dataset::sparse for LIBSVM and categorical columns. Throws Error, safe to print, that names the
/// cause, and the file, line and column where there is one.
template <Real T>
[[nodiscard]] Table<T> read_table(const Files& files, const ReadOptions& options = {});

/// The same rows, schema, notices and errors, in memory that does not grow with the rows. Text is
/// parsed into a nameless file under $TMPDIR; a .npy file is checked in one pass, then read in
/// place. Reading a chunk throws Error if a file was cut short or has changed.
template <Real T>
[[nodiscard]] TableStream<T> stream_table(const Files& files, const ReadOptions& options = {});

/// Roughly the bytes that read_table would need, from each file's size and first lines. Nothing
/// for a pipe, which it does not touch. Throws Error if a file cannot be read as a table.
template <Real T>
[[nodiscard]] std::optional<std::size_t> estimate_memory(
    const Files& files, const Format& format = {},
    const std::vector<std::string>& categorical = {});

/// Whether read_table would fill Dataset::sparse. It does not touch a pipe, which it takes for a
/// table of columns. Throws Error as estimate_memory does.
[[nodiscard]] bool is_sparse(const Files& files, const ReadOptions& options = {});

}  // namespace descent::io
