#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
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
    return slots_.empty() ? absent : slots_[place_of(word, hash_of(word))].number;
  }

  /// The word's number, whether or not it is new.
  std::uint32_t add(std::string_view word) {
    if (2 * size() >= slots_.size()) grow();
    const std::uint32_t hash = hash_of(word);
    Slot& slot = slots_[place_of(word, hash)];
    if (slot.number == absent) {
      slot = {static_cast<std::uint32_t>(size()), hash};
      words_.emplace_back(word);
    }
    return slot.number;
  }

  bool operator==(const Dictionary& other) const { return words_ == other.words_; }

 private:
  struct Slot {
    std::uint32_t number = absent;
    std::uint32_t hash = 0;  // Spares a cache miss for each other word on the way.
  };

  static std::uint32_t hash_of(std::string_view word) {
    return static_cast<std::uint32_t>(std::hash<std::string_view>{}(word));
  }

  // By linear probing: the slot that has the word, or the free one where it belongs.
  [[nodiscard]] std::size_t place_of(std::string_view word, std::uint32_t hash) const {
    for (std::size_t place = hash;; ++place) {
      place &= slots_.size() - 1;
      const Slot& slot = slots_[place];
      if (slot.number == absent || (slot.hash == hash && words_[slot.number] == word)) return place;
    }
  }

  void grow() {
    const std::size_t count = std::max<std::size_t>(2 * slots_.size(), 16);
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(count))) {
      if (slot.number != absent) slots_[place_of(words_[slot.number], slot.hash)] = slot;
    }
  }

  std::vector<std::string> words_;
  std::vector<Slot> slots_;  // A power of two, and at most half full.
};

}  // namespace descent::io
