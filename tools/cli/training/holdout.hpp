#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "settings.hpp"

namespace descent::cli {

enum class Role : std::uint8_t { training, validation, test };

/// Gives each row of a table its role. Rows are split a block at a time, so the roles of a few rows
/// take little time and memory, and are the same in memory, streamed and on any number of ranks.
class Holdout {
 public:
  /// Throws Error if a fraction is invalid, whatever the table.
  static void validate(const HoldoutSettings& settings);

  /// Throws Error if a role that was asked for would have no rows.
  Holdout(const HoldoutSettings& settings, std::size_t rows, std::uint64_t seed);

  /// The table's rows with the role.
  [[nodiscard]] std::size_t total(Role role) const;

  /// Which of the `count` rows from `first` have the role, counted from `first`.
  [[nodiscard]] std::vector<std::size_t> rows_with(Role role, std::size_t first, std::size_t count);

  /// How many of them there are.
  [[nodiscard]] std::size_t count_with(Role role, std::size_t first, std::size_t count);

  /// The row with the role that follows `earlier` others from `first` on, counted from `first`.
  [[nodiscard]] std::size_t find(Role role, std::size_t first, std::size_t earlier);

 private:
  [[nodiscard]] Role role_of(std::size_t row);
  void split_block(std::size_t block);

  HoldoutSettings settings_;
  std::size_t rows_;
  std::uint64_t seed_;
  std::size_t test_rows_;
  std::size_t validation_rows_;
  std::size_t block_start_ = 0;
  std::vector<Role> block_roles_;
};

}  // namespace descent::cli
