#pragma once

#include <array>
#include <cstddef>
#include <descent/matrix.hpp>

// The two loops over a sparse row. Each takes the vector as a function of the column, and may call
// request(k) as it goes, so that a caller can spread its requests to memory through it.

namespace descent::detail {

/// The stored entries of one row.
template <class Index, Real T>
struct Entries {
  const Index* columns;
  const T* values;  ///< Null stands for ones.
  std::size_t count;

  [[nodiscard]] T value(std::size_t k) const { return values == nullptr ? T{1} : values[k]; }
};

template <class Value>
auto elements(Value* vector) {
  return [=](std::size_t column) -> Value& { return vector[column]; };
}

struct NoRequest {
  void operator()(std::size_t /*k*/) const {}
};

/// Σ value × vector(column). It requests for every entry.
template <class Index, Real T, class Vector, class Request = NoRequest>
[[gnu::always_inline, gnu::flatten]] inline T dot(const Entries<Index, T> row, Vector vector,
                                                  Request request = {}) {
  const auto sum_of = [&](auto value) {
    const auto term = [&](std::size_t k) {
      request(k);
      return value(k) * vector(row.columns[k]);
    };
    std::array<T, 4> sums{};  // Apart, so that no addition waits for the last.
    std::size_t k = 0;
    for (; k + 4 <= row.count; k += 4) {
      sums[0] += term(k);
      sums[1] += term(k + 1);
      sums[2] += term(k + 2);
      sums[3] += term(k + 3);
    }
    for (; k < row.count; ++k) sums[0] += term(k);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  };
  if (row.values == nullptr) return sum_of([](std::size_t) { return T{1}; });
  return sum_of([&](std::size_t k) { return row.values[k]; });
}

/// vector(column) += a × value. It requests for every fourth entry.
template <class Number, class Index, Real T, class Vector, class Request = NoRequest>
[[gnu::always_inline, gnu::flatten]] inline void axpy(Number a, const Entries<Index, T> row,
                                                      Vector vector, Request request = {}) {
  const auto add_all = [&](auto value) {
    const auto add = [&](std::size_t k) { vector(row.columns[k]) += a * value(k); };
    std::size_t k = 0;
    for (; k + 4 <= row.count; k += 4) {
      request(k);
      add(k);
      add(k + 1);
      add(k + 2);
      add(k + 3);
    }
    for (; k < row.count; ++k) add(k);
  };
  if (row.values == nullptr) return add_all([](std::size_t) { return T{1}; });
  add_all([&](std::size_t k) { return row.values[k]; });
}

}  // namespace descent::detail
