#pragma once

#include "kernels/table.hpp"

namespace descent::detail {
namespace {

template <class T>
constexpr ClassKernels<T> class_kernels{};

}  // namespace
}  // namespace descent::detail
