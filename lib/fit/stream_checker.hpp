#pragma once

#include <cmath>
#include <cstddef>
#include <descent/data.hpp>
#include <descent/online.hpp>
#include <vector>

#include "runtime/range.hpp"

namespace descent::detail {

/// Finds why an Online must refuse a chunk, with no exception and no allocation. A sparse chunk
/// costs its entries.
template <Real T>
class StreamChecker {
 public:
  StreamChecker(std::size_t columns, Range domain, bool takes_offsets)
      : domain_(domain), takes_offsets_(takes_offsets), taken_(columns) {}

  /// Update::ok if there is none.
  Update find_flaw(const Data<T>& chunk);

  [[nodiscard]] bool accepts(T target, T weight, T offset) const {
    return domain_.contains(target) && not_negative.contains(weight) &&
           (offset == 0 || (takes_offsets_ && std::isfinite(target - offset)));
  }

 private:
  Update find_sparse_flaw(const MatrixView<T>& x);
  Update find_bad_row(const MatrixView<T>& x);

  Range domain_;
  bool takes_offsets_;
  std::vector<bool> taken_;  ///< For each column, by the row at hand.
};

}  // namespace descent::detail
