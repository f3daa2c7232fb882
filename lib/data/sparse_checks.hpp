#pragma once

#include <descent/sparse.hpp>
#include <vector>

namespace descent::detail {

/// Turns a sparse view into compressed rows that are safe to read. It keeps its memory, so a
/// source's chunks allocate only while they grow.
template <Real T>
class SparseChecker {
 public:
  /// Throws Error, naming the row, for offsets that fall and for an index that is out of range or
  /// repeated. Compressed columns are copied into rows, which last until the next call.
  MatrixView<T> checked_rows(const MatrixView<T>& x);

 private:
  MatrixView<T> turn_to_rows(const MatrixView<T>& x);
  void check_indices(const MatrixView<T>& x);

  SparseMatrix<T> turned_;
  std::vector<bool> taken_;  ///< For each column, by the row at hand.
};

}  // namespace descent::detail
