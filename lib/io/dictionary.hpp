#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace descent::io {

/// Distinct words, numbered in the order in which they were added, and found by hashing.
class Dictionary {
 public:
  static constexpr std::uint32_t absent = UINT32_MAX;

  Dictionary() = default;
  explicit Dictionary(std::span<const std::string> words) {
    for (const std::string& word : words) add(word);
  }

  [[nodiscard]] const std::vector<std::string>& words() const { return words_; }
  [[nodiscard]] std::size_t size() const { return words_.size(); }

  [[nodiscard]] std::uint32_t find(std::string_view word) const {
    return slots_.empty() ? absent : slots_[slot_for(word)];
  }

  /// The word's number, whether or not it is new.
  std::uint32_t add(std::string_view word) {
    if (2 * size() >= slots_.size()) {
      slots_.assign(std::max<std::size_t>(2 * slots_.size(), 16), absent);
      for (std::uint32_t k = 0; k < size(); ++k) slots_[slot_for(words_[k])] = k;
    }
    std::uint32_t& number = slots_[slot_for(word)];
    if (number == absent) {
      number = static_cast<std::uint32_t>(size());
      words_.emplace_back(word);
    }
    return number;
  }

  bool operator==(const Dictionary&) const = default;

 private:
  // By linear probing: the slot that has the word, or the free one where it belongs.
  [[nodiscard]] std::size_t slot_for(std::string_view word) const {
    for (std::size_t slot = std::hash<std::string_view>{}(word);; ++slot) {
      slot &= slots_.size() - 1;
      if (slots_[slot] == absent || words_[slots_[slot]] == word) return slot;
    }
  }

  std::vector<std::string> words_;
  std::vector<std::uint32_t> slots_;  // A power of two, and at most half full.
};

}  // namespace descent::io
