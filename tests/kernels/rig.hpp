#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <vector>

#include "objective/family.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/memory.hpp"
#include "support/examples.hpp"

namespace descent::test {

enum class Placement { misaligned, before_guard, after_guard };

/// One table of kernels, and hostile memory for their operands: each array has NaN on both sides
/// of it, or a page that faults on one.
template <class T>
class Rig {
 public:
  Rig(const detail::KernelTable& chosen, Placement placement)
      : table(chosen),
        kernels(detail::kernels_of<T>(table)),
        placement_(placement),
        memory_(static_cast<std::byte*>(
            mmap(nullptr, mapped_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    for (size_t i = 0; i < slots; ++i)
      REQUIRE(mprotect(slot(i), room, PROT_READ | PROT_WRITE) == 0);
  }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() { munmap(memory_, mapped_bytes); }

  /// A copy that lasts until finish().
  template <class Value>
  std::span<Value> place(const std::vector<Value>& values) {
    const size_t bytes = values.size() * sizeof(Value);
    REQUIRE((margins_.size() < 2 * slots && bytes + 3 * margin <= room));
    const size_t offset = placement_ == Placement::misaligned
                              ? margin + (1 + random.below(7)) * sizeof(Value)
                          : placement_ == Placement::before_guard ? room - bytes
                                                                  : 0;
    const std::span<std::byte> all(slot(margins_.size() / 2), room);
    for (const auto side : {all.first(offset).last(std::min(offset, margin)),
                            all.subspan(offset + bytes, std::min(room - offset - bytes, margin))}) {
      std::ranges::fill(margins_.emplace_back(side), poison);
    }
    auto* first = reinterpret_cast<Value*>(all.data() + offset);
    std::ranges::copy(values, first);
    return {first, values.size()};
  }

  std::span<T> draw(size_t count, double scale = 1) {
    return place(normals<T>(random, count, scale));
  }
  std::span<T> blank(size_t count) { return place(std::vector<T>(count, not_a_number<T>)); }

  /// With zeros up to a whole cache line, for the library's own arrays.
  std::span<T> padded(std::vector<T> values) {
    values.resize(detail::padded<T>(values.size()));
    return place(values);
  }

  /// A matrix with gaps of NaN, targets in the loss's domain, and perhaps weights.
  Data<T> draw_rows(size_t rows, size_t columns, Layout layout, const Loss& loss = Squared{},
                    bool weighted = false) {
    MatrixView<T> x{nullptr, rows, columns,
                    (layout == Layout::row_major ? columns : rows) + random.below(3), layout};
    const std::span<T> values =
        blank(rows * columns == 0 ? 0 : x.offset(rows - 1, columns - 1) + 1);
    x.data = values.data();
    std::vector<T> targets;
    std::vector<T> weights;
    for (size_t i = 0; i < rows; ++i) {
      for (size_t j = 0; j < columns; ++j) {
        values[x.offset(i, j)] = static_cast<T>(3 * random.uniform() - 1);
      }
      targets.push_back(static_cast<T>(draw_target(random, loss, 0.5)));
      if (weighted) weights.push_back(static_cast<T>(draw_weight(random)));
    }
    return {x, place(targets), place(weights)};
  }

  /// Checks that nothing was written beside the arrays, and frees them.
  void finish() {
    for (const auto side : margins_) REQUIRE(std::ranges::count(side, poison) == std::ssize(side));
    margins_.clear();
  }

  [[nodiscard]] size_t whole_vectors(size_t count) const {
    return detail::round_up(count, kernels.lanes);
  }

  /// From one packed row to the next, which may share a vector with it.
  [[nodiscard]] size_t packed_stride(size_t parameters, bool weighted) const {
    const size_t width = parameters + (weighted ? 2 : 1);
    return width < kernels.lanes ? std::bit_ceil(width) : whole_vectors(width);
  }

  const detail::KernelTable& table;
  const detail::Kernels<T>& kernels;
  Random random{1};

 private:
  static constexpr size_t slots = 12;
  static constexpr size_t room = 256 << 10;  // A multiple of any page size.
  static constexpr size_t mapped_bytes = (2 * slots + 1) * room;
  static constexpr size_t margin = 64;
  static constexpr std::byte poison{0xff};  // A NaN in both types.

  [[nodiscard]] std::byte* slot(size_t index) const { return memory_ + (2 * index + 1) * room; }

  Placement placement_;
  std::byte* memory_;
  std::vector<std::span<std::byte>> margins_;
};

template <class T>
void on_every_table(void (*check)(Rig<T>&), Placement placement) {
  for (const detail::KernelTable* table : detail::supported_tables()) {
    CAPTURE(table->name, placement);
    Rig<T> rig(*table, placement);
    check(rig);
  }
}

struct Shape {
  size_t rows;
  size_t columns;
  size_t tile;
};

/// Every height through two tiles, every width through four of the widest vectors, and shapes that
/// cross the kernels' inner blocks.
inline std::vector<Shape> shapes(size_t tile) {
  std::vector<Shape> all{
      {300, 13, 256}, {1100, 2, 1024}, {9, 1030, 16}, {37, 150, 16}, {150, 131, 256}};
  for (size_t rows = 0; rows <= 2 * tile + 1; ++rows) all.push_back({rows, 3, tile});
  for (size_t columns = 0; columns <= 66; ++columns) all.push_back({19, columns, 16});
  return all;
}

}  // namespace descent::test

/// Runs `check` for both types and every table, misaligned and then against guard pages.
#define KERNEL_TEST(title, check)                                              \
  TEMPLATE_TEST_CASE(title, "", float, double) {                               \
    on_every_table<TestType>(check, Placement::misaligned);                    \
  }                                                                            \
  TEMPLATE_TEST_CASE(title " against guard pages", "[guard]", float, double) { \
    on_every_table<TestType>(check, Placement::before_guard);                  \
    on_every_table<TestType>(check, Placement::after_guard);                   \
  }
