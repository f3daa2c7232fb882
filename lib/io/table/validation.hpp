#pragma once

#include <descent/io/table.hpp>
#include <string>
#include <vector>

#include "io/table/profile.hpp"

// What a profile means. Nothing here reads a file, so every rank comes to the same conclusions.

namespace descent::io {

/// Thrown for a fault in one row. Whoever has the file open turns it into an Error with the line.
struct RowError {
  Location location;
  std::string cause;
};

/// A plan, and what reading with it showed.
struct Findings {
  const Header& header;
  const Plan& plan;
  const Profile& profile;

  /// The quoted name of the plan's k-th field.
  [[nodiscard]] std::string name(std::size_t k) const;
};

/// The decimal mark that most numbers call for, if the plan has none.
char settle_mark(const Plan& plan, const Profile& profile);

/// The plan that the profile calls for. If it equals `plan`, the rows were read rightly.
Plan revise(Plan plan, const Profile& profile);

/// Throws RowError for the first cell of a numeric column that is not surely a finite number.
void check_cells(const Findings& findings, const Format& format);

/// Throws RowError if the last row holds the sums or means of the others.
void check_totals(const Plan& plan, const Profile& profile);

/// All the checks on a table to fit. Throws RowError, or Error for a fault in no one row.
void check_table(const Findings& findings, const ReadOptions& options);

/// Why a text column is left out.
std::string too_many_values(const ColumnProfile& column);

/// The notices of title and blank lines.
std::vector<Notice> line_notices(std::size_t titles, std::size_t blanks);

/// All that was left out or encoded.
std::vector<Notice> table_notices(const Findings& findings, const ReadOptions& options);

/// "a" (3), "b" (1): the used columns with most missing values.
std::string blame_missing(const Findings& findings);

}  // namespace descent::io
