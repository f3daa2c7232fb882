#pragma once

#include "kernels/dense/descend.hpp"
#include "kernels/dense/descend_classes.hpp"
#include "kernels/dense/pack.hpp"
#include "kernels/dense/saga.hpp"
#include "kernels/recursion.hpp"
#include "kernels/vectors.hpp"

namespace descent::detail {
namespace {

template <class T>
constexpr UpdateKernels<T> update_kernels{
    .pack = pack<T>,
    .packed_dot = packed_dot<T>,
    .descend = descend<T>,
    .descend_corrected = descend_corrected<T>,
    .descend_classes = descend_classes<T>,
    .class_slopes = class_slopes<T>,
    .sum_entries = sum_entries<T>,
    .add_entries = add_entries<T>,
    .update = update<T>,
    .row_moments = row_moments<T>,
    .widened_dot = widened_dot<T>,
    .project = project<T>,
};

}  // namespace
}  // namespace descent::detail
