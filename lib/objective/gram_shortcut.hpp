#pragma once

#include <cstddef>

#include "objective/problem.hpp"
#include "runtime/archive.hpp"

namespace descent::detail {

/// The loss and gradient over all rows. Least squares is a quadratic, so once enough passes have
/// been spent to pay for XᵀX, that takes their place.
///
/// The quadratic is taken about an anchor, where a real pass measured the loss and gradient. When
/// its terms cancel too many digits, a new pass moves the anchor.
template <Real T>
class GramShortcut {
 public:
  GramShortcut(Problem<T>& problem, const Options& options);

  /// As Problem::loss, for the parameters after so many epochs.
  double loss(std::size_t epochs, ConstSpan theta, Span gradient);

  [[nodiscard]] bool enabled() const { return enabled_; }

  /// Whether the last loss came from the quadratic.
  [[nodiscard]] bool estimated() const { return estimated_; }

  /// As Problem::gram_product, without a pass if the statistics have the products.
  void gram_product(ConstSpan vector, Span out);

  void transfer(Archive& archive);

 private:
  void multiply(ConstSpan vector, Span out);

  Problem<T>& problem_;
  bool enabled_;
  std::size_t first_shortcut_epoch_;
  Square gram_;  ///< The lower triangle, with its diagonal halved.
  Buffer<double> padded_in_;
  Buffer<double> padded_out_;
  bool has_gram_ = false;
  bool estimated_ = false;
  Vector change_;
  Vector product_;

  Vector anchor_;
  Vector anchor_gradient_;
  double anchor_loss_ = -1;  ///< Negative until there is an anchor.
};

}  // namespace descent::detail
