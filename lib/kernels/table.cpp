// Compiled once for each instruction set, which the build names in DESCENT_ARCH and DESCENT_ISA.

#include "kernels/table.hpp"

#include "kernels/classes.hpp"
#include "kernels/dense/column_pass.hpp"
#include "kernels/dense/cross_products.hpp"
#include "kernels/dense/narrow_products.hpp"
#include "kernels/dense/outer_products.hpp"
#include "kernels/dense/panels.hpp"
#include "kernels/dense/passes.hpp"
#include "kernels/updates.hpp"
#include "kernels/vectors.hpp"

namespace descent::detail {
namespace {

template <class T>
consteval Kernels<T> kernels_for() {
  Kernels<T> table{};
  static_cast<UpdateKernels<T>&>(table) = update_kernels<T>;
  static_cast<ClassKernels<T>&>(table) = class_kernels<T>;
  table.lanes = lanes<T>;
  table.dot = dot<T>;
  table.axpy = axpy<T>;
  table.means = means<T>;
  table.loss_terms = loss_terms<T>;
  table.slope = slope_at<T>;
  table.margins = margins<T>;
  table.transposed_product = transposed_product<T>;
  table.sweep = sweep<T>;
  table.relay_columns = relay_columns<T>;
  table.root_weights = root_weights<T>;
  table.load_panel = load_panel<T>;
  table.column_moments = column_moments<T>;
  table.cross_products = cross_products<T>;
  table.narrow_products = narrow_products<T>;
  table.load_slabs = load_slabs<T>;
  table.load_transposed_slabs = load_transposed_slabs<T>;
  table.outer_products = outer_products<T>;
  table.symmetric_product = symmetric_product<T>;
  return table;
}

}  // namespace

constinit const KernelTable DESCENT_TABLE{
    DESCENT_ISA, kernels_for<float>(), kernels_for<double>(), solve_rows, correct, derivatives};

}  // namespace descent::detail
