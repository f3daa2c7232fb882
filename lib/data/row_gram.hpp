#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "data/design.hpp"
#include "linalg/square.hpp"

namespace descent::detail {

/// The Gram matrix of a block's rows, whose weights it ignores. For k ≤ i, it sets
/// out[i][k] = Σ scales[j]² (x[i][j] − centres[j]) (x[k][j] − centres[j]). A scale of 0 leaves its
/// column out, and null centres stand for zeros. `out` is replaced if it is too small. `poll`, if
/// there is one, is called often, outside parallel regions, and may throw.
template <Real T>
void row_gram(const RowBlock<T>& block, const T* centres, std::span<const double> column_scales,
              std::size_t threads, const std::function<void()>& poll, Square& out);

}  // namespace descent::detail
