#pragma once

#include "kernels/simd.hpp"

namespace descent::detail {
namespace {

/// A padded array that a loop updates. If `Vectors` fixes its size, it is held in registers until
/// put_back().
template <class T, size_t Vectors>
class Held {
 public:
  DESCENT_INLINE explicit Held(T* home) : home_(home) { fetch(); }

  DESCENT_INLINE void fetch() {
    for (size_t i = 0; i < Vectors; ++i) copy_[i] = load(home_ + i * lanes<T>);
  }

  [[nodiscard]] DESCENT_INLINE Vec<T> get(size_t at) const {
    return Vectors == 0 ? load(home_ + at) : copy_[at / lanes<T>];
  }
  DESCENT_INLINE void set(size_t at, Vec<T> value) {
    if constexpr (Vectors == 0) store(home_ + at, value);
    if constexpr (Vectors != 0) copy_[at / lanes<T>] = value;
  }
  DESCENT_INLINE void put_back() const {
    for (size_t i = 0; i < Vectors; ++i) store(home_ + i * lanes<T>, copy_[i]);
  }

 private:
  T* home_;
  Vec<T> copy_[Vectors == 0 ? 1 : Vectors];
};

}  // namespace
}  // namespace descent::detail
