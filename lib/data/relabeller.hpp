#pragma once

#include <cstddef>
#include <vector>

#include "data/design.hpp"

namespace descent::detail {

/// Gives rows the targets and weights that training sees, where those differ from the caller's.
template <Real T>
struct Relabeller {
  bool subtracts_offsets = false;     ///< From the targets, leaving none.
  std::vector<double> class_weights;  ///< What multiplies the weights of each class's rows, if any.

  /// The block as training sees it, valid until the next call.
  RowBlock<T> operator()(RowBlock<T> block) {
    if (subtracts_offsets && !block.offsets.empty()) {
      targets_.resize(block.rows());
      for (std::size_t i = 0; i < block.rows(); ++i)
        targets_[i] = block.targets[i] - block.offsets[i];
      block.targets = targets_;
      block.offsets = {};
    }
    if (class_weights.empty()) return block;
    weights_.resize(block.rows());
    for (std::size_t i = 0; i < block.rows(); ++i) {
      const T y = block.targets[i];
      // A target that is no class is left for the checks to name.
      const bool known = y >= 0 && y < static_cast<T>(class_weights.size());
      const double factor = known ? class_weights[static_cast<std::size_t>(y)] : 1;
      weights_[i] = static_cast<T>(factor * (block.weights.empty() ? 1 : block.weights[i]));
    }
    block.weights = weights_;
    return block;
  }

 private:
  std::vector<T> targets_;
  std::vector<T> weights_;
};

}  // namespace descent::detail
