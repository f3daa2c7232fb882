#pragma once

#include "kernels/classes/dense_products.hpp"
#include "kernels/classes/softmax.hpp"
#include "kernels/classes/sparse_products.hpp"

namespace descent::detail {
namespace {

template <class T>
constexpr ClassKernels<T> class_kernels{.class_margins = class_margins<T>,
                                        .class_products = class_products<T>,
                                        .gather_classes = gather_classes<T>,
                                        .scatter_classes = scatter_classes<T>,
                                        .softmax_slopes = softmax_slopes<T>,
                                        .softmax_probabilities = softmax_probabilities<T>,
                                        .exponentiate = exponentiate<T>};

}  // namespace
}  // namespace descent::detail
