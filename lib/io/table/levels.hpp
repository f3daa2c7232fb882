#pragma once

#include <descent/error.hpp>
#include <string_view>
#include <vector>

#include "io/table/profile.hpp"

namespace descent::io {

/// Counts the values of text columns, and of a target of classes. All threads' blocks go to one
/// counter, in file order, since a column's values may be too many for each to keep its own.
class LevelCounter {
 public:
  LevelCounter(const Header& header, const Plan& plan);

  /// Throws too_many_levels() as soon as that shows.
  void add(const Block& block, std::size_t file);

  /// Gives the profile its levels.
  void report(Profile& profile) const;

 private:
  struct Counted {
    const Field* field = nullptr;
    Dictionary values{};  // Those that the plan expects come first, under the plan's numbers.
    std::vector<Tally> tallies{};
    bool many = false;
  };

  void add_unexpected(Counted& column, std::string_view value, const Tally& cell) const;

  const Header& header_;
  const Plan& plan_;
  std::vector<Counted> columns_;
  std::vector<std::size_t> column_at_;  // By position in the file.
};

Error too_many_levels(const Header& header, const Field& field);

}  // namespace descent::io
