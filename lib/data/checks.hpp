#pragma once

#include <cstddef>
#include <descent/data.hpp>

#include "data/design.hpp"
#include "runtime/range.hpp"

namespace descent::detail {

/// Throws Error if the view has no memory, or a stride that makes it overlap itself.
template <Real T>
void check_shape(const MatrixView<T>& x);

/// The same, and if the targets, weights or offsets do not match the rows.
template <Real T>
void check_shape(const Data<T>& data);

/// Throws Error for the first that is not finite.
template <Real T>
void check_offsets(std::span<const T> offsets);

/// Throws Error unless every index is below `rows`.
void check_rows(std::span<const std::size_t> indices, std::size_t rows);

/// Throws Error for the first value that is not finite, target outside the loss's domain or
/// negative weight, if there is one. It is slow: call it once a quick test has failed.
template <Real T>
void reject_bad_values(const RowBlock<T>& block, const Range& domain, std::size_t first_row);

}  // namespace descent::detail
