#include "training/holdout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/require.hpp"
#include "text.hpp"

namespace descent::cli {
namespace {

constexpr std::size_t holdout_block = 65'536;

std::size_t share(std::size_t rows, double fraction) {
  return static_cast<std::size_t>(std::round(static_cast<double>(rows) * fraction));
}

SplitRows hold_out(std::size_t rows, std::size_t held, std::uint64_t seed) {
  if (held != 0 && held < rows) {
    return split_rows(rows, static_cast<double>(held) / static_cast<double>(rows),
                      SplitOrder::random, seed);
  }
  SplitRows split;
  std::vector<std::size_t>& side = held == 0 ? split.train : split.test;
  side.resize(rows);
  std::ranges::iota(side, 0UZ);
  return split;
}

}  // namespace

void Holdout::validate(const HoldoutSettings& settings) {
  const double test = settings.test_fraction;
  const double validation = settings.validation_fraction;
  detail::require(test >= 0 && test < 1, "--test-fraction", test, "at least 0 and below 1");
  detail::require(validation >= 0 && test + validation < 1, "--validation-fraction", validation,
                  "at least 0 and leave rows to train on");
}

Holdout::Holdout(const HoldoutSettings& settings, std::size_t rows, std::uint64_t seed)
    : settings_(settings),
      rows_(rows),
      seed_(seed),
      test_rows_(share(rows, settings.test_fraction)),
      validation_rows_(
          share(rows - test_rows_, settings.validation_fraction / (1 - settings.test_fraction))) {
  const std::string rule =
      "large enough to hold out one of the " + counted(rows, "row") + ", and leave one to train on";
  detail::require(settings.test_fraction == 0 || (test_rows_ != 0 && test_rows_ < rows),
                  "--test-fraction", settings.test_fraction, rule);
  detail::require(
      settings.validation_fraction == 0 || (validation_rows_ != 0 && total(Role::training) != 0),
      "--validation-fraction", settings.validation_fraction, rule);
}

std::size_t Holdout::total(Role role) const {
  if (role == Role::training) return rows_ - test_rows_ - validation_rows_;
  return role == Role::test ? test_rows_ : validation_rows_;
}

// Each block holds out what brings the running count to its share, so the totals are exact.
void Holdout::split_block(std::size_t block) {
  block_start_ = block * holdout_block;
  const std::size_t end = std::min(rows_, block_start_ + holdout_block);
  const std::size_t tests_before = share(block_start_, settings_.test_fraction);
  const std::size_t tests_after = share(end, settings_.test_fraction);
  const SplitRows tests =
      hold_out(end - block_start_, tests_after - tests_before, seed_ + 2 * block);

  const double of_the_rest = settings_.validation_fraction / (1 - settings_.test_fraction);
  const std::size_t validations =
      share(end - tests_after, of_the_rest) - share(block_start_ - tests_before, of_the_rest);
  const SplitRows rest = hold_out(tests.train.size(), validations, seed_ + 2 * block + 1);

  block_roles_.assign(end - block_start_, Role::training);
  for (const std::size_t row : tests.test) block_roles_[row] = Role::test;
  for (const std::size_t row : rest.test) block_roles_[tests.train[row]] = Role::validation;
}

Role Holdout::role_of(std::size_t row) {
  if (settings_.order == SplitOrder::last_rows || total(Role::training) == rows_) {
    if (row < total(Role::training)) return Role::training;
    return row < rows_ - test_rows_ ? Role::validation : Role::test;
  }
  if (row < block_start_ || row >= block_start_ + block_roles_.size()) {
    split_block(row / holdout_block);
  }
  return block_roles_[row - block_start_];
}

std::vector<std::size_t> Holdout::rows_with(Role role, std::size_t first, std::size_t count) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < count; ++row) {
    if (role_of(first + row) == role) rows.push_back(row);
  }
  return rows;
}

std::size_t Holdout::count_with(Role role, std::size_t first, std::size_t count) {
  if (count == rows_) return total(role);
  std::size_t found = 0;
  for (std::size_t row = 0; row < count; ++row) found += role_of(first + row) == role ? 1 : 0;
  return found;
}

std::size_t Holdout::find(Role role, std::size_t first, std::size_t earlier) {
  std::size_t row = first;
  while (row < rows_ && (role_of(row) != role || earlier-- != 0)) ++row;
  return row - first;
}

}  // namespace descent::cli
