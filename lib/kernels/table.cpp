// Compiled once for each instruction set, which the build names in DESCENT_ARCH and DESCENT_ISA.

#include "kernels/table.hpp"

#include "kernels/dense/column_pass.hpp"
#include "kernels/dense/cross_products.hpp"
#include "kernels/dense/descend.hpp"
#include "kernels/dense/narrow_products.hpp"
#include "kernels/dense/outer_products.hpp"
#include "kernels/dense/pack.hpp"
#include "kernels/dense/panels.hpp"
#include "kernels/dense/passes.hpp"
#include "kernels/dense/saga.hpp"
#include "kernels/recursion.hpp"
#include "kernels/vectors.hpp"

namespace descent::detail {
namespace {

template <class T>
constexpr Kernels<T> kernels_for{
    .lanes = lanes<T>,
    .dot = dot<T>,
    .axpy = axpy<T>,
    .means = means<T>,
    .loss_terms = loss_terms<T>,
    .slope = slope_at<T>,
    .margins = margins<T>,
    .transposed_product = transposed_product<T>,
    .sweep = sweep<T>,
    .relay_columns = relay_columns<T>,
    .root_weights = root_weights<T>,
    .load_panel = load_panel<T>,
    .column_moments = column_moments<T>,
    .cross_products = cross_products<T>,
    .narrow_products = narrow_products<T>,
    .load_slabs = load_slabs<T>,
    .load_transposed_slabs = load_transposed_slabs<T>,
    .outer_products = outer_products<T>,
    .symmetric_product = symmetric_product<T>,
    .pack = pack<T>,
    .packed_dot = packed_dot<T>,
    .descend = descend<T>,
    .descend_corrected = descend_corrected<T>,
    .update = update<T>,
    .row_moments = row_moments<T>,
    .widened_dot = widened_dot<T>,
    .project = project<T>,
};

}  // namespace

constinit const KernelTable DESCENT_TABLE{
    DESCENT_ISA, kernels_for<float>, kernels_for<double>, solve_rows, correct, derivatives};

}  // namespace descent::detail
