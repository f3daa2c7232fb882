#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "data/rows.hpp"
#include "data/survey.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/slices.hpp"

namespace descent::detail {

enum class Want {
  loss,
  gradient,  ///< The loss too.
  product,   ///< XᵀX times the line: the gradient of squared loss on targets of zero.
};

/// Rows that have been checked and surveyed, and the sums over them that training needs.
template <Real T>
class Examples {
 public:
  /// Throws Error on bad data. `threads` is as in Options.
  Examples(Rows<T> rows, LossKind loss, bool with_products, std::size_t threads);

  [[nodiscard]] Rows<T>& rows() { return rows_; }
  [[nodiscard]] const Survey& survey() const { return survey_; }
  [[nodiscard]] std::size_t threads() const { return threads_; }

  /// Weighted means over every rank's rows, from one pass: the gradient for each centred column
  /// and the bias, then the loss above that of perfect predictions. Valid until the next call.
  std::span<const double> sweep(const Line<T>& line, LossSpec<T> loss, Want want);

  /// The least and the greatest margin over rows with weight, negated for class 0. One pass.
  std::pair<double, double> signed_margin_range(const Line<T>& line);

  /// A hash of this rank's values and their places, whatever the layout or chunks. One pass.
  std::uint64_t content_hash();

 private:
  Rows<T> rows_;
  std::size_t threads_;
  const Kernels<T>& kernels_;
  Survey survey_;
  Buffer<double> sums_;
  SliceSums slice_sums_;
};

}  // namespace descent::detail
