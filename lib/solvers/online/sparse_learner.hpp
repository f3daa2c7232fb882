#pragma once

#include <algorithm>
#include <cmath>

#include "solvers/online/learner.hpp"

namespace descent::detail {

/// A learner whose work follows a row's entries. To it a dense row is only one more view.
template <Real T>
class SparseLearner : public Learner<T> {
 public:
  using Learner<T>::learn;
  using Learner<T>::margin;

  explicit SparseLearner(std::size_t columns) : columns_(columns) {}

  bool learn(const T* row, T target, T weight, T offset, std::uint64_t index) final {
    if (!std::all_of(row, row + columns_, [](T value) { return std::isfinite(value); }))
      return false;
    this->learn({row_major(row, 1, columns_), {&target, 1}, {&weight, 1}, {&offset, 1}}, index);
    return true;
  }

  [[nodiscard]] T margin(const T* row) const final {
    return this->margin(row_major(row, 1, columns_));
  }

 private:
  std::size_t columns_;
};

}  // namespace descent::detail
