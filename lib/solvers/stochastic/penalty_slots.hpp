#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "kernels/table.hpp"
#include "objective/penalty.hpp"
#include "runtime/memory.hpp"

namespace descent::detail {

/// A Penalty as the kernels take it. What it lacks takes no memory.
template <Real T>
struct PenaltySlots {
  Buffer<T> l1;
  Buffer<T> l2;
  Buffer<T> lower;
  Buffer<T> upper;

  PenaltySlots(const Penalty& penalty, std::size_t places)
      : l1(penalty.any() ? places : 0),
        l2(l1.size()),
        lower(penalty.has_bounds() ? places : 0),
        upper(lower.size()) {}

  /// Copies one parameter's part of a penalty that has any.
  void adopt(const Penalty& penalty, std::size_t index, std::size_t place) {
    l1[place] = static_cast<T>(std::min(penalty.l1()[index], most));
    l2[place] = static_cast<T>(std::min(penalty.l2()[index], most));
    if (lower.empty()) return;
    // Outwards, so that the Penalty too sees a stopped parameter as at its bound.
    lower[place] = rounded_down(penalty.lower(index));
    upper[place] = -rounded_down(-penalty.upper(index));
  }

  /// The slots, whose parameters start at place `first`, with these.
  [[nodiscard]] Slots<T> added_to(Slots<T> slots, std::size_t first = 0) const {
    slots.l1 = advanced(l1.data(), first);
    slots.l2 = advanced(l2.data(), first);
    slots.lower = advanced(lower.data(), first);
    slots.upper = advanced(upper.data(), first);
    return slots;
  }

 private:
  static constexpr double most = std::numeric_limits<T>::max();

  static T rounded_down(double bound) {
    const auto near = static_cast<T>(std::clamp(bound, -most, most));
    return near > bound ? std::nextafter(near, -std::numeric_limits<T>::infinity()) : near;
  }
};

}  // namespace descent::detail
