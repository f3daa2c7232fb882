#pragma once

#include <cstddef>

#include "kernels/operands.hpp"

// The kernel table's part for many classes.
namespace descent::detail {

template <class T>
struct ClassKernels {};

}  // namespace descent::detail
