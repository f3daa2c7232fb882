#include "solvers/online/early_centres.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace descent::detail {

EarlyCentres::EarlyCentres(std::size_t columns)
    : width_(columns),
      columns_(std::min(columns, most_listed)),
      centres_(columns_.size()),
      samples_(columns_.size() * sampled_rows),
      centred_(columns_.size()) {}

std::size_t EarlyCentres::find(std::size_t column) const {
  const auto listed = std::span(columns_).first(listed_);
  const auto found = std::ranges::lower_bound(listed, column);
  return found != listed.end() && *found == column ? found - listed.begin() : listed_;
}

bool EarlyCentres::observe(std::span<const Entry> row) {
  if (settled()) return false;
  if (rows_ == 0) {
    const auto own = row | std::views::transform(&Entry::column);
    listed_ = std::ranges::partial_sort_copy(own, columns_).out - columns_.begin();
  }
  for (const auto [column, value] : row) {
    if (const std::size_t k = find(column); k != listed_)
      samples_[k * sampled_rows + rows_] = value;
  }
  if (++rows_ == sampled_rows) settle();
  return settled();
}

void EarlyCentres::settle() {
  std::size_t kept = 0;
  for (std::size_t k = 0; k < listed_; ++k) {
    const auto values = std::span(samples_).subspan(k * sampled_rows, sampled_rows);
    std::ranges::sort(values);
    const double median = values[sampled_rows / 2];
    // An indicator may be common only at the start.
    const auto third_value = [&](double value) { return value != 0 && value != median; };
    if (median == 0 || std::ranges::none_of(values, third_value)) continue;
    columns_[kept] = columns_[k];
    centres_[kept++] = median;
  }
  listed_ = kept;
}

std::span<Entry> EarlyCentres::subtract(std::span<Entry> row, std::span<Entry> room) {
  if (!settled() || listed_ == 0) return row;
  for (std::size_t k = 0; k < listed_; ++k) centred_[k] = -centres_[k];
  std::size_t kept = 0;
  for (const Entry entry : row) {
    if (const std::size_t k = find(entry.column); k != listed_) {
      centred_[k] += entry.value;
    } else {
      room[kept++] = entry;
    }
  }
  for (std::size_t k = 0; k < listed_; ++k) {
    if (centred_[k] != 0) room[kept++] = {columns_[k], centred_[k]};
  }
  return room.first(kept);
}

void EarlyCentres::transfer(Archive& archive) {
  archive.bounded("centres.rows", rows_, sampled_rows + 1);
  archive.bounded("centres.listed", listed_, columns_.size() + 1);
  archive.field("centres.columns", columns_);
  archive.field("centres.values", centres_);
  archive.field("centres.samples", samples_);
}

// The list indexes arrays, so of one that was tampered with only the sound start is kept.
void EarlyCentres::resume() {
  std::size_t sound = 0;
  while (sound < listed_ && columns_[sound] < width_ &&
         (sound == 0 || columns_[sound - 1] < columns_[sound]))
    ++sound;
  listed_ = sound;
  std::ranges::replace_if(samples_, [](double value) { return std::isnan(value); }, 0);
}

}  // namespace descent::detail
