#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "data/parameter_shape.hpp"
#include "data/prepared_data.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

/// Passes over every rank's rows with a margin for each of many classes. They do not allocate.
/// Each gives weighted means in the parameters' shape and then one more, valid until the next.
template <Real T>
class ClassSweep {
 public:
  /// Given a tile's rows and margins, leaves the weighted R in the first classes, zero-padded, and
  /// returns its part of the last sum. It runs on many threads, each with a `worker` of its own.
  using Turn =
      FunctionRef<double(const RowBlock<T>& rows, const ClassTile<T>& z, std::size_t worker)>;

  enum class Products { none, values, squares };

  /// The data must outlive it.
  [[gnu::cold]] ClassSweep(PreparedData<T>& data, std::size_t classes, std::size_t most_predictors);

  /// The products of R with the centred columns and the bias's, or with their squares.
  std::span<const double> run(Predictors<T> predictors, Products products, Turn turn);

  /// The gradient of softmax loss if it is wanted, and the loss. `cutoff` is as in ClassKernels.
  std::span<const double> loss(Predictors<T> predictors, bool with_gradient,
                               T cutoff = saturation<T>);

  /// XᵀX times each class's coefficients.
  std::span<const double> gram_product(Predictors<T> predictors);

  [[nodiscard]] std::size_t workers() const { return scratch_.size(); }
  [[nodiscard]] std::size_t tile_rows() const { return scratch_.front().height; }

  /// Multiplies R by the rows' weights, and pads it.
  void weigh(const RowBlock<T>& rows, const ClassTile<T>& r) const;

 private:
  [[nodiscard]] ClassScratch<T> new_scratch(std::size_t predictors) const;
  void fill_table(Predictors<T> predictors);

  PreparedData<T>& data_;
  ParameterShape shape_;
  std::size_t row_cost_;  ///< A row's work, as bytes to read.
  Buffer<double> sums_;   ///< As the designs lay them out.
  SliceSums slice_sums_;
  std::vector<ClassScratch<T>> scratch_;

  // For sparse rows.
  Buffer<double> table_;
  Buffer<double> by_class_;
};

}  // namespace descent::detail
