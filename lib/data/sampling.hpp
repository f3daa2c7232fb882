#pragma once

#include <cstddef>
#include <span>

#include "data/random.hpp"

namespace descent::detail {

/// Fills `order` with a uniform permutation of its own indices.
void shuffle(std::span<std::size_t> order, Random& random);

/// Fills `order` with independent uniform draws of its own indices.
void resample(std::span<std::size_t> order, Random& random);

}  // namespace descent::detail
