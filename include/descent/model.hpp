#pragma once

#include <cstddef>
#include <descent/loss.hpp>
#include <descent/matrix.hpp>
#include <span>
#include <vector>

namespace descent {

/// A fitted linear model, in the user's units.
///
/// Each method reads its features once, and throws Error if the sizes do not match. Those that
/// write to a span or take one row do not allocate. A NaN in a row gives a NaN for that row.
/// `threads` is as in Options.
template <Real T>
struct Model {
  std::vector<T> coefficients{};
  T intercept = 0;
  Loss loss = Squared{};

  /// The expected target, which loss.hpp gives for each loss as a function of z = x·w + b.
  [[nodiscard]] T predict(std::span<const T> row) const;
  [[nodiscard]] std::vector<T> predict(const MatrixView<T>& features,
                                       std::size_t threads = 0) const;
  void predict(const MatrixView<T>& features, std::span<T> out, std::size_t threads = 0) const;

  /// z = x·w + b, whatever the loss.
  [[nodiscard]] T margin(std::span<const T> row) const;
  void margins(const MatrixView<T>& features, std::span<T> out, std::size_t threads = 0) const;

  /// The likelier class, 1 where z > 0 and otherwise 0. Throws Error unless the loss classifies.
  [[nodiscard]] std::vector<T> classify(const MatrixView<T>& features,
                                        std::size_t threads = 0) const;
};

}  // namespace descent
